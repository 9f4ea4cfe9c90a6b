"""What one folder holds, on a disk, a web server or an object store."""

import os
import re
from collections.abc import Iterator
from urllib.parse import unquote

from exudask.inputs.locations import Facts, has_keys, is_url, is_web, join, locate, remote_facts

#: Whatever the listing itself tells of a file.
type Entry = Facts | os.DirEntry[str] | None

_FOLDER = Facts("folder", 0, "", 0.0)


def list_folder(folder: str) -> dict[str, Entry]:
    """A folder's entries by name.

    On an object store a folder may have a file's name, or none, so there its name ends in "/".
    """
    if not is_url(folder):
        with os.scandir(folder) as entries:
            return {entry.name: entry for entry in entries}
    if has_keys(folder):
        return _list_keys(join(folder, ""))
    system, path = locate(join(folder, ""))
    listed: dict[str, Entry] = {}
    for details in system.ls(path, detail=True):
        name = details["name"].strip("/").removeprefix(path.strip("/")).strip("/")
        if not is_web(folder):
            listed[name] = remote_facts(details)
        elif not re.search("[/?#]", name):  # An index page also links to itself, sorted otherwise.
            listed[unquote(name)] = None
    return {name: facts for name, facts in listed.items() if name not in ("", ".", "..")}


def _list_keys(folder: str) -> dict[str, Entry]:
    listed: dict[str, Entry] = {}
    for key, facts in _keys_below(folder):
        name, slash, _ = key.partition("/")
        if slash or facts.kind == "folder":
            listed[f"{name}/"] = _FOLDER
        elif name:
            listed[name] = facts
    return listed


def _keys_below(folder: str) -> Iterator[tuple[str, Facts]]:
    scheme, _, rest = folder.partition("://")
    plain, doubled, odd = rest.partition("//")
    system, path = locate(f"{scheme}://{plain}")
    # fsspec drops a folder's last slashes, but passes a prefix on as it is.
    prefix = f"/{odd}" if doubled else ""
    if doubled:
        listing = system.find(path, prefix=prefix, detail=True).values()
    else:
        listing = system.ls(path, detail=True)
    start = f"{path.strip('/')}/{prefix}"
    for details in listing:
        if (key := details["name"].lstrip("/")).startswith(start):
            yield key.removeprefix(start), remote_facts(details)
