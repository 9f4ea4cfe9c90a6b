"""The engine on this process's threads."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any

from exudask.execution.allocator import reuse_memory
from exudask.execution.engine import Engine
from exudask.execution.tasks import Task, TaskContext, perform
from exudask.execution.thread_limits import limit_threads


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
def open_threads(count: int) -> Iterator[Engine]:
    reuse_memory()
    with limit_threads(), closing(Threads(count)) as engine:
        yield engine
