"""What keeps forgotten photographs out: hashes of their bytes, and of where and whose they were.

Cameras use a file name again, so a place never bars another patient's photograph.
"""

import hashlib
from collections.abc import Iterable
from functools import lru_cache

import pyarrow.compute as pc

from exudask.inputs.formats import without_picture_extension
from exudask.screening.details import who
from exudask.store import sections
from exudask.store.batch import Row
from exudask.store.snapshot import Snapshot

#: A file that fails here gets no row, since the row would bring the name back.
_PLACE = "place"
#: The file here was forgotten before it could be read, so its bytes are still to be learnt.
_AWAITED = "awaited"
#: The same row of a withdrawn patient's table is refused, whatever its file now holds.
_TABLE_ROW = "row"
#: No failed row names a withdrawn patient.
_PATIENT = "patient"
_ANYONE = "\0"


def _hash(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def _at(kind: str, file: Row, *others: str) -> set[str]:
    """Hashes for the file's location and its source, each with its patient and with `others`."""
    # A table may name a file without its extension, and in another case.
    uri, source = (without_picture_extension(file[name]).casefold() for name in ("uri", "source"))
    patients = {who(file), *others}
    # Clinics share sources, so there a file that named nobody stands for no one's.
    named = {_hash(kind, "source", source, each) for each in patients - {_ANYONE}}
    return named | {_hash(kind, "uri", uri, each) for each in patients}


def _table_row(file: Row) -> set[str]:
    return _at(f"{_TABLE_ROW} {file.get('taken_at') or ''}", file)


def hashes_of(file: Row, *, was_readable: bool = True, withdrawn: bool = False) -> set[str]:
    """What stays of a file's place. `withdrawn` says that all of its patient is forgotten."""
    # It is found again in a folder, which names nobody, and by any table if it named nobody.
    other = "" if who(file) else _ANYONE
    hashes = _at(_PLACE, file, other)
    if not was_readable:
        hashes |= _at(_AWAITED, file, other)
    if withdrawn:
        hashes |= _table_row(file) | {_hash(_PATIENT, who(file))}
    return hashes


def forgotten_rows(hashes: Iterable[str]) -> list[Row]:
    return [{"sha256": each} for each in sorted(hashes)]  # In this order, none tells of another.


def _stored_hashes(store: Snapshot) -> set[str]:
    rows = store.table(sections.FORGOTTEN).filter(pc.field("lifted").is_null())
    return set(rows["sha256"].to_pylist())


@lru_cache(maxsize=2)
def hashes_as_of(url: str, newest_batch: str) -> frozenset[str]:
    """For workers, which are sent only the name of the section's newest batch."""
    return frozenset(_stored_hashes(Snapshot(url)))


class Forgotten:
    """Answers for listed files, without reading them."""

    def __init__(self, store: Snapshot, sightings_without_id: Iterable[int]) -> None:
        self._hashes = _stored_hashes(store)
        self._keys = set(sightings_without_id)

    def refuses(self, file: Row, *, occupied: bool) -> bool:
        """`occupied` says that a photograph which was not forgotten has been at its location."""
        if not self._hashes:
            return False
        if file["key"] in self._keys or (file["problem"] and self.covers(file, occupied=occupied)):
            return True
        return self._is_withdrawn(file) and not self._hashes.isdisjoint(_table_row(file))

    def covers(self, file: Row, *, occupied: bool = False) -> bool:
        """Whether the file must leave no trace unless it proves to be a new photograph."""
        return bool(self._hashes) and (
            self._is_withdrawn(file)
            or not (occupied or self._hashes.isdisjoint(_at(_PLACE, file, _ANYONE)))
        )

    def awaits(self, file: Row) -> bool:
        return bool(self._hashes) and not self._hashes.isdisjoint(_at(_AWAITED, file, _ANYONE))

    def learn(self, file: Row, sha256: str) -> list[Row]:
        """Take in a forgotten photograph that was read again. Gives the rows to commit."""
        new = (hashes_of(file) | {sha256}) - self._hashes
        arrived = _at(_AWAITED, file, "", _ANYONE) & self._hashes
        self._hashes |= new
        self._hashes -= arrived
        self._keys.add(file["key"])
        return forgotten_rows(new) + [row | {"lifted": True} for row in forgotten_rows(arrived)]

    def _is_withdrawn(self, file: Row) -> bool:
        return _hash(_PATIENT, who(file)) in self._hashes
