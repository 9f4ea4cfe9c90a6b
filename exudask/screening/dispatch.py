"""Sending batches to the workers, so that a photograph that kills or hangs one fails alone."""

import contextlib
import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import batched

from exudask.execution.engine import Engine, WorkerDied
from exudask.execution.isolation import Supervised
from exudask.screening.batch_work import BatchWork, Outcome, is_huge, name_of
from exudask.store.batch import Row
from exudask.store.in_progress import note_in_progress, read_in_progress

log = logging.getLogger(__name__)

# A child process starts its batch again after each death, so such batches are short.
_ISOLATED_ROWS = 16

type OnDone = Callable[[list[Row], Outcome], None]


class Dispatcher:
    """`work` is the pattern of every batch. The engine's tags take a task's `result`."""

    def __init__(self, engine: Engine, work: BatchWork, timeout: float, on_done: OnDone) -> None:
        self._engine, self._work, self._timeout, self._on_done = engine, work, timeout, on_done
        self._backend = work.store.backend
        #: What was in flight when an earlier job died.
        self._suspects = read_in_progress(self._backend)
        self._in_progress: set[int | str] = set()

    def send(self, rows: list[Row]) -> None:
        """`rows` are all files, or all stored photographs."""
        usual, suspect = [], []
        for row in rows:
            if is_huge(row):
                self._submit([row], isolated=True)
            elif name_of(row) in self._suspects:
                suspect.append(row)
            else:
                usual.append(row)
        self._submit(usual, isolated=False)
        self._isolate(suspect)

    def close(self, *, finished: bool) -> None:
        with contextlib.suppress(OSError):  # We are alive, so those in flight are no suspects.
            note_in_progress(self._backend, () if finished else self._suspects)

    def _isolate(self, rows: list[Row]) -> None:
        for batch in batched(rows, _ISOLATED_ROWS, strict=False):
            self._submit(list(batch), isolated=True)

    def _submit(self, rows: list[Row], *, isolated: bool) -> None:
        if not rows:
            return
        stored = "photo_id" in rows[0]
        work = replace(self._work, photos=rows) if stored else replace(self._work, files=rows)
        if self._engine.in_process:
            self._in_progress.update(map(name_of, rows))
            note_in_progress(self._backend, self._in_progress | self._suspects)
        task = Supervised(work, self._timeout, isolated)
        self._engine.submit(task, work.title, partial(self._finish, rows, isolated))

    def _finish(self, rows: list[Row], isolated: bool, result: Callable[[], Outcome]) -> None:
        try:
            outcome = result()
        except WorkerDied:
            if isolated:
                raise
            log.warning("Workers died under a batch: trying its photographs in a subprocess.")
            self._isolate(rows)
            return
        self._on_done(rows, outcome)
        names = set(map(name_of, rows))
        self._in_progress -= names
        self._suspects -= names
