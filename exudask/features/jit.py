"""The one way that this package compiles a kernel."""

import platform
from collections.abc import Callable
from typing import Any, cast

import numba
import platformdirs

# One cache a host: hosts that share a cache over a network file system can crash each other.
_CACHE = str(platformdirs.user_cache_path("exudask") / "numba" / platform.node())


def kernel[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """Compile with numba: cached, on one thread, and free of the GIL, since Dask owns the cores."""

    def compile_lazily(function: Function) -> Function:
        compiled = numba.njit(nogil=True, **options)(function)
        chosen = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = chosen or _CACHE
        try:
            compiled.enable_caching()
        except RuntimeError:
            pass  # Nowhere is writable, as in a read-only container: compile in each process.
        finally:
            numba.config.CACHE_DIR = chosen
        return cast(Function, compiled)

    return compile_lazily
