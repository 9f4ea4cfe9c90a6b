"""Keeping a second writer out. It is a courtesy: safety comes from the log, see `writer`."""

import contextlib
import os
import platform
import threading
import time
from pathlib import Path

import psutil
from msgspec import Struct

from exudask.errors import ExudaskError, StorageError
from exudask.store.backend import Backend
from exudask.store.checksums import salvage, with_checksum

NOTES = "notes"
BEAT_SECONDS = 4.0
_MISSED_BEATS = 4


class Holder(Struct):
    host: str
    pid: int
    started: int | None
    process_space: str | None = None
    renewed: float = 0.0


def lease_path(epoch: int) -> str:
    return f"{NOTES}/lease-{epoch}"


def leased_epochs(backend: Backend) -> list[int]:
    """The writers that are at work, or were killed."""
    names = (name.partition("lease-") for name in backend.children(NOTES))
    return [int(epoch) for _, _, epoch in names if epoch.isdecimal()]


def wait_until_free(backend: Backend) -> None:
    """Refuse if the last writer lives. One out of our sight shows that by renewing its lease."""
    if not (epochs := leased_epochs(backend)):
        return
    path = lease_path(max(epochs))
    if (holder := salvage(backend, path, Holder)) is None:
        return
    if holder.process_space == _process_space():
        alive = _started(holder.pid) == holder.started
    else:
        alive = _is_renewed(backend, path, holder)
    if alive:
        raise ExudaskError(
            f"Another job (process {holder.pid} on {holder.host}) is writing to {backend.url}."
        )


def _is_renewed(backend: Backend, path: str, holder: Holder) -> bool:
    deadline = time.monotonic() + BEAT_SECONDS * _MISSED_BEATS
    while time.monotonic() < deadline:
        time.sleep(BEAT_SECONDS / 8)
        if (now := salvage(backend, path, Holder)) != holder:
            return now is not None
    return False


def _process_space() -> str:
    """What gives a process number its meaning. Containers and machines can share a host name."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{platform.node()} {boot} {Path('/proc/self/ns/pid').readlink()}"
    except OSError:  # Only Linux has these.
        return f"{platform.node()} {round(psutil.boot_time())}"


def _started(pid: int) -> int | None:
    """With the process number, this names one process even after the number is reused."""
    try:
        process = psutil.Process(pid)
        dead = process.status() == psutil.STATUS_ZOMBIE
        return None if dead else round(process.create_time() - psutil.boot_time())
    except psutil.Error:
        return None


class Lease:
    def __init__(self, backend: Backend, epoch: int) -> None:
        self._backend, self._path = backend, lease_path(epoch)
        self._holder = Holder(platform.node(), os.getpid(), _started(os.getpid()), _process_space())
        self._released = threading.Event()
        self._renew()
        self._thread = threading.Thread(target=self._keep, daemon=True, name="exudask-lease")
        self._thread.start()

    def _renew(self) -> None:
        self._holder.renewed = time.time()
        self._backend.put_group(self._path, with_checksum(self._holder))

    def _keep(self) -> None:
        while not self._released.wait(BEAT_SECONDS):
            # The job's next commit reports lasting trouble.
            with contextlib.suppress(OSError, StorageError):
                self._renew()

    def release(self) -> None:
        self._released.set()
        self._thread.join()
        with contextlib.suppress(OSError, StorageError):
            self._backend.delete_leaf(self._path)
