"""The file that a table's cell names."""

import os
import posixpath
import re
from functools import cache
from unicodedata import normalize

from exudask.errors import StorageError
from exudask.inputs import locations
from exudask.inputs.folders import list_folder
from exudask.inputs.formats import without_picture_extension
from exudask.inputs.found import Found, found
from exudask.inputs.locations import Facts
from exudask.inputs.pairing import NameIndex


class Resolver:
    """Finds the file that a cell names, relative to the table's folder."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._canonical = cache(locations.canonical_folder)
        self._names_in = cache(_names_in)

    def __call__(self, cell: str) -> Found:
        cell = locations.to_address(cell) if cell.startswith("file://") else cell
        if locations.has_keys(self.root) and re.match(r"[^/:]+/(.*/)?\.?/", cell):
            key = locations.join(self.root, cell)  # "a//b" and "a/b" are two objects.
            if isinstance(facts := _examine(key), Facts):
                return found(key, cell, self.root, facts)
        address = self._address(cell)
        facts = _examine(address)
        if isinstance(facts, str) and "\\" in cell:
            cell = cell.replace("\\", "/")
            address = self._address(cell)
            facts = _examine(address)
        source = locations.to_source(locations.relative_to(self.root, cell))
        if isinstance(facts, str) and not locations.is_web(address):
            folder, name = locations.split(address)
            alike = self._names_in(folder).find(name)[1]
            if len(alike) > 1:
                facts = f"{len(alike)} files fit this name: give it in full, with its extension"
            elif alike:
                address = locations.join(folder, alike[0])
                source, facts = f"{posixpath.dirname(source)}/{alike[0]}", _examine(address)
        return found(address, source, self.root, facts)

    def likeness(self, cell: str) -> str:
        """The same for all cells that may name one file, found without asking for the file."""
        folder, name = locations.split(self._address(cell.replace("\\", "/")))
        stem = without_picture_extension(normalize("NFKC", name).casefold())
        return f"{folder}/{stem.removesuffix('.0').lstrip("'0")}"

    def _address(self, cell: str) -> str:
        if cell.startswith("file://"):
            cell = locations.to_address(cell)
        if locations.is_url(cell):
            return cell
        if locations.is_url(self.root) and not cell.startswith("/"):
            folder, path = self.root, posixpath.normpath(cell)
            while path.startswith("../"):
                folder, path = locations.split(folder)[0], path[3:]
            return locations.join(folder, path)
        path = os.path.join(self.root, os.path.expanduser(cell))  # noqa: PTH111, PTH118
        folder, name = os.path.split(path)
        return locations.join(self._canonical(folder), name)


def _examine(address: str) -> Facts | str:
    try:
        return locations.examine(address)
    except StorageError, MemoryError, ImportError:
        raise
    except Exception as error:  # Each object store has errors of its own.
        return locations.why_unreadable(error)


def _names_in(folder: str) -> NameIndex:
    try:
        names = list_folder(folder)
    except OSError:
        names = {}
    return NameIndex({name: [name] for name in names if not name.endswith("/")})
