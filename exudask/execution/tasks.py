"""What happens round every task, on a thread or on a worker."""

import threading
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from exudask.execution.stages import Tally
from exudask.execution.thread_limits import limit_threads

type Task = Callable[[], Any]


@dataclass
class TaskContext:
    cancelled: threading.Event = field(default_factory=threading.Event)
    tally: Tally = field(default_factory=Tally)


current_task: ContextVar[TaskContext] = ContextVar("current_task")


def perform(task: Task, context: TaskContext) -> Any:
    current_task.set(context)
    with limit_threads():
        return task()
