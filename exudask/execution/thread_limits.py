"""One native thread for each task, and the host program's own limits back afterwards.

Dask owns the cores, and one thread a task also gives the same sums on every scheduler.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cv2
from threadpoolctl import OpenBLASController, get_cached_controller


class _ProcessLimits:
    """Limits that all threads share: they are lifted when the last of overlapping users leaves."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._opencv = 0
        self._before: dict[str, tuple[Any, int]] = {}

    def __enter__(self) -> None:
        libraries = _libraries(per_thread=False)
        with self._lock:
            if not self._users:
                self._opencv = cv2.getNumThreads()
                cv2.setNumThreads(1)
            self._users += 1
            for library in libraries:  # An import may have brought a new one.
                if library.filepath not in self._before:
                    self._before[library.filepath] = library, library.num_threads
                    _set(library, 1)

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                cv2.setNumThreads(self._opencv)
                while self._before:
                    _set(*self._before.popitem()[1])


_PROCESS_LIMITS = _ProcessLimits()


def _set(library: Any, threads: int) -> None:
    """threadpoolctl lets just one thread set OpenBLAS's limit, and ours take turns."""
    OpenBLASController.clear_controlling_thread(force=True)
    library.set_num_threads(threads)
    OpenBLASController.clear_controlling_thread()


def _libraries(*, per_thread: bool) -> list[Any]:
    libraries = get_cached_controller().lib_controllers
    return [library for library in libraries if _is_per_thread(library) == per_thread]


def _is_per_thread(library: Any) -> bool:
    openmp = "openmp" in (library.user_api, getattr(library, "threading_layer", None))
    return library.internal_api == "mkl" or (openmp and sys.platform != "win32")


@contextmanager
def limit_this_thread() -> Iterator[None]:
    """Only the limits that each thread has for itself, such as OpenMP's."""
    before = [(library, library.num_threads) for library in _libraries(per_thread=True)]
    try:
        for library, _ in before:
            library.set_num_threads(1)
        yield
    finally:
        for library, threads in before:
            library.set_num_threads(threads)


@contextmanager
def limit_threads() -> Iterator[None]:
    with _PROCESS_LIMITS, limit_this_thread():
        yield
