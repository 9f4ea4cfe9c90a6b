"""Queued files on their way to the workers."""

from collections import deque
from itertools import chain

import pyarrow as pa

from exudask.screening.backlog import Backlog, take_batch
from exudask.screening.known_files import files_at_once
from exudask.screening.triage import Arrival, Triage


class Intake:
    """Looks files up shortly before their turn, so that this job's own work is taken into account.

    Files that share a source or a location may prove to be one photograph, so they take turns.
    """

    def __init__(self, triage: Triage) -> None:
        self._triage, self._queued = triage, Backlog()
        self._ready: deque[Arrival] = deque()
        self._next_in_turn: list[Arrival] = []
        self._busy: set[str] = set()
        self._turn_has_come = False

    def __len__(self) -> int:
        return len(self._queued) + len(self._ready) + len(self._next_in_turn)

    def extend(self, files: pa.Table) -> None:
        self._queued.extend(files)

    def look_ahead(self) -> list[Arrival]:
        """Make files ready to `take`. Gives those that need no reading. `release` them all."""
        if self._ready or not (self._queued or self._turn_has_come):
            return []
        files = [arrival.file for arrival in self._next_in_turn]
        files += self._queued.take(files_at_once(len(self._triage.known)))
        arrivals = self._triage.sort(files)
        unknown = [arrival.file["source"] for arrival in arrivals if not arrival.known]
        namesakes = self._triage.known.named(unknown)
        self._next_in_turn, self._turn_has_come, known, waiting = [], False, [], set[str]()
        for arrival in arrivals:
            names = _names(arrival)
            if not (self._busy.isdisjoint(names) and waiting.isdisjoint(names)):
                self._next_in_turn.append(arrival)
                waiting.update(names)
                continue
            self._busy.update(names)
            arrival.file["sequence"] = self._triage.known.next_sequence()
            if arrival.known:
                known.append(arrival)
            else:
                arrival.namesakes = namesakes.get(arrival.file["source"], [])
                self._ready.append(arrival)
        return known

    def take(self, most: int) -> list[Arrival]:
        batch = take_batch(self._ready, most, lambda arrival: arrival.file["size"])
        # Images that share a zarr array's chunks stay together, so that those are read once.
        while batch and self._ready and _followers(self._ready[0]) < _followers(batch[-1]):
            batch.append(self._ready.popleft())
        return batch

    def release(self, arrivals: list[Arrival]) -> None:
        """Call this once their rows are committed."""
        self._busy.difference_update(chain.from_iterable(map(_names, arrivals)))
        self._turn_has_come = bool(self._next_in_turn)


def _followers(arrival: Arrival) -> int:
    return arrival.file.get("followers") or 0


def _names(arrival: Arrival) -> list[str]:
    file = arrival.file
    return [file["source"], file["uri"], *(photo["source"] for photo in arrival.here)]
