"""The entry point: it turns every expected error into one sentence and an exit status."""

import gc
import os
import signal
import sys
from collections.abc import Sequence

import typer

from exudask.cli.commands import app
from exudask.cli.exits import ERROR, WRONG_USAGE
from exudask.cli.terminal import say, start_logging
from exudask.errors import ExudaskError, UsageError

_INTERRUPTED = 130  # What typer makes of Ctrl-C.


def run(arguments: Sequence[str]) -> int:
    start_logging()
    try:
        code = int(app(arguments, prog_name="exudask", standalone_mode=False) or 0)
    except typer.Abort:
        return _fail("Nothing was changed: there was no answer.")
    except typer.TyperException as error:
        return _fail(error.format_message(), WRONG_USAGE)
    except ExudaskError as error:
        return _fail(str(error), WRONG_USAGE if isinstance(error, UsageError) else ERROR)
    except OSError as error:
        return _fail(f"Storage failed: {error}. What was committed is safe.")
    if code == _INTERRUPTED:
        return _fail("Interrupted. What was committed is kept: run the same command to go on.")
    return code


def _fail(message: str, code: int = ERROR) -> int:
    say(f"exudask: {message}", error=True)
    return code


def main() -> None:
    # Before NumPy loads: Dask owns the cores, and idle thread pools only slow the start.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    # Arrow's own allocator keeps what NumPy could use: a sixth of the peak for a large table.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Batch systems and containers stop a job with SIGTERM.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    code = run(sys.argv[1:])
    gc.freeze()  # Collecting the libraries' objects on the way out takes a third of a second.
    sys.exit(code)
