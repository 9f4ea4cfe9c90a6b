"""A task's way to a worker and back."""

import pickle
import threading
import time
import traceback

import cloudpickle
from distributed import Reschedule, get_worker
from distributed.core import Status

from exudask.errors import ExudaskError
from exudask.execution.allocator import reuse_memory
from exudask.execution.dashboard import publish
from exudask.execution.stages import Cancelled
from exudask.execution.tasks import TaskContext, perform
from exudask.execution.versions import Reply


class _CancelledOnWorker(threading.Event):
    """Dask cannot interrupt a task, so the task asks between photographs whether to go on."""

    def __init__(self) -> None:
        super().__init__()
        self._worker = get_worker()
        self._task = self._worker.state.tasks[self._worker.get_current_task()]

    def is_set(self) -> bool:
        closing = self._worker.status in (Status.closing, Status.closed)
        return closing or self._task.state == "cancelled"


def serve(pickled_task: bytes) -> Reply:
    """Errors travel as values, since Dask would log a failed task's arguments: they name files."""
    reuse_memory()
    context, started = TaskContext(_CancelledOnWorker()), time.perf_counter()
    try:
        result = perform(pickle.loads(pickled_task), context)
    except Cancelled:
        raise Reschedule from None  # In case the scheduler has changed its mind meanwhile.
    except Exception as error:
        return "error", _portable(error)
    publish(context.tally, time.perf_counter() - started)
    return "done", result


def _portable(error: Exception) -> Exception:
    if not isinstance(error, ExudaskError):
        error.add_note("On the worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
    try:
        pickle.loads(cloudpickle.dumps(error))
    except Exception:
        return ExudaskError(f"A worker failed: {error!r}.")
    return error
