"""Logs and progress on standard error: a bar on a terminal, and plain lines anywhere else."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from exudask.execution.engine import Compute

_SECONDS_BETWEEN_LINES = 30


def printable(text: object) -> str:
    """Names come from files, and must not steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in str(text))


def say(text: object = "", *, error: bool = False) -> None:
    stream = sys.stderr if error else sys.stdout
    encoding = stream.encoding or "utf-8"  # On Windows, a pipe's holds few letters.
    shown = printable(text).encode(encoding, "backslashreplace").decode(encoding)
    print(shown, file=stream, flush=True)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), error=True)


def start_logging() -> None:
    logger = logging.getLogger("exudask")
    logger.handlers, logger.propagate = [_Handler()], False
    logger.setLevel(logging.INFO)


class _Meter:
    def __init__(self) -> None:
        self._bar: Any = None
        self._label, self._done = "", 0
        self._started = self._said_at = self._changed_at = time.monotonic()

    def __call__(self, label: str, done: int, total: int) -> None:
        now = time.monotonic()
        if label != self._label or done < self._done:
            self._label, self._done, self._started = label, 0, now
        if done != self._done:
            self._done, self._changed_at = done, now
        pace = ""
        # Results come a batch at a time, so the rate is taken as of the last one.
        if done and (elapsed := self._changed_at - self._started) > 0:
            left = max(0.0, (total - done) * elapsed / done - (now - self._changed_at))
            pace = f"{done / elapsed:.1f}/s, {timedelta(seconds=round(left))} left"
        if sys.stderr.isatty():
            self._draw(label, done, total, pace)
        elif now - self._said_at > _SECONDS_BETWEEN_LINES:
            self._said_at = now
            say(f"{label}: {done:,} of {total:,}{pace and ', '}{pace}", error=True)

    def _draw(self, label: str, done: int, total: int, pace: str) -> None:
        if self._bar is None:
            from rich.console import Console
            from rich.progress import BarColumn, MofNCompleteColumn, Progress

            columns = (
                "{task.description}",
                BarColumn(),
                MofNCompleteColumn(),
                "{task.fields[pace]}",
            )
            self._bar = Progress(
                *columns, console=Console(stderr=True), transient=True, refresh_per_second=2
            )
            self._bar.add_task(label, pace=pace)
            self._bar.start()
        self._bar.update(0, description=label, completed=done, total=total, pace=pace)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()


@contextmanager
def computing(
    scheduler: str | None,
    workers: int | None,
    dashboard: str | None = None,
    report: str | None = None,
) -> Iterator[Compute]:
    meter = _Meter()
    try:
        yield {
            "scheduler": scheduler,
            "workers": workers,
            "dashboard": dashboard,
            "performance_report": report,
            "progress": meter,
        }
    finally:
        meter.close()
