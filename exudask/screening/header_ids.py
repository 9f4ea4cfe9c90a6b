"""`--header-ids`: the patient, eye and date that a DICOM file states of itself."""

from collections.abc import Collection
from functools import partial
from itertools import batched

import pyarrow as pa
import pyarrow.compute as pc

from exudask.errors import BadPhoto
from exudask.execution.engine import Engine
from exudask.inputs.photos import Identifiers, read_identifiers
from exudask.screening.details import details_of, with_header
from exudask.screening.known_files import KnownFiles
from exudask.store import sections
from exudask.store.batch import Row
from exudask.store.rewrite import MAX_ROWS
from exudask.store.snapshot import Snapshot
from exudask.store.writer import Writer
from exudask.study.photographs import ID_LENGTH, live_photos, with_latest_details


def identifiers_of(data: bytes) -> Row:
    try:
        return vars(read_identifiers(data))
    except BadPhoto:  # Whether the photograph fails is for its decoding to say.
        return vars(Identifiers())


def read_stored_headers(
    writer: Writer, engine: Engine, known: KnownFiles, photo_ids: Collection[str] | None
) -> None:
    """Fill in what tables have not said of these stored photographs, or of all of them."""
    photos = with_latest_details(live_photos(writer), known.sightings)
    wanted = pc.field("header_read").is_null() & pc.field("length").is_valid()
    wanted &= pc.binary_length(pc.field("photo_id")) == ID_LENGTH
    if photo_ids is not None:
        wanted &= pc.field("photo_id").isin(pa.array(photo_ids, pa.string()))
    photos = photos.filter(wanted)
    rows = (row for part in photos.to_batches(MAX_ROWS) for row in part.to_pylist())
    tasks = (partial(_sightings, writer, batch) for batch in batched(rows, MAX_ROWS, strict=False))
    for sightings in engine.map(tasks, "read headers", -(-photos.num_rows // MAX_ROWS)):
        written = writer.write(sections.SIGHTINGS, sightings)
        writer.commit(written)
        known.add(written)


def _sightings(store: Snapshot, photos: tuple[Row, ...]) -> list[Row]:
    """They keep their place and sequence, since no file was seen anew."""
    return [
        photo | with_header(details_of(photo), identifiers_of(store.blob(photo)))
        for photo in photos
    ]
