"""`review`: the report's pages, served from a store, which keeps each mark as it is made."""

import getpass
import webbrowser
import zlib
from collections.abc import Iterable
from pathlib import Path

from exudask.api.arguments import as_list
from exudask.errors import UsageError
from exudask.reviewing.contents import Contents
from exudask.reviewing.room import Room, Rooms
from exudask.reviewing.server import ReadingRoom
from exudask.store.backend import Backend
from exudask.store.marks import Marks
from exudask.study.selection import Where
from exudask.study.study import Study

_PORTS = range(20_000, 30_000)


def review(
    store: str | Path,
    *,
    reader: str | None = None,
    blind: bool = False,
    browser: bool = True,
    method: str | None = None,
    run: str | None = None,
    where: Where | None = None,
    since: object = None,
    columns: str | Iterable[str] | None = None,
    patient_column: str | None = None,
) -> ReadingRoom:
    """Start a server on loopback, in the background, and open it in a `browser`.

    Marks are saved under the name `reader`, by default the login's. `blind` hides each result
    until its photograph is marked. The other options are those of `report`.

    >>> with exudask.review("study.zarr", reader="AB") as room:
    ...     print(room.address)
    ...     room.wait()
    """
    name = " ".join((getpass.getuser() if reader is None else reader).split())
    if not (name and name.isprintable()):
        raise UsageError("--reader takes the name under which marks are saved.")
    backend = Backend(store)
    marks, named = Marks(backend), as_list(columns)

    def read() -> Room:
        study = Study(
            store, method=method, run=run, where=where, since=since, patient_column=patient_column
        )
        return Room(Contents(study, named, where, since), marks, name, blind)

    # A browser keeps unsent marks by port, so after a crash the same port finds them again.
    port = _PORTS[zlib.crc32(f"{backend.url} {name}".encode()) % len(_PORTS)]
    room = ReadingRoom(Rooms(read), port)
    if browser:
        webbrowser.open(room.ticket())
    return room
