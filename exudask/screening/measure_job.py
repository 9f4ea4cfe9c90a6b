"""Running a user's function over stored photographs, in batches that are isolated as screen's."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import cloudpickle
import pandas as pd

from exudask.errors import BadPhoto, ExudaskError
from exudask.execution.engine import Engine
from exudask.execution.faults import photograph_stage
from exudask.execution.stages import StageTracker
from exudask.screening.backlog import batch_size
from exudask.screening.batch_work import BatchWork, Outcome
from exudask.screening.dispatch import Dispatcher
from exudask.store.batch import Row, Written, write_rows
from exudask.store.writer import Writer
from exudask.study.catalogue import Item
from exudask.study.items import frame_of, mask_level_of, photo_of
from exudask.study.maps import mask_map, probability_map
from exudask.study.measures import measured_row
from exudask.study.study import Study

# A function that fails on this many photographs, and works on none, is itself at fault.
_FAILURES_UNTIL_BROKEN = 16


@dataclass(frozen=True, kw_only=True)
class MeasureWork(BatchWork):
    """Each of `photos` also has its `item`, and its `row` of the table.

    `function` is pickled by value, since a child process cannot import a notebook's.
    """

    name: str
    section: str
    function: bytes = field(repr=False)
    inputs: tuple[str, ...]
    side: int
    lesion_type: str

    @property
    def title(self) -> str:
        return f"measure {self.name}"

    def self_test(self) -> None:
        """Nothing is harmless to every function. The job stops if it works on no photograph."""

    def __call__(self, tracker: StageTracker) -> Outcome:
        function, rows = cloudpickle.loads(self.function), []
        for photo in self.photos:
            name = photo["photo_id"]
            try:
                with photograph_stage(name, "decode", tracker, self.self_test):
                    given = self._inputs_for(photo["item"], photo["row"])
                with photograph_stage(name, "measure", tracker, self.self_test):
                    result = function(**given) if self.inputs else function(given["photo"])
                row = measured_row(self.name, result)
            except BadPhoto as error:
                row = {"error": str(error)}
            tracker.tally.counts["failed" if row["error"] else "screened"] += 1
            rows.append(row | {"photo_id": name})
        with tracker.stage("write"):
            return Outcome(write_rows(self.store.backend, self.section, self.epoch, rows), [])

    def _inputs_for(self, item: Item, row: Row) -> dict[str, Any]:
        framed = cache(lambda: frame_of(self.store, item, self.side))
        levels = cache(lambda: self.store.probability(item.result or {}, self.lesion_type))
        makers: dict[str, Callable[[], Any]] = {
            "photo": lambda: photo_of(self.store, item),
            "frame": lambda: framed()[0],
            "transform": lambda: framed()[1],
            "probability": lambda: probability_map(levels()),
            "mask": lambda: mask_map(levels(), mask_level_of(item, self.lesion_type)),
            "row": lambda: row,
        }
        return {name: makers[name]() for name in self.inputs or ["photo"]}


class MeasureJob:
    """`stale` batches are dropped with the first success, unless the function is `proven`."""

    def __init__(
        self, writer: Writer, engine: Engine, work: MeasureWork, stale: list[str], *, proven: bool
    ) -> None:
        self._writer, self._engine, self._work = writer, engine, work
        self._stale, self._proven = stale, proven
        self._held: list[Written] = []
        self.done = self.failed = 0

    def run(self, study: Study, rows: pd.DataFrame, timeout: float) -> None:
        engine, sent, started = self._engine, 0, time.monotonic()
        dispatcher = Dispatcher(engine, self._work, timeout, self._finish)
        try:
            while self.done < len(rows):
                while engine.room and sent < len(rows):
                    pace = (time.monotonic() - started) * engine.slots / max(self.done, 1)
                    size = batch_size(self.done, len(rows) - sent, engine.slots, pace)
                    dispatcher.send(self._batch(study, rows.iloc[sent : sent + size]))
                    sent += size
                if finished := engine.wait(0.2):
                    finished[0](finished[1])
                engine.progress("photographs", self.done, len(rows))
                if self._held and self.done >= min(len(rows), _FAILURES_UNTIL_BROKEN):
                    raise ExudaskError(
                        f"The measure {self._work.name} failed on each of {self.done} photographs, "
                        f"so nothing was stored: {self._held[0].table['error'][0]}"
                    )
        finally:
            dispatcher.close(finished=False)  # An interrupted `screen` keeps its suspects.

    def _batch(self, study: Study, rows: pd.DataFrame) -> list[Row]:
        shown = rows.astype(object).where(rows.notna(), None).to_dict("records")
        return [
            item.photo | {"item": item, "row": row if "row" in self._work.inputs else {}}
            for item, row in zip(study.catalogue.items(rows), shown, strict=True)
        ]

    def _finish(self, rows: list[Row], outcome: Outcome) -> None:
        errors = [error for error in outcome.written[0].table["error"].to_pylist() if error]
        self.done, self.failed = self.done + len(rows), self.failed + len(errors)
        self._held += outcome.written
        self._proven |= len(errors) < len(rows)
        if self._proven:
            self._writer.commit(self._held, drop=self._stale)
            self._held, self._stale = [], []
