"""A Dask cluster on this machine, which nothing outside it can reach."""

import logging
import re
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec

import dask.config
from dask.system import CPU_COUNT
from distributed import LocalCluster

from exudask.errors import UsageError

_LOOPBACK = "127.0.0.1"
_SETTINGS = {
    # Results are tiny, so spilling frees nothing, and a paused worker would never resume.
    "distributed.worker.memory.target": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.pause": False,
}
# A terminal sends Ctrl-C to every process, and only the client should answer it.
_IGNORE_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"


@contextmanager
def local_cluster(workers: int | None, dashboard: str | None) -> Iterator[LocalCluster]:
    """Left to itself, Dask serves its dashboard on every interface."""
    address = _dashboard_address(dashboard or "0")
    with (
        dask.config.set(_SETTINGS),
        _script_not_rerun(),
        LocalCluster(
            n_workers=workers or CPU_COUNT,
            threads_per_worker=1,
            host=_LOOPBACK,
            dashboard_address=address,
            silence_logs=logging.CRITICAL,
            preload=[_IGNORE_CTRL_C],
        ) as cluster,
    ):
        yield cluster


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
