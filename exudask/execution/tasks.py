"""What happens round every task, on a thread or on a worker."""

import sys
import threading
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import cv2
from threadpoolctl import ThreadpoolController

from exudask.execution.stages import Tally

type Task = Callable[[], Any]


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


def perform(task: Task, context: TaskContext) -> Any:
    limit_threads()
    current_task.set(context)
    return task()
