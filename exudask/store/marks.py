"""Readers' marks: a history that only grows, outside the commit log so that it needs no lease.

Each save is a new *note*, a group under `marks/` that never changes. Small notes are merged from
time to time. A mark may stand in several notes, and counts once.
"""

import threading
import uuid
import zlib
from collections.abc import Collection, Iterable, Mapping
from typing import Literal

import msgspec

from exudask.errors import Damaged
from exudask.store.backend import Backend

MARKS = "marks"
WITHDRAWN = "withdrawn"
_SMALL_NOTES = 64
_FULL_NOTE = 4096

type History = Mapping[str, frozenset[Mark]]


class Mark(msgspec.Struct, frozen=True, order=True):
    """What a reader said of a photograph's exudates, `at` so many milliseconds after 1970, UTC.

    `run` is the run on show. A `blind` mark was made without sight of any result. A mark that
    `decides` settles all earlier ones, and the stored label that it names in `overrules`.
    """

    photo_id: str
    at: int
    reader: str
    exudates: Literal["yes", "no", "ungradable", "withdrawn"]
    run: str = ""
    blind: bool = False
    decides: bool = False
    overrules: str = ""


class Marks:
    """A store's marks. Any number of processes may read and add at once."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._notes: dict[str, list[Mark]] = {}
        self._history: dict[str, frozenset[Mark]] = {}
        self._lock = threading.RLock()

    def history(self) -> History:
        """Every mark as of now, by photograph. Only notes that are new to this object are read."""
        with self._lock:
            before, notes = self._notes, self._read_notes()
            intact = before.keys() <= notes.keys()
            history = dict(self._history) if intact else {}
            for name in notes.keys() - before.keys() if intact else notes:
                for mark in notes[name]:
                    history[mark.photo_id] = history.get(mark.photo_id, frozenset()) | {mark}
            self._notes, self._history = notes, history
            return history

    def add(self, marks: Iterable[Mark]) -> None:
        """They are durable when this returns. Adding a mark again changes nothing."""
        with self._lock:
            history = self.history()
            self._write({mark for mark in marks if mark not in history.get(mark.photo_id, ())})
            small = [name for name, note in self._notes.items() if len(note) < _FULL_NOTE]
            if len(small) >= _SMALL_NOTES:
                self._replace(small)

    def remove(self, photo_ids: Collection[str]) -> None:
        """Erase these photographs' marks."""
        with self._lock:
            while any(name in photo_ids for name in self.history()):
                notes = self._notes.items()
                touched = [n for n, note in notes if any(m.photo_id in photo_ids for m in note)]
                self._replace(touched, without=photo_ids)

    def _replace(self, names: list[str], without: Collection[str] = ()) -> None:
        marks = {mark for name in names for mark in self._notes[name]}
        successor = self._write({mark for mark in marks if mark.photo_id not in without})
        # If another process has replaced one meanwhile, ours may hold what that one erased.
        still_there = set(names) <= set(self._backend.children(MARKS))
        for name in names if still_there else successor:
            self._backend.delete(f"{MARKS}/{name}")

    def _write(self, marks: set[Mark]) -> list[str]:
        """Gives the new note's name, if there was anything to write."""
        if not marks:
            return []
        if not self._notes:
            self._backend.put_group(MARKS)
        name, rows = uuid.uuid4().hex, msgspec.to_builtins(sorted(marks))
        self._backend.create_group(f"{MARKS}/{name}", {"marks": rows, "crc32": _checksum(rows)})
        return [name]

    def _read_notes(self) -> dict[str, list[Mark]]:
        """A merge can slip past one listing, so the last two must agree."""
        notes, names, listed = dict(self._notes), self._backend.children(MARKS), None
        while names != listed:
            for name in set(names) - notes.keys():
                if (note := self._read(name)) is not None:
                    notes[name] = note
            listed, names = names, self._backend.children(MARKS)
        return {name: notes[name] for name in names if name in notes}

    def _read(self, name: str) -> list[Mark] | None:
        """None for a note that is not written yet, or is gone."""
        try:
            if (note := self._backend.attributes(f"{MARKS}/{name}")) is None:
                return None
            if note["crc32"] == _checksum(note["marks"]):
                return msgspec.convert(note["marks"], list[Mark])
        except ValueError, KeyError:
            pass
        raise Damaged(
            f"Readers' marks are damaged in {self._backend.url}/{MARKS}/{name}: restore that "
            "folder from a backup, or move it out of the store."
        )


def _checksum(rows: object) -> int:
    return zlib.crc32(msgspec.json.encode(rows, order="sorted"))
