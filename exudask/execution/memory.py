"""Stopping a child process before it fills the memory that it shares with its parent."""

import subprocess
import threading
from contextlib import suppress

import psutil

_SHARE = 0.9
_SECONDS_BETWEEN_LOOKS = 0.02

_watched: set[psutil.Process] = set()


def watch_memory(child: subprocess.Popen[bytes], exceeded: threading.Event) -> None:
    """Until `child` ends. At its limit, Kubernetes would kill every process of the container."""
    from distributed import system  # Slow to import, and knows the container's limit.

    with suppress(psutil.NoSuchProcess):
        parent, process = psutil.Process(), psutil.Process(child.pid)
        _watched.add(process)
        try:
            while child.poll() is None and not exceeded.wait(_SECONDS_BETWEEN_LOOKS):
                sizes = {each: _size(each) for each in _watched.copy()}
                full = _size(parent) + sum(sizes.values()) > _SHARE * system.MEMORY_LIMIT
                if full and sizes[process] == max(sizes.values()):
                    exceeded.set()
                    child.kill()
        finally:
            _watched.discard(process)


def _size(process: psutil.Process) -> int:
    """Without the libraries' pages, which are shared, and which the system can drop."""
    try:
        memory = process.memory_info()
    except psutil.NoSuchProcess:
        return 0
    return int(memory.rss - getattr(memory, "shared", 0))
