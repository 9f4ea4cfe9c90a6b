"""The loop of `ingest` and `screen`: list, hand out batches, commit what comes back."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from exudask.arrays import Array
from exudask.execution.engine import Engine
from exudask.screening.backlog import batch_size
from exudask.screening.batch_work import BatchWork, Outcome
from exudask.screening.details import Change
from exudask.screening.dispatch import Dispatcher
from exudask.screening.file_flow import FileFlow
from exudask.screening.header_ids import read_stored_headers
from exudask.screening.inputs import Inputs
from exudask.screening.triage import Triage
from exudask.screening.unscreened import Unscreened
from exudask.store import sections
from exudask.store.batch import Row, Written
from exudask.store.fingerprints import fingerprints
from exudask.store.rewrite import Rewrite, merges
from exudask.store.runs import Run
from exudask.store.writer import Writer
from exudask.study.census import Census

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    """With no `run`, files are just ingested. `only` names the stored photographs to judge."""

    run: Run | None = None
    inputs: Inputs | None = None
    only: Collection[str] | None = None
    retry_failed: bool = False
    header_ids: bool = False
    timeout: float = 300.0
    stop: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class Done:
    """How many files a job found ingested, failed, known or forgotten, and what it judged."""

    counts: Counter[str]
    #: The fingerprints of those ids.
    judged: Array
    passed_over: Mapping[str, int]
    changed: tuple[Change, ...]
    #: Of the run as it is now, if the job happens to have made one.
    census: Census | None


class Coordinator:
    def __init__(self, writer: Writer, engine: Engine, plan: Plan) -> None:
        self._writer, self._engine, self._plan = writer, engine, plan
        self._counts: Counter[str] = Counter()
        self._triage = Triage(
            writer, self._counts, retry_failed=plan.retry_failed, header_ids=plan.header_ids
        )
        self._photos = Unscreened(
            writer, plan.run, self._triage.known, only=plan.only, retry_failed=plan.retry_failed
        )
        self._files = FileFlow(
            writer, self._triage, plan.inputs, self._counts, in_process=engine.in_process
        )
        self._listing = self._files.listing
        self._listing.active = plan.only is None
        forgotten = next(reversed(writer.state.in_section(sections.FORGOTTEN)), None)
        work = BatchWork(writer, writer.epoch, plan.run, [], [], forgotten, plan.header_ids)
        self._dispatcher = Dispatcher(engine, work, plan.timeout, self._finish)
        self._judged = [np.empty(0, np.uint64)]
        self._sent = self._done = 0
        self._started, self._tidy = time.monotonic(), False

    def run(self) -> Done:
        plan = self._plan
        if plan.header_ids and not plan.inputs:
            read_stored_headers(self._writer, self._engine, self._triage.known, None)
        try:
            while not plan.stop.is_set() and self._step():
                pass
        except KeyboardInterrupt:
            if not (self._listing.watch and self._idle):
                raise
        finally:
            self._dispatcher.close(finished=self._idle)
        passed_over = dict(plan.inputs.passed_over) if plan.inputs else {}
        judged = np.concatenate(self._judged)
        changed = tuple(self._files.recorder.changes)
        return Done(self._counts, judged, passed_over, changed, self._photos.census)

    @property
    def _waiting(self) -> int:
        return len(self._files) + len(self._photos)

    @property
    def _idle(self) -> bool:
        return not (self._engine.in_flight or self._waiting)

    def _step(self) -> bool:
        self._files.advance()
        self._hand_out()
        listing = self._listing.active
        if self._idle and not listing:
            if not self._tidy or self._triage.unread_headers:
                self._tidy_up()
            elif not self._photos.is_found:
                self._photos.find()
            elif not self._listing.watch:
                return False
            else:
                time.sleep(0.1)
            return True
        patience = 0.2 if self._engine.in_flight and not listing else 0.0
        # While the listing takes its turns, commit all that has come back between them.
        for _ in range(self._engine.in_flight if listing else 1):
            if finished := self._engine.wait(patience):
                handle, result = finished
                handle(result)
        self._engine.progress("photographs", self._done, self._sent + self._waiting)
        return True

    def _hand_out(self) -> None:
        while self._engine.room and self._waiting:
            self._tidy, slots = False, self._engine.slots
            seconds_each = (time.monotonic() - self._started) * slots / max(self._done, 1)
            pace = None if self._listing.watch else seconds_each
            size = batch_size(self._done, self._waiting, slots, pace)
            if not (rows := self._files.take(size) or self._photos.take(size)):
                return
            self._sent += len(rows)
            self._dispatcher.send(rows)

    def _finish(self, rows: list[Row], outcome: Outcome) -> None:
        if outcome.readings:
            self._files.finish(rows, outcome)
        else:
            self._writer.commit(outcome.written)
        self._done += len(rows)
        for batch in outcome.written:
            self._count(batch)

    def _count(self, batch: Written) -> None:
        table = batch.table
        if sections.section_of(batch.path) == sections.PHOTOS:
            bad = [row for row, error in enumerate(table["error"].to_pylist()) if error]
            self._counts.update(failed=len(bad), ingested=table.num_rows - len(bad))
            for page in table.take(bad).to_pylist() if bad else ():  # Of files that are stored.
                log.warning("Failed: %r: %s", self._files.recorder.name_of(page), page["error"])
        else:
            self._judged.append(fingerprints(table["photo_id"]))

    def _tidy_up(self) -> None:
        if self._plan.only is None:
            self._listing.clear_queue()
        if wanted := self._triage.unread_headers:
            self._triage.unread_headers = []
            read_stored_headers(self._writer, self._engine, self._triage.known, wanted)
        for merge in merges(self._writer):
            self._engine.submit(merge, "merge batches", partial(self._merged, merge))
        self._tidy = not self._engine.in_flight

    def _merged(self, merge: Rewrite, result: Callable[[], Any]) -> None:
        self._writer.commit(result(), drop=merge.batches)
        if sections.section_of(merge.batches[0]) == sections.PHOTOS:
            self._triage.known.read_again()
