"""A store's photographs, with all that was said of them since they were ingested."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from exudask.arrays import Array
from exudask.store import sections
from exudask.store.fingerprints import fingerprints, repeated
from exudask.store.snapshot import Snapshot

#: A photo id starts with this many characters for its file. Later pages add their number.
ID_LENGTH = 16
#: What users say of a photograph, and may correct.
DETAILS = ("columns", "pseudonym", "patient", "eye", "taken_at")
_SIGHTED = ("key", "uri", "sequence", "header_read", *DETAILS)


def live_photos(store: Snapshot, only: Sequence[str] = ()) -> pa.Table:
    return without_replaced(store.table(sections.PHOTOS, only))


def without_replaced(photos: pa.Table) -> pa.Table:
    current = photos["replaced"].null_count == photos.num_rows
    return photos if current else photos.filter(pc.field("replaced").is_null())


def unread_files(queue: pa.Table, *read: pa.Table) -> pa.Table:
    """The rows of the queue that have no row among the photographs or sightings."""
    for table in read if queue.num_rows else ():
        queue = queue.filter(pc.invert(pc.is_in(queue["key"], table["key"].drop_null())))
    return queue


def aligned(table: pa.Table, photo_ids: pa.ChunkedArray) -> pa.Table:
    """The last row of `table` for each id, or a row of nulls."""
    if table["photo_id"].equals(photo_ids) and not repeated(fingerprints(photo_ids)).any():
        return table
    last_first = table["photo_id"].combine_chunks()[::-1]
    return table.take(pc.subtract(table.num_rows - 1, pc.index_in(photo_ids, last_first)))


def file_ids(photos: pa.Table) -> pa.ChunkedArray:
    """The id of each photograph's first page, which is what a sighting names."""
    return pc.utf8_slice_codeunits(photos["photo_id"], 0, ID_LENGTH)


def with_latest_details(photos: pa.Table, sightings: pa.Table) -> pa.Table:
    """Each photograph at its last location, with the last value given for each of `DETAILS`.

    Of these columns, `photos` needs only `photo_id` and `sequence`.
    """
    if not sightings.num_rows:
        return photos
    sightings = sightings.filter(pc.field("photo_id").is_valid())
    sightings = sightings.take(np.argsort(_sequence(sightings), kind="stable"))
    files = sightings["photo_id"].combine_chunks().dictionary_encode()
    file_of_photo = pc.index_in(file_ids(photos), files.dictionary)
    own, sighted = _sequence(photos), np.append(_sequence(sightings), -2)
    for name in (name for name in _SIGHTED if name in photos.column_names):
        said = np.flatnonzero(_is_said(sightings[name]))
        last = np.full(len(files.dictionary) + 1, -1)  # One more, for those never seen again.
        np.maximum.at(last, files.indices.to_numpy()[said], said)
        row = last[pc.fill_null(file_of_photo, -1).to_numpy()]
        stale = (row < 0) | ((sighted[row] < own) & _is_said(photos[name]))
        if not stale.all():
            newest = pc.coalesce(sightings[name].take(pa.array(row, mask=stale)), photos[name])
            photos = photos.set_column(photos.column_names.index(name), name, newest)
    return photos


def superseded(photos: pa.Table, *visit: pa.Array | pa.ChunkedArray) -> Array:
    """Which photographs' files were later replaced in place by other bytes, as (photo,) bool.

    `photos` are `with_latest_details`. Cameras use a file name again, so give the columns that
    make a visit, and a photograph yields only to one that agrees with it in those:

        stale = superseded(photos, photos["patient"], photos["taken_at"].cast(pa.date32()))
    """
    # A file that was never read has no bytes to count by.
    rows = np.flatnonzero(repeated(fingerprints(photos["uri"])) & _is_said(photos["sha256"]))
    stale = np.zeros(photos.num_rows, bool)
    if len(rows):
        times = photos["ingested_at"].take(rows).to_numpy()  # Format 1 has no sequence.
        rows = rows[np.lexsort((times, _sequence(photos)[rows]))]
        keys = {str(n): column.take(rows) for n, column in enumerate((photos["uri"], *visit))}
        ranked = pa.table(keys | {"rank": np.arange(len(rows))})
        groups = ranked.group_by(list(keys)).aggregate([("rank", "list"), ("rank", "max")])
        members = groups["rank_list"].combine_chunks()
        newest = rows[groups["rank_max"].take(members.value_parent_indices()).to_numpy()]
        rows, content = rows[members.flatten().to_numpy()], photos["sha256"]
        stale[rows] = pc.not_equal(content.take(rows), content.take(newest)).to_numpy()
    return stale


def _sequence(table: pa.Table) -> Array:
    return np.asarray(pc.fill_null(table["sequence"], -1))


def _is_said(column: pa.ChunkedArray) -> Array:
    is_text = pa.types.is_string(column.type)
    return np.asarray(
        pc.fill_null(pc.not_equal(column, ""), False) if is_text else column.is_valid()
    )
