"""The shelves joined into one row for every photograph given."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from exudask.store import shelves
from exudask.store.batch import Row
from exudask.store.results_table import results_table
from exudask.store.selection import rows_since, rows_where
from exudask.store.snapshot import Snapshot


def live_photos(store: Snapshot, only: Sequence[str] = ()) -> pa.Table:
    photos = store.table(shelves.PHOTOS, only)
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


@dataclass(frozen=True)
class Item:
    """One photograph's rows, as a task needs them to reach its bytes, maps and mask."""

    source: str
    photo: Row
    result: Row | None
    truth: Row | None


class Catalogue:
    """One run's view of a store, or with no run, a view in which nothing is screened."""

    def __init__(
        self,
        store: Snapshot,
        run: str | None,
        *,
        photos: pa.Table | None = None,
        brief: bool = False,
    ) -> None:
        """`brief` reads only what `status` and `counts` need. `photos` are its `live_photos`."""
        self.store, self.run, self._brief = store, run, brief
        self.listing_unfinished = store.state.listing_unfinished
        # The queue first: if a writer moves on meanwhile, its files turn up among the photographs.
        queue = store.table(shelves.QUEUE)
        self._sightings = store.table(shelves.SIGHTINGS)
        needed = ("key", "error", "replaced") if brief else ()
        self._photos = live_photos(store, needed) if photos is None else photos
        self.unread = unread_files(queue, self._photos, self._sightings)

    @cached_property
    def photos(self) -> pa.Table:
        """The photographs, each with the last location, columns and pseudonym given for it."""
        photos = self._photos
        if self._sightings.num_rows:
            file_ids = pc.replace_substring_regex(photos["photo_id"], "-.*", "")
            for name in ("uri", "columns", "pseudonym"):
                said = self._sightings.select(["photo_id", name]).filter(pc.field(name) != "")
                newest = pc.coalesce(aligned(said, file_ids)[name], photos[name])
                photos = photos.set_column(photos.column_names.index(name), name, newest)
        return photos

    @cached_property
    def results(self) -> pa.Table:
        """Aligned with `photos`, as `truth` is."""
        shelf = shelves.run_shelf(self.run or "")
        needed = ("status", "exudates_found") if self._brief else ()
        return aligned(self.store.table(shelf, needed), self._photos["photo_id"])

    @cached_property
    def truth(self) -> pa.Table:
        return aligned(self.store.table(shelves.TRUTH), self._photos["photo_id"])

    @cached_property
    def status(self) -> pa.ChunkedArray:
        judged = pc.fill_null(self.results["status"], "pending")
        return pc.if_else(pc.not_equal(self._photos["error"], ""), "failed", judged)

    def counts(self) -> dict[str, int]:
        counts = dict.fromkeys(("ok", "ungradable", "failed", "pending"), 0)
        counts |= {
            each["values"]: each["counts"] for each in pc.value_counts(self.status).to_pylist()
        }
        counts["pending"] += self.unread.num_rows
        return counts | {"flagged": pc.sum(self.results["exudates_found"], min_count=0).as_py()}

    @cached_property
    def table(self) -> pd.DataFrame:
        """The table that users get, sorted by source. Its index is the position in `photos`."""
        return results_table(
            self.photos, self.results, self.truth, self.status, self.unread, self.run
        )

    def select(self, where: Mapping[str, str] | None = None, since: object = None) -> pd.DataFrame:
        """The rows with these values, and screened since that time, or never screened."""
        table = rows_where(self.table, where or {})
        if since is None:
            return table
        return rows_since(table, since, self.photos["ingested_at"].to_pandas())

    def items(self, rows: pd.DataFrame) -> Iterator[Item]:
        """The stored rows behind some rows of `table`, in their order. Unread files have none."""
        rows = rows[rows.index < self.photos.num_rows]
        tables = [
            table.take(np.asarray(rows.index)) for table in (self.photos, self.results, self.truth)
        ]
        for start in range(0, len(rows), 1024):
            parts = [table.slice(start, 1024).to_pylist() for table in tables]
            sources = rows["source"].iloc[start : start + 1024]
            for source, photo, *others in zip(sources, *parts, strict=True):
                result, truth = (row if row["photo_id"] else None for row in others)
                yield Item(source, photo, result, truth)
