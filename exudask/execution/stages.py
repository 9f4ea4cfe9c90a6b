"""Which stage a running task is in, and where its time has gone."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from exudask.errors import BadPhoto

#: A stage, and the photograph that it works on, if any.
type Position = tuple[str, str | None]


class Cancelled(BaseException):
    """Nobody waits for this task any more."""


@dataclass
class Tally:
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    counts: Counter[str] = field(default_factory=Counter)


@dataclass
class StageTracker:
    """`on_start` hears of each stage. A `fatal` one has crashed or hung before, and is refused."""

    on_start: Callable[[Position], None]
    fatal: dict[Position, str] = field(default_factory=dict)
    cancelled: threading.Event = field(default_factory=threading.Event)
    tally: Tally = field(default_factory=Tally)

    @contextmanager
    def stage(self, name: str, photograph: str | None = None) -> Iterator[None]:
        if self.cancelled.is_set():
            raise Cancelled
        if reason := self.fatal.get((name, photograph)):
            raise BadPhoto(reason)
        self.on_start((name, photograph))
        start = time.perf_counter()
        try:
            yield
        finally:
            self.tally.seconds[name] += time.perf_counter() - start
