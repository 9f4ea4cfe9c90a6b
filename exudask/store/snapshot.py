"""What a store has committed. Reading takes no lock, and works while a job writes."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import groupby
from operator import itemgetter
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
from exudask.store.fingerprints import fingerprints, repeated
from exudask.store.log import read_state
from exudask.store.reader import BatchReader
from exudask.store.root import check_store
from exudask.store.state import State

#: Gives what to keep of the rows of one batch or index, named by its path, so that the rest need
#: never be in memory at once. It keeps every row, with a key in the first column.
type Digest = Callable[[pa.Table, str], pa.Table]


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

    def table(
        self, section: str, only: Sequence[str] = (), digest: Digest | None = None
    ) -> pa.Table:
        """The rows that count in a section, in the order of their commits.

        With `only`, they have just those columns, beside their key.
        """
        while True:
            try:
                return last_of_each_key(self.all_rows(section, only, digest))
            except Damaged:
                if not self._catch_up():
                    raise

    def all_rows(
        self, section: str, only: Sequence[str] = (), digest: Digest | None = None
    ) -> pa.Table:
        """Every row of a section's batches, superseded ones included."""
        columns = [*dict.fromkeys([sections.schema(section).names[0], *only])] if only else []
        keep = digest or (lambda rows, part: rows)
        # A part is a batch, or an index, which holds its batches' rows in their order.
        batches, starts = self.state.in_section(section), []
        sizes: Counter[str] = Counter()
        for path, entry in batches.items():
            part = entry.index or path
            starts.append((part, sizes[part], entry.rows))
            sizes[part] += entry.rows
        if not batches:
            nothing = sections.schema(section).empty_table()
            return keep(nothing.select(columns) if only else nothing, "")

        def read(part: str) -> pa.Table:
            return keep(self.reader.rows(part, section, columns), part)

        with ThreadPoolExecutor(4) as threads:
            tables = dict(zip(sizes, threads.map(read, sizes), strict=True))
        stretches = [(part, list(run)) for part, run in groupby(starts, itemgetter(0))]
        if len(stretches) == len(tables):
            return pa.concat_tables(tables.values())
        return pa.concat_tables(
            tables[part].slice(run[0][1], sum(rows for *_, rows in run)) for part, run in stretches
        )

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
    keys = table.column(0)
    is_text = pa.types.is_string(keys.type)
    numbers = fingerprints(keys) if is_text else np.asarray(pc.fill_null(keys, 0))
    if not len(rows := np.flatnonzero(repeated(numbers))):
        return table
    alike = pa.table({"key": keys.take(rows), "row": rows})
    keep = np.ones(table.num_rows, bool)
    keep[rows] = False
    keep[alike.group_by("key", use_threads=False).aggregate([("row", "max")])["row_max"]] = True
    return table.filter(keep)
