"""The sections joined into one row for every photograph given."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from exudask.arrays import Array
from exudask.lesion_types import LESION_TYPES
from exudask.store import sections
from exudask.store.batch import Row
from exudask.store.marks import Marks
from exudask.store.runs import find_run
from exudask.store.snapshot import Snapshot
from exudask.study.decisions import run_results
from exudask.study.measures import measured_columns, with_measures
from exudask.study.photographs import aligned, live_photos, unread_files, with_latest_details
from exudask.study.pseudonyms import is_pseudonymised, with_stand_ins
from exudask.study.readings import with_marks
from exudask.study.results_table import FOUND_COLUMNS, results_table, statuses
from exudask.study.selection import Where, as_text, rows_matching, rows_since


@dataclass(frozen=True)
class Item:
    """One photograph's rows, as a task needs them to reach its bytes, maps and mask."""

    source: str
    photo: Row
    result: Row | None
    truth: Row | None
    #: The rows of its ground truth of other lesion types than exudates, by type.
    masks: Mapping[str, Row] = field(default_factory=dict)


class Catalogue:
    """One run's view of a store, or with no run, a view in which nothing is screened."""

    def __init__(
        self,
        store: Snapshot,
        run: str | None,
        *,
        photos: pa.Table | None = None,
        marks: bool = True,
        patient_column: str | None = None,
    ) -> None:
        """`photos` are the store's `live_photos`, if the caller has them.

        Without `marks`, the labels are the stored ones alone, and none comes from readers' marks.
        `patient_column` is the column that fills the table's `patient`.
        """
        self.store, self._marks = store, marks
        self._patient_column = patient_column
        self.run = find_run(store, run=run) if run else None
        self.listing_unfinished = store.state.listing_unfinished
        # The queue first: if a writer moves on meanwhile, its files turn up among the photographs.
        queue = store.table(sections.QUEUE)
        self._sightings = store.table(sections.SIGHTINGS)
        self._photos = live_photos(store) if photos is None else photos
        self.unread = unread_files(queue, self._photos, self._sightings)
        self.is_pseudonymised = is_pseudonymised(store, queue, self._photos, self._sightings)
        if self.is_pseudonymised:
            self.unread = with_stand_ins(self.unread)

    @cached_property
    def photos(self) -> pa.Table:
        """The photographs, each with the last location, columns and pseudonym given for it."""
        photos = with_latest_details(self._photos, self._sightings)
        return with_stand_ins(photos) if self.is_pseudonymised else photos

    @cached_property
    def results(self) -> pa.Table:
        """Aligned with `photos`, as `truth` is."""
        return self.some_results(())

    def some_results(self, only: Sequence[str]) -> pa.Table:
        """`results`, with at least `only` these columns."""
        ids, groups = self._photos["photo_id"], None
        if self.run and self.run.rule and (by := self.run.rule.by):
            given = Catalogue(self.store, None).table
            texts = as_text(given[by]) if by in given else pd.Series("", given.index)
            by_id = pa.table({"photo_id": given["photo_id"], "text": texts})
            groups = aligned(by_id, ids.cast(by_id["photo_id"].type))["text"].combine_chunks()
        return run_results(self.store, self.run, ids, groups, only=only)

    @cached_property
    def truth(self) -> pa.Table:
        ids = self._photos["photo_id"]
        history = Marks(self.store.backend).history() if self._marks else {}
        return with_marks(aligned(self.store.table(sections.TRUTH), ids), ids, history)

    @cached_property
    def _masks(self) -> dict[str, dict[str, Row]]:
        masks: dict[str, dict[str, Row]] = {}
        for name in LESION_TYPES[1:]:
            for row in self.store.table(f"{sections.MASKS}/{name}").to_pylist():
                masks.setdefault(row["photo_id"], {})[name] = row
        return masks

    @cached_property
    def status(self) -> pa.ChunkedArray:
        return statuses(self._photos, self.results)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The table that users get, sorted by source. Its index is the position in `photos`."""
        run, ids = self.run.name if self.run else None, self._photos["photo_id"]
        table = results_table(
            self.photos,
            self.some_results(sorted(FOUND_COLUMNS)),  # `results` has more, and stays in memory.
            self.truth,
            self.unread,
            run,
            self._patient_column,
        )
        pa.default_memory_pool().release_unused()
        return with_measures(table, measured_columns(self.store, run, ids))

    @cached_property
    def grades(self) -> pd.DataFrame:
        """Beside `table`: graders' codes as numbers or NaN, and whether a row is `masked`."""
        truth = self.truth.select(["retinopathy", "maculopathy", "referable"])
        truth = truth.append_column("masked", pc.greater(self.truth["length"], 0))
        numbers = truth.cast(pa.schema(dict.fromkeys(truth.column_names, pa.float32())))
        grades = numbers.to_pandas().reindex(self.table.index)
        return grades.assign(masked=grades["masked"] == 1)

    def select(self, where: Where | None = None, since: object = None) -> pd.DataFrame:
        """The rows with these values, and screened since that time, or never screened."""
        table = rows_matching(self.table, where or {})
        if since is None:
            return table
        return rows_since(table, since, self.photos["ingested_at"].to_pandas())

    def items(self, rows: pd.DataFrame) -> Iterator[Item]:
        """The stored rows behind some rows of `table`, in their order. Unread files have none."""
        rows = rows[rows.index < self.photos.num_rows]
        places = np.asarray(rows.index)
        tables = [_rows_at(table, places) for table in (self.photos, self.results, self.truth)]
        for start in range(0, len(rows), 1024):
            parts = [table.slice(start, 1024).to_pylist() for table in tables]
            sources = rows["source"].iloc[start : start + 1024]
            for source, photo, *others in zip(sources, *parts, strict=True):
                result, truth = (row if row["photo_id"] else None for row in others)
                yield Item(source, photo, result, truth, self._masks.get(photo["photo_id"], {}))


def _rows_at(table: pa.Table, places: Array) -> pa.Table:
    """`take` first joins a table's chunks, which for one row of a million takes seconds."""
    return table.slice(places[0], 1) if len(places) == 1 else table.take(places)
