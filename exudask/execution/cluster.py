"""The engine on Dask's distributed scheduler."""

import json
import logging
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import cloudpickle
import dask.config
from dask.utils import format_bytes, parse_timedelta
from distributed import Client, KilledWorker, performance_report, span
from distributed.client import ClosedClientError
from distributed.utils import silence_logging_cmgr

from exudask.errors import ExudaskError, StorageError, UsageError
from exudask.execution.dashboard import totals_exporter
from exudask.execution.engine import Engine, WorkerDied
from exudask.execution.local_cluster import local_cluster
from exudask.execution.tasks import Task
from exudask.execution.versions import Reply, checked, mismatch, require_same_python

log = logging.getLogger(__name__)

_LOST = "The scheduler was lost: what was committed is kept, so run the same command again."
_SECONDS_BETWEEN_COUNTS = 2.0
# The libraries alone take more.
_HOPELESS_MEMORY = 300 * 2**20


class Cluster(Engine):
    in_process = False

    def __init__(self, client: Client, job: str, most: int | None) -> None:
        super().__init__()
        self._client, self._job, self._most = client, job, most
        self._threads, self._counted_at = -1, -float("inf")
        # A scheduler that is frozen keeps its connections open, so only a deadline shows it.
        self._timeout = 4 * parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))

    @property
    def slots(self) -> int:
        self._count_threads()
        # An adaptive cluster starts with no worker, and grows only when it sees work.
        return max(1, min(self._threads, self._most or self._threads))

    @property
    def room(self) -> int:
        # Where threads are to spare, the spare tasks would run too.
        held_back = self.slots < self._threads
        return max(0, self.slots - self.in_flight) if held_back else super().room

    def _count_threads(self) -> None:
        if time.monotonic() - self._counted_at > _SECONDS_BETWEEN_COUNTS:
            with self._connection():
                threads = sum(self._client.nthreads(callback_timeout=self._timeout).values())
            if not threads and self._threads:
                log.info("Waiting for workers.")
            self._threads, self._counted_at = threads, time.monotonic()

    def _start(self, task: Task, name: str) -> Any:
        # Dask groups tasks by the words before the hash.
        key = f"{name.replace(' ', '_')}-{uuid.uuid4().hex}"
        pickled = cloudpickle.dumps(task)
        with self._connection():
            return self._client.submit(checked(pickled), key=key)

    def _result(self, future: Any) -> Any:
        while True:
            try:
                # Its worker may have died since, and Dask is then computing it again.
                with self._connection(), suppress(TimeoutError):
                    reply = future.result(timeout=self._timeout)
                    break
            except KilledWorker as error:
                raise WorkerDied(
                    f"Workers keep dying during {self._job}: see their logs and memory limits."
                ) from error
            self._check()
        return _unpack(reply, "A worker")

    def _check(self) -> None:
        with self._connection():
            self._count_threads()

    @contextmanager
    def _connection(self) -> Iterator[None]:
        if self._client.status != "running":
            raise ExudaskError(_LOST)
        try:
            yield
        # The last is Tornado's, for a connection that dies just as TLS starts.
        except (CancelledError, ClosedClientError, OSError, ValueError) as error:
            raise ExudaskError(_LOST) from error

    def prepare(self, *, report: bool) -> None:
        """Refuse a cluster that cannot do the job, before anything is written. Set up metrics."""
        with self._connection():
            scheduler = self._client.get_versions(packages=["bokeh"])["scheduler"]
            require_same_python("The scheduler", scheduler)
            if report and not scheduler["packages"]["bokeh"]:
                raise UsageError("--performance-report needs bokeh on the scheduler.")
            for address, worker in self._client.scheduler_info(n_workers=-1)["workers"].items():
                if 0 < (limit := worker["memory_limit"] or 0) < _HOPELESS_MEMORY:
                    raise ExudaskError(
                        f"The worker {address} may use only {format_bytes(limit)}: "
                        "give it a --memory-limit of 2GiB a thread."
                    )
            replies = self._client.run(checked(None), on_error="ignore")
            self._client.run_on_scheduler(totals_exporter())
        for address, reply in replies.items():
            _unpack(reply, f"The worker {address}")

    def cancel(self) -> None:
        """Dask cancels a task when its last future goes."""
        for future in self._tags:
            future.release()
        self._tags.clear()


def _unpack(reply: Reply, worker: str) -> Any:
    ending, value = reply
    if ending == "mismatch":
        raise mismatch(worker, *value)
    if isinstance(value, StorageError):
        raise StorageError(f"On a worker: {value}")  # Its credentials or network may differ.
    if ending == "error":
        raise value
    return value


@contextmanager
def open_cluster(
    job: str, scheduler: Any, workers: int | None, dashboard: str | None, report: str | Path | None
) -> Iterator[Engine]:
    if dashboard and scheduler != "local":
        raise UsageError("--dashboard is for --scheduler local; other clusters have their own.")
    if report and (Path(report).is_dir() or not Path(report).parent.is_dir()):
        raise UsageError(f"--performance-report needs a file in a folder that exists: {report}.")
    with ExitStack() as stack:
        if scheduler == "local":
            scheduler = stack.enter_context(local_cluster(workers, dashboard))
            # At this level it shows in a script too, where logging may not be set up.
            log.warning("Dashboard: %s", scheduler.dashboard_link)
        if isinstance(scheduler, Client):
            client = scheduler
        else:
            client = stack.enter_context(_connected(scheduler))
        engine = Cluster(client, job, workers)
        engine.prepare(report=bool(report))
        if report:
            stack.enter_context(_reported(client, report))
        stack.enter_context(span(f"exudask {job}"))
        stack.callback(engine.cancel)
        yield engine


@contextmanager
def _reported(client: Client, file: str | Path) -> Iterator[None]:
    """Dask's report needs a current client, which would draw every `compute` of this process."""
    report = performance_report(str(file))
    with client.as_current():
        report.__enter__()
    yield
    with client.as_current():
        report.__exit__(None, None, None)


@contextmanager
def _connected(scheduler: Any) -> Iterator[Client]:
    address = getattr(scheduler, "scheduler_address", None) or _address(scheduler)
    try:
        client = Client(
            address if isinstance(scheduler, str | Path) else scheduler, set_as_default=False
        )
    except ValueError as error:
        raise UsageError(f"{address} is not a scheduler's address: {error}.") from error
    except (TypeError, RuntimeError) as error:  # How Dask says that TLS is or is not expected.
        raise ExudaskError(f"Dask's TLS settings do not fit the address {address}.") from error
    except OSError as error:
        raise ExudaskError(
            f"The scheduler at {address} cannot be reached: check that it runs, and any TLS keys."
        ) from error
    try:
        yield client
    finally:
        # Closing on a scheduler that is frozen or gone logs a traceback.
        with suppress(TimeoutError), silence_logging_cmgr(logging.CRITICAL):
            client.close(timeout=5)


def _address(scheduler: str | Path) -> str:
    """Given a scheduler file that is missing, Dask would wait for ever."""
    if isinstance(scheduler, Path) or scheduler.endswith(".json"):
        try:
            return str(json.loads(Path(scheduler).expanduser().read_text())["address"])
        except OSError, ValueError, KeyError, TypeError:
            raise ExudaskError(f"{scheduler} is missing, or is no scheduler file.") from None
    if ":" not in scheduler:
        raise UsageError(
            f"--scheduler is threads, local or an address with a port, not {scheduler!r}."
        )
    return scheduler
