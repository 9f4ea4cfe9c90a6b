"""Keeping a second writer out. It is a courtesy: safety comes from the log, see `writer`."""

import contextlib
import os
import platform
import threading
import time
from typing import Any

import psutil

from exudask.errors import ExudaskError, StorageError
from exudask.store.backend import Backend

NOTES = "notes"
BEAT_SECONDS = 4.0
_MISSED_BEATS = 4


def lease_path(epoch: int) -> str:
    return f"{NOTES}/lease-{epoch}"


def wait_until_free(backend: Backend, epoch: int) -> None:
    """Refuse if the last writer lives. One on another host shows that by renewing its lease."""
    lease = backend.attributes(lease_path(epoch))
    if lease is None:
        return
    if lease["host"] == platform.node():
        alive = _started(lease["pid"]) == lease["started"]
    else:
        alive = _is_renewed(backend, epoch, lease)
    if alive:
        raise ExudaskError(
            f"Another job (process {lease['pid']} on {lease['host']}) is writing to {backend.url}."
        )


def _is_renewed(backend: Backend, epoch: int, lease: dict[str, Any]) -> bool:
    deadline = time.monotonic() + BEAT_SECONDS * _MISSED_BEATS
    while time.monotonic() < deadline:
        time.sleep(BEAT_SECONDS / 8)
        if (now := backend.attributes(lease_path(epoch))) != lease:
            return now is not None
    return False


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
        self._holder = {
            "host": platform.node(),
            "pid": os.getpid(),
            "started": _started(os.getpid()),
        }
        self._released = threading.Event()
        self._renew()
        self._thread = threading.Thread(target=self._keep, daemon=True, name="exudask-lease")
        self._thread.start()

    def _renew(self) -> None:
        self._backend.put_group(self._path, self._holder | {"renewed": time.time()})

    def _keep(self) -> None:
        while not self._released.wait(BEAT_SECONDS):
            # The job's next commit reports lasting trouble.
            with contextlib.suppress(OSError, StorageError):
                self._renew()

    def release(self) -> None:
        self._released.set()
        self._thread.join()
        with contextlib.suppress(OSError, StorageError):
            self._backend.delete(self._path)
