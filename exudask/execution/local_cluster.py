"""A Dask cluster on this machine, which nothing outside it can reach."""

import logging
import os
import re
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from typing import Any

import dask.config
from dask.system import CPU_COUNT
from distributed import LocalCluster
from distributed.deploy import Cluster
from distributed.system import MEMORY_LIMIT

from exudask.errors import UsageError

_LOOPBACK = "127.0.0.1"
_SETTINGS = {
    # Results are tiny, so spilling frees nothing, and a paused worker would never resume.
    "distributed.worker.memory.target": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.pause": False,
}
# Scheduler and nannies share the coordinator's process, and would each wake 50 times a second.
_QUIET = {"distributed.admin.tick.interval": "500ms"}
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
_GIB = 2**30
_STARTING = threading.Lock()
# A terminal sends Ctrl-C to every process, and only the client should answer it.
_IGNORE_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"


class _LastingCluster(LocalCluster):  # type: ignore[misc]
    """Dask's gives a worker up for good if, 15 s after any death, it happens to be restarting."""

    def _update_worker_status(self, *change: Any) -> None:
        Cluster._update_worker_status(self, *change)


@contextmanager
def local_cluster(workers: int | None, dashboard: str | None) -> Iterator[LocalCluster]:
    """Left to itself, Dask serves its dashboard on every interface."""
    address = _dashboard_address(dashboard or "0")
    count = workers or max(1, min(CPU_COUNT, MEMORY_LIMIT // _GIB))
    with _script_not_rerun():
        with _workers_environment(), dask.config.set(_QUIET):
            cluster = _LastingCluster(
                n_workers=count,
                threads_per_worker=1,
                # An even share of a machine with many cores is too little for a large photograph.
                memory_limit=min(MEMORY_LIMIT, max(MEMORY_LIMIT // count, 2 * _GIB)),
                host=_LOOPBACK,
                dashboard_address=address,
                silence_logs=logging.CRITICAL,
                preload=[_IGNORE_CTRL_C],
                config=_SETTINGS,
                env=_ONE_THREAD,
            )
        with cluster:
            yield cluster


@contextmanager
def _workers_environment() -> Iterator[None]:
    """Dask would set the workers' thread limits in this process's environment, and leave them."""
    with _STARTING, dask.config.set({"distributed.nanny.pre-spawn-environ": {}}):
        unset = _ONE_THREAD.keys() - os.environ.keys()
        os.environ.update({name: _ONE_THREAD[name] for name in unset})
        try:
            yield
        finally:
            for name in unset:
                del os.environ[name]


def _dashboard_address(given: str) -> str:
    """A port alone means loopback: other machines get in only if a host is spelt out."""
    match = re.fullmatch(r"(?:([\w.-]*):)?(\d{1,5})", given)
    if not match or int(match[2]) > 65535:
        raise UsageError(f"--dashboard takes PORT or HOST:PORT, not {given!r}.")
    host, port = match[1] or _LOOPBACK, int(match[2])
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0].lower()
        raise UsageError(f"The dashboard cannot listen on {host}:{port}: {reason}.") from None
    return f"{host}:{port}"


@contextmanager
def _script_not_rerun() -> Iterator[None]:
    """A new worker would run the user's script again, unless it passes for a `__main__` module."""
    main = sys.modules["__main__"]
    spec, main.__spec__ = getattr(main, "__spec__", None), ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = spec
