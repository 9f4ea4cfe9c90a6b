"""What a store has committed. Reading takes no lock, and works while a job writes."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from exudask.arrays import Array
from exudask.errors import Damaged
from exudask.lesion_types import EXUDATES
from exudask.store import sections
from exudask.store.backend import Backend
from exudask.store.batch import Row
from exudask.store.log import read_state
from exudask.store.reader import BatchReader
from exudask.store.root import check_store
from exudask.store.state import State


class Snapshot:
    """A store as of one record. It pickles as its location, so tasks can take it cheaply."""

    def __init__(self, location: str | Path) -> None:
        self.backend = Backend(location)
        self.reader = BatchReader(self.backend)

    @classmethod
    def open(cls, location: str | Path) -> Snapshot:
        snapshot = cls(location)
        check_store(snapshot.backend)
        return snapshot

    def __reduce__(self) -> tuple[Callable[[Backend], Snapshot], tuple[Backend]]:
        return _snapshot_of, (self.backend,)

    @cached_property
    def state(self) -> State:
        return read_state(self.backend)

    def table(self, section: str, only: Sequence[str] = ()) -> pa.Table:
        """The rows that count in a section, in the order of their commits.

        With `only`, they have just those columns, beside their key and batch.
        """
        while True:
            try:
                return last_of_each_key(self.all_rows(section, only))
            except Damaged:
                if not self._catch_up():
                    raise

    def all_rows(self, section: str, only: Sequence[str] = ()) -> pa.Table:
        """Every row of a section's batches, superseded ones included."""
        batches = self.state.in_section(section)
        sources = dict.fromkeys(entry.index or path for path, entry in batches.items())
        columns = [sections.schema(section).names[0], *only, "batch"] if only else []
        read = partial(self.reader.rows, section=section, only=columns)
        with ThreadPoolExecutor(4) as threads:
            tables = list(threads.map(read, sources))
        if not tables:
            return sections.schema(section).empty_table()
        rows = pa.concat_tables(tables)
        position = pc.index_in(rows["batch"], pa.array(list(batches))).to_numpy()
        in_order = (position[1:] >= position[:-1]).all()
        return rows if in_order else rows.take(np.argsort(position, kind="stable"))

    def blob(self, row: Row) -> bytes:
        """A photograph's, mask's or model's file."""
        return self._following(self.reader.blob, row)

    def probability(self, row: Row, lesion_type: str = EXUDATES) -> Array:
        """A result's (side, side) uint16 map."""
        return self._following(partial(self.reader.probability, lesion_type=lesion_type), row)

    def lesions(self, rows: list[Row]) -> pa.Table:
        """The candidate lesions of some results, batch by batch."""
        by_batch: dict[str, list[Row]] = {}
        for row in rows:
            by_batch.setdefault(row["batch"], []).append(row)
        tables = [sections.LESIONS.empty_table()]
        for together in by_batch.values():
            try:
                tables.append(self.reader.lesions(together))
            except Damaged:
                tables += [self._following(lambda r: self.reader.lesions([r]), r) for r in together]
        return pa.concat_tables(tables)

    def _following[Result](self, read: Callable[[Row], Result], row: Row) -> Result:
        """Follow a row whose batch a writer has since merged into another."""
        try:
            return read(row)
        except Damaged:
            now = Snapshot(self.backend.url)
            if row["batch"] in now.state.batches:
                raise
            table = now.table(sections.section_of(row["batch"]))
            key = table.column_names[0]
            if not (moved := table.filter(pc.field(key) == row[key]).to_pylist()):
                raise Damaged("A photograph was removed from the store meanwhile.") from None
            return self._following(read, moved[0])

    def _catch_up(self) -> bool:
        newer = read_state(self.backend)
        moved_on = newer.number > self.state.number
        self.state = newer if moved_on else self.state
        return moved_on


def _snapshot_of(backend: Backend) -> Snapshot:
    return Snapshot(backend.url)


def last_of_each_key(table: pa.Table) -> pa.Table:
    """The last row with each value in the first column. The rows keep their order."""
    # Few keys repeat, and sorting numbers finds those far sooner than grouping all of the text.
    prints = _fingerprints(table.column(0))
    ordered = np.sort(prints)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return table
    rows = np.flatnonzero(pc.is_in(pa.array(prints), pa.array(repeated)))
    alike = pa.table({"key": table.column(0).take(rows), "row": rows})
    keep = np.ones(table.num_rows, bool)
    keep[rows] = False
    keep[alike.group_by("key", use_threads=False).aggregate([("row", "max")])["row_max"]] = True
    return table.filter(keep)


def _fingerprints(keys: pa.ChunkedArray) -> Array:
    """Equal keys get equal numbers, and others seldom do."""
    if not pa.types.is_string(keys.type):
        return np.asarray(pc.fill_null(keys, 0))
    padded = pc.ascii_lpad(pc.fill_null(keys, ""), 16).cast(pa.binary())
    tails = pc.binary_slice(padded, -16).cast(pa.binary(16)).combine_chunks()
    words = np.frombuffer(tails.buffers()[1] or b"", np.uint64, 2 * len(tails))
    return np.asarray(words[::2] * np.uint64(0x9E3779B97F4A7C15) + words[1::2])
