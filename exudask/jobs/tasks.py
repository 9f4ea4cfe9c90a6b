"""What happens round every task, on a thread or on a worker."""

import ctypes
import platform
import sys
import threading
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import cv2
from threadpoolctl import ThreadpoolController

from exudask.jobs.pulse import Tally

Task = Callable[[], Any]


@dataclass
class TaskContext:
    cancelled: threading.Event = field(default_factory=threading.Event)
    tally: Tally = field(default_factory=Tally)


current_task: ContextVar[TaskContext] = ContextVar("current_task")
_controllers: dict[int, ThreadpoolController] = {}


def limit_threads() -> None:
    """Dask owns the cores. One thread a task also gives the same sums on every scheduler."""
    cv2.setNumThreads(1)
    # Looking for native libraries is slow, and only an import can bring a new one.
    if (imports := len(sys.modules)) not in _controllers:
        _controllers[imports] = ThreadpoolController()
    _controllers[imports].limit(limits=1)


@cache
def _reuse_memory() -> None:
    """Keep one photograph's arrays for the next. glibc returns them, above all under Dask's nanny.

    Faulting them in again costs a tenth to a third of a detection.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        trim_threshold, top_pad, mmap_threshold, arena_max = -1, -2, -3, -8
        for option, megabytes in ((trim_threshold, 128), (top_pad, 64), (mmap_threshold, 32)):
            mallopt(option, megabytes * 2**20)
        mallopt(arena_max, 1)  # Else each of zarr's threads would keep as much again.


def perform(task: Task, context: TaskContext) -> Any:
    _reuse_memory()
    limit_threads()
    current_task.set(context)
    return task()
