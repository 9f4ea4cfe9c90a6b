"""A store's photographs, with all that was said of them since they were ingested."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from exudask.store import sections
from exudask.store.snapshot import Snapshot


def live_photos(store: Snapshot, only: Sequence[str] = ()) -> pa.Table:
    photos = store.table(sections.PHOTOS, only)
    current = photos["replaced"].null_count == photos.num_rows
    return photos if current else photos.filter(pc.field("replaced").is_null())


def unread_files(queue: pa.Table, *read: pa.Table) -> pa.Table:
    """The rows of the queue that have no row among the photographs or sightings."""
    for table in read if queue.num_rows else ():
        queue = queue.filter(pc.invert(pc.is_in(queue["key"], table["key"].drop_null())))
    return queue


def aligned(table: pa.Table, photo_ids: pa.ChunkedArray) -> pa.Table:
    """The last row of `table` for each id, or a row of nulls."""
    last_first = table["photo_id"].combine_chunks()[::-1]
    return table.take(pc.subtract(table.num_rows - 1, pc.index_in(photo_ids, last_first)))


def with_latest_details(photos: pa.Table, sightings: pa.Table) -> pa.Table:
    """Each photograph with the last location, columns and pseudonym given for it."""
    if sightings.num_rows:
        file_ids = pc.replace_substring_regex(photos["photo_id"], "-.*", "")
        for name in ("uri", "columns", "pseudonym"):
            said = sightings.select(["photo_id", name]).filter(pc.field(name) != "")
            newest = pc.coalesce(aligned(said, file_ids)[name], photos[name])
            photos = photos.set_column(photos.column_names.index(name), name, newest)
    return photos
