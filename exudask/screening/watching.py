"""`--watch`: listing again and again, and taking each file once it has stopped changing."""

import time

from exudask.store.batch import Row
from exudask.study.photographs import DETAILS

_POLL_SECONDS = 0.5
# A file is taken once it has looked the same for this long.
_QUIET_SECONDS = 1.0
# One that does not decode may still be growing, for this long after it last changed.
_SETTLING_SECONDS = 30.0
_TAKEN = -1.0


class Watch:
    def __init__(self) -> None:
        #: When each file was first seen as it is now, in the last pass and in this one.
        self._before: dict[int, float] | None = None
        self._now: dict[int, float] = {}
        self._again: set[int] = set()
        self._next_pass = 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._next_pass

    def lets_through(self, file: Row) -> bool:
        """True once for each state of a file and of its row in a table."""
        state, now = hash((file["key"], *(file[name] for name in DETAILS))), time.monotonic()
        since = self._now[state] = self._now.get(state, (self._before or {}).get(state, now))
        if file["key"] in self._again:
            self._again.remove(file["key"])
            since = self._now[state] = now
        is_old = self._before is None and time.time() - file["modified"] > 60
        if since == _TAKEN or not (is_old or now - since >= _QUIET_SECONDS):
            return False
        self._now[state] = _TAKEN
        return True

    def end_pass(self, seconds: float) -> None:
        self._before, self._now = self._now, {}
        # Watching a large archive must not take more than half of the coordinator's time.
        self._next_pass = time.monotonic() + max(_POLL_SECONDS, seconds)

    def try_again(self, file: Row) -> None:
        self._again.add(file["key"])

    @staticmethod
    def may_be_growing(file: Row) -> bool:
        # A clock that runs ahead must not put a file off for ever.
        return bool(abs(time.time() - file["modified"]) < _SETTLING_SECONDS)
