"""Finding one photograph's rows by its id, so that a lazy graph need carry only ids."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from threading import Lock
from typing import Any

import numpy as np
import pyarrow as pa

from exudask.arrays import Array
from exudask.errors import Damaged
from exudask.lesion_types import LESION_TYPES
from exudask.methods.decision import decide
from exudask.store import sections
from exudask.store.batch import Row
from exudask.store.fingerprints import fingerprints
from exudask.store.marks import History, Marks
from exudask.store.runs import find_run
from exudask.store.snapshot import Snapshot
from exudask.study.catalogue import Item
from exudask.study.photographs import aligned
from exudask.study.readings import with_marks


class Finder:
    """It keeps 12 bytes a row. It pickles as its location, and a worker shares one among tasks."""

    def __init__(self, store: Snapshot, run: str | None) -> None:
        self.store, self.run = store, find_run(store, run=run) if run else None
        self._places: dict[str, tuple[Array, Array]] = {}
        self.run_name = run
        self._state = store.state
        self._paths, self._lock = list(self._state.batches), Lock()
        self._batch = lru_cache(16)(store.reader.rows)

    @cached_property
    def marks(self) -> History:
        return Marks(self.store.backend).history()

    @cached_property
    def version(self) -> int:
        """Tells apart all that a store can hold. Batches never change, and have random names."""
        from dask.tokenize import tokenize

        marks = sorted(str(mark) for each in self.marks.values() for mark in each)
        return int(tokenize(" ".join([*self._paths, *marks])), 16)

    def __reduce__(self) -> tuple[Callable[..., Finder], tuple[Any, ...]]:
        return _shared, (self.store.backend.url, self.run_name, self.version)

    def item(self, photo_id: str, group: str = "", *, with_truth: bool = False) -> Item:
        """`group` is the photograph's text in the column that the run is calibrated by."""
        try:
            return self._item(photo_id, group, with_truth)
        except Damaged:
            if (newer := self._newer) is None:
                del self._newer
                raise
            return newer.item(photo_id, group, with_truth=with_truth)

    @cached_property
    def _newer(self) -> Finder | None:
        """A writer may since have merged the batches that this one knows."""
        store = Snapshot(self.store.backend.url)
        moved_on = store.state.number > self._state.number
        return Finder(store, self.run_name) if moved_on else None

    def _item(self, photo_id: str, group: str, with_truth: bool) -> Item:
        photo = _only(self._row(sections.PHOTOS, photo_id))
        if photo is None or photo["replaced"]:
            raise Damaged("A photograph was removed from the store meanwhile: open it again.")
        result, truth, masks = None, None, {}
        if self.run:
            found = self._row(self.run.section, photo_id)
            rule = self.run.rule
            result = _only(decide(rule, found, pa.array([group])) if rule else found)
        if with_truth:
            marks = {photo_id: self.marks[photo_id]} if photo_id in self.marks else {}
            stored = self._row(sections.TRUTH, photo_id)
            truth = _only(with_marks(stored, pa.chunked_array([[photo_id]]), marks))
            for name in LESION_TYPES[1:]:
                if row := _only(self._row(f"{sections.MASKS}/{name}", photo_id)):
                    masks[name] = row
        return Item(photo_id, photo, result, truth, masks)

    def scan(self, section: str, columns: Sequence[str] = ()) -> Iterator[pa.Table]:
        """Some columns of every row, a few thousand at a time, while noting where each row is.

        `place` orders the rows by their commits.
        """
        held: dict[str, list[tuple[int, int]]] = {}
        for place, (path, entry) in enumerate(self._state.batches.items()):
            if sections.section_of(path) == section:
                held.setdefault(entry.index or path, []).append((place, entry.rows))
        numbers, places = [np.empty(0, np.uint64)], [np.empty(0, np.int32)]
        for part, batches in held.items():
            rows = self.store.reader.rows(part, section, ["photo_id", *columns])
            numbers.append(fingerprints(rows["photo_id"]))
            places.append(np.repeat(*np.array(batches, np.int32).T))
            yield rows.append_column("place", [places[-1]])
        self._places[section] = np.concatenate(numbers), np.concatenate(places)

    def _row(self, section: str, photo_id: str) -> pa.Table:
        """Its last row in a section, or a row of nulls."""
        with self._lock:
            if section not in self._places:
                for _ in self.scan(section):
                    pass
        numbers, places = self._places[section]
        here = np.flatnonzero(numbers == fingerprints(pa.array([photo_id])))
        tables = [self._batch(self._paths[place], section) for place in np.unique(places[here])]
        table = pa.concat_tables(tables) if tables else _no_rows(section)
        return aligned(table, pa.chunked_array([[photo_id]]))


@lru_cache(maxsize=4)
def _shared(url: str, run: str | None, version: int) -> Finder:
    return Finder(Snapshot.open(url), run)


@lru_cache
def _no_rows(section: str) -> pa.Table:
    return sections.schema(section).empty_table()


def _only(table: pa.Table) -> Row | None:
    row: Row = table.to_pylist()[0]
    return row if row["photo_id"] else None
