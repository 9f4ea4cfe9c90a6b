"""Running tasks on threads or on a cluster, a bounded number at a time."""

import queue
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypedDict

from exudask.errors import ExudaskError
from exudask.execution.tasks import Task

#: Hears what is being counted, how many are done, and of how many so far.
type Progress = Callable[[str, int, int], None]


class Compute(TypedDict, total=False):
    """Where a job runs. Every job that computes takes these keywords.

    `scheduler` is "threads", "local", an address, a scheduler file, or a Dask client or cluster.
    `dashboard` is where a local cluster serves it, and `performance_report` a file for Dask's.
    """

    scheduler: Any
    workers: int | None
    dashboard: str | None
    performance_report: str | Path | None
    progress: Progress | None


class WorkerDied(ExudaskError):
    """Workers died under this task, which may or may not be its fault."""


class Engine(ABC):
    #: Whether a task that kills its process kills the job with it.
    in_process: bool

    def __init__(self) -> None:
        self.progress: Progress = lambda label, done, total: None
        self._finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._tags: dict[Any, Any] = {}

    @property
    @abstractmethod
    def slots(self) -> int:
        """How many tasks can run at once now."""

    @abstractmethod
    def _start(self, task: Task, name: str) -> Any:
        """Give a future."""

    def _result(self, future: Any) -> Any:
        return future.result()

    def _check(self) -> None:  # noqa: B027
        """Raise if the tasks in flight can no longer finish."""

    @property
    def in_flight(self) -> int:
        return len(self._tags)

    @property
    def room(self) -> int:
        # One spare task a slot keeps the workers busy while the coordinator commits.
        return max(0, 2 * self.slots - self.in_flight)

    def submit(self, task: Task, name: str, tag: Any) -> None:
        future = self._start(task, name)
        self._tags[future] = tag
        future.add_done_callback(self._finished.put)

    def wait(self, seconds: float) -> tuple[Any, Callable[[], Any]] | None:
        """The next finished task's tag, and a call that gives its result or raises its error."""
        try:
            future = self._finished.get(timeout=seconds)
        except queue.Empty:
            self._check()
            return None
        return self._tags.pop(future), lambda: self._result(future)

    def map[Result](
        self, tasks: Iterable[Callable[[], Result]], name: str, total: int = 0
    ) -> Iterator[Result]:
        """Results in the tasks' order. With `total`, progress is reported."""
        waiting, early, given = enumerate(tasks), dict[int, Result](), 0
        while True:
            room = self.room if len(early) < 8 * self.slots else 0
            for position, task in islice(waiting, room):
                self.submit(task, name, position)
            if not self.in_flight:
                return
            if finished := self.wait(0.5):
                early[finished[0]] = finished[1]()
            while given in early:
                yield early.pop(given)
                given += 1
            if total:
                self.progress(name, given, total)
