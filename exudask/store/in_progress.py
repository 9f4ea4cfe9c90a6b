"""A note of what is in flight on threads, where a crash leaves nobody to ask."""

from collections.abc import Iterable

from exudask.store.backend import Backend
from exudask.store.lease import NOTES

_NOTE = f"{NOTES}/in-progress"


def read_in_progress(backend: Backend) -> set[int | str]:
    """The keys of the files, and ids of the photographs, that a dead job was working on."""
    return set((backend.attributes(_NOTE) or {}).get("names", ()))


def note_in_progress(backend: Backend, names: Iterable[int | str]) -> None:
    if listed := list(names):
        backend.put_group(_NOTE, {"names": listed})
    else:
        backend.delete(_NOTE)
