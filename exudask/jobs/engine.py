"""Running tasks on threads or on a cluster, a bounded number at a time."""

import queue
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack

import cv2
import dask.config
from dask.system import CPU_COUNT
from threadpoolctl import threadpool_limits

from exudask.errors import ExudaskError, UsageError
from exudask.jobs.tasks import Task, TaskContext, perform

Result = TypeVar("Result")
#: Hears what is being counted, how many are done, and of how many so far.
Progress = Callable[[str, int, int], None]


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

    def map(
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


class Threads(Engine):
    in_process = True

    def __init__(self, count: int) -> None:
        super().__init__()
        self._count = count
        self._pool = ThreadPoolExecutor(count, "exudask")
        self._cancelled = threading.Event()

    @property
    def slots(self) -> int:
        return self._count

    def _start(self, task: Task, name: str) -> Any:
        return self._pool.submit(perform, task, TaskContext(self._cancelled))

    def close(self) -> None:
        self._cancelled.set()
        self._pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _threads(count: int) -> Iterator[Engine]:
    engine, opencv_threads = Threads(count), cv2.getNumThreads()
    try:
        with threadpool_limits(1):
            yield engine
    finally:
        engine.close()
        cv2.setNumThreads(opencv_threads)


@contextmanager
def open_engine(job: str, **compute: Unpack[Compute]) -> Iterator[Engine]:
    if unknown := compute.keys() - Compute.__optional_keys__:
        raise TypeError(f"{job}() got an unexpected keyword argument {unknown.pop()!r}")
    workers = compute.get("workers")
    if workers is not None and workers < 1:
        raise UsageError("--workers must be at least 1.")
    scheduler = compute.get("scheduler") or _configured_cluster() or "threads"
    if scheduler == "threads":
        if compute.get("dashboard") or compute.get("performance_report"):
            raise UsageError(
                "A dashboard or performance report needs a cluster: --scheduler local."
            )
        opened = _threads(workers or CPU_COUNT)
    else:
        from exudask.jobs.cluster import open_cluster

        opened = open_cluster(
            job, scheduler, workers, compute.get("dashboard"), compute.get("performance_report")
        )
    with opened as engine:
        engine.progress = compute.get("progress") or engine.progress
        yield engine


def _configured_cluster() -> Any:
    if "distributed" in sys.modules:
        from distributed import Client

        with suppress(ValueError):  # No client is active.
            return Client.current()
    file = dask.config.get("scheduler-file", None)
    return dask.config.get("scheduler-address", None) or (file and Path(file))
