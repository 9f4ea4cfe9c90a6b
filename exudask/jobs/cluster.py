"""The engine on Dask's distributed scheduler."""

import importlib.metadata
import logging
import pickle
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import cloudpickle
from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, LocalCluster, performance_report, span

from exudask.errors import ExudaskError, UsageError
from exudask.jobs.dashboard import publish
from exudask.jobs.engine import Engine, WorkerDied
from exudask.jobs.tasks import Task, TaskContext, perform
from exudask.version import __version__

log = logging.getLogger(__name__)

_LOST = "The scheduler was lost. Nothing committed is: run the same command again."


def run_on_worker(version: str, pickled_task: bytes) -> tuple[bool, Any]:
    """Every version keeps this signature, so that a mismatch reads as one.

    Errors travel as values, since Dask would log a failed task's arguments, and they name files.
    """
    context = TaskContext()
    try:
        if version != __version__:
            raise _mismatch("A worker", __version__, version)
        result = perform(pickle.loads(pickled_task), context)
    except Exception as error:
        return False, error
    publish(context.tally)
    return True, result


def _mismatch(who: str, theirs: object, ours: str) -> ExudaskError:
    has = f"exudask {theirs}" if isinstance(theirs, str) else "no exudask"
    return ExudaskError(f"{who} has {has}, and the client {ours}: install the same on all.")


class Cluster(Engine):
    in_process = False

    def __init__(self, client: Client, job: str, most: int | None) -> None:
        super().__init__()
        self._client, self._job, self._most = client, job, most
        self._threads, self._counted_at = -1, -float("inf")

    @property
    def slots(self) -> int:
        if time.monotonic() - self._counted_at > 2:
            threads = sum(self._ask(self._client.nthreads).values())
            if not threads and self._threads:
                log.info("Waiting for workers.")
            self._threads, self._counted_at = threads, time.monotonic()
        # An adaptive cluster starts with no worker, and grows only when it sees work.
        return max(1, min(self._threads, self._most or self._threads))

    def _start(self, task: Task, name: str) -> Any:
        # Dask groups tasks by the words before the hash.
        key = f"{name.replace(' ', '_')}-{uuid.uuid4().hex}"
        arguments = (run_on_worker, __version__, cloudpickle.dumps(task))
        return self._ask(lambda: self._client.submit(*arguments, key=key))

    def _result(self, future: Any) -> Any:
        try:
            succeeded, value = future.result()
        except KilledWorker as error:
            raise WorkerDied(f"Workers keep dying during {self._job}: see their logs.") from error
        except (CancelledError, OSError) as error:
            raise ExudaskError(_LOST) from error
        if not succeeded:
            raise value
        return value

    def _check(self) -> None:
        if self._client.status != "running":
            raise ExudaskError(_LOST)

    def _ask(self, request: Any) -> Any:
        self._check()
        try:
            return request()
        except (CancelledError, OSError) as error:
            raise ExudaskError(_LOST) from error

    def cancel(self) -> None:
        self._tags.clear()  # Dask cancels a task when its last future goes.


@contextmanager
def open_cluster(
    job: str, scheduler: Any, workers: int | None, dashboard: str | None, report: str | Path | None
) -> Iterator[Engine]:
    with ExitStack() as stack:
        if scheduler == "local":
            cluster = stack.enter_context(local_cluster(workers, dashboard))
            client = stack.enter_context(Client(cluster, set_as_default=False))
            log.info("Dashboard: %s", cluster.dashboard_link)
        elif dashboard:
            raise UsageError("--dashboard is for --scheduler local; other clusters have their own.")
        elif isinstance(scheduler, Client):
            client = scheduler
        else:
            client = stack.enter_context(_connect(str(scheduler)))
        _check_versions(client)
        stack.enter_context(client.as_current())
        if report:
            stack.enter_context(performance_report(str(report)))
        stack.enter_context(span(f"exudask {job}"))
        engine = Cluster(client, job, workers)
        stack.callback(engine.cancel)
        yield engine


def local_cluster(workers: int | None, dashboard: str | None) -> LocalCluster:
    """Left to itself, Dask serves its dashboards on every interface."""
    return LocalCluster(
        n_workers=workers or CPU_COUNT,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=dashboard or "127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        silence_logs=logging.ERROR,
    )


def _connect(address: str) -> Client:
    if ":" not in address:
        raise UsageError(
            f"--scheduler is threads, local or an address with a port, not {address!r}."
        )
    try:
        return Client(address, set_as_default=False)
    except ValueError as error:
        raise UsageError(f"{address} is not a scheduler's address: {error}.") from error
    except (OSError, TypeError) as error:
        raise ExudaskError(f"The scheduler at {address} cannot be reached: {error}.") from error


def _check_versions(client: Client) -> None:
    """By the standard library alone, which works where exudask is missing."""
    installed = client.run(importlib.metadata.version, "exudask", on_error="return")
    for address, version in installed.items():
        if version != __version__ and not isinstance(version, OSError):  # It may just have died.
            raise _mismatch(f"The worker {address}", version, __version__)
