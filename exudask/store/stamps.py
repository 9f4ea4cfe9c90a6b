"""What the store knows of its commits outside the log, so that a damaged log can be rebuilt.

A batch carries a stamp from just after its commit until just after it is dropped. The group `runs`
carries the settings. So all that ever lags behind the log is its newest record.
"""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from exudask.store import sections
from exudask.store.backend import Backend
from exudask.store.checksums import with_checksum
from exudask.store.state import Entry, State

SETTINGS = sections.RUNS


class Stamp(Struct, forbid_unknown_fields=True):
    """This batch was part of the store as of record `number`."""

    number: int
    entry: Entry


class SettingsCopy(Struct, forbid_unknown_fields=True):
    number: int
    set: dict[str, Any]


def stamp(backend: Backend, number: int, batches: dict[str, Entry]) -> None:
    def put(path: str) -> None:
        backend.put_group(path, with_checksum(Stamp(number, replace(batches[path], index=None))))

    backend.each(put, batches)


def unstamp(backend: Backend, paths: list[str]) -> None:
    backend.each(backend.delete_metadata, paths)


def copy_settings(backend: Backend, state: State) -> None:
    backend.put_group(SETTINGS, with_checksum(SettingsCopy(state.number, state.settings())))


def stamp_everything(backend: Backend, state: State) -> None:
    stamp(backend, state.number, state.batches)
    copy_settings(backend, state)
