"""A note of what is in flight on threads, where a crash leaves nobody to ask."""

from collections.abc import Iterable

from msgspec import Struct

from exudask.store.backend import Backend
from exudask.store.checksums import salvage, with_checksum
from exudask.store.lease import NOTES

_NOTE = f"{NOTES}/in-progress"


class _InProgress(Struct):
    names: list[int | str]


def read_in_progress(backend: Backend) -> set[int | str]:
    """The keys of the files, and ids of the photographs, that a dead job was working on."""
    note = salvage(backend, _NOTE, _InProgress)
    return set(note.names if note else ())


def note_in_progress(backend: Backend, names: Iterable[int | str]) -> None:
    if listed := list(names):
        backend.put_group(_NOTE, with_checksum(_InProgress(listed)))
    else:
        backend.delete_leaf(_NOTE)
