"""The one way that this package compiles a kernel."""

import platform
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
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
        _survive_a_full_disk(compiled)
        return cast(Function, compiled)

    return compile_lazily


def _survive_a_full_disk(dispatcher: Any) -> None:
    compile_and_save = dispatcher.compile

    def compile_anyway(signature: Any) -> Any:
        try:
            return compile_and_save(signature)
        except OSError:
            # The index is saved first, and may now point at an older version's code.
            for index in Path(dispatcher.stats.cache_path).glob(f"*.{dispatcher.__name__}-*.nbi"):
                with suppress(OSError):
                    index.unlink()
            return compile_and_save(signature)  # It was compiled before the saving failed.

    dispatcher.compile = compile_anyway
