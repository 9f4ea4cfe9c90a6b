"""Letting one photograph reuse the memory of the last."""

import ctypes
import platform
from functools import cache

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


@cache
def reuse_memory() -> None:
    """Stop glibc from mapping arrays afresh. Under Dask's nanny, that slows detection by a third.

    The thresholds are those that glibc would reach by itself. The pad keeps a thread's spare heap,
    which it would otherwise unmap after each photograph.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_M_TRIM_THRESHOLD, 64 * 2**20)
        mallopt(_M_TOP_PAD, 64 * 2**20)
