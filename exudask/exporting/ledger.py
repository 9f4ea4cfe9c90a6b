"""A folder's record of the pictures that we wrote there, by which changed ones are told apart.

It holds only names that the folder itself shows. A line is added before its picture takes its
place, so whenever an export is killed, every picture of ours has a line.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import imagecodecs
import msgspec

from exudask.atomic_files import Content, atomic_file, remove_drafts

_FILE = ".exudask-written"
# File managers leave these in any folder that is looked at.
_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini", "._")


class Entry(msgspec.Struct, frozen=True, gc=False):
    """`name` is a path in the folder, and `basis` a hash of all that its picture was made from."""

    name: str
    photo_id: str
    basis: str
    checksum: str


def read_ledger(folder: Path) -> list[Entry] | None:
    if not (folder / _FILE).exists():
        return None
    entries, decoder = [], msgspec.json.Decoder(Entry)
    with (folder / _FILE).open("rb") as lines:
        for line in lines:
            # Without its line, a picture counts as somebody else's, and so is kept.
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                entries.append(decoder.decode(line))
    return entries


def write_ledger(folder: Path, entries: Iterable[Entry]) -> None:
    remove_drafts(folder / _FILE)
    with atomic_file(folder / _FILE) as draft, draft.open("wb") as lines:
        lines.writelines(map(_line, entries))


def add_to_ledger(folder: Path, entry: Entry) -> None:
    with (folder / _FILE).open("ab") as lines:
        lines.write(_line(entry))


def read_content(path: Path) -> Content:
    if not path.is_dir():
        return path.read_bytes()
    files = (file for file in path.rglob("*") if not file.name.startswith(_LITTER))
    return {f.relative_to(path).as_posix(): f.read_bytes() for f in files if f.is_file()}


def checksum(content: Content) -> str:
    """It guards against edits, not forgery. A cryptographic hash would slow OME-Zarr markedly."""
    if isinstance(content, bytes):
        return f"{len(content)}-{imagecodecs.deflate_crc32(content):08x}"
    return checksum(str([(name, checksum(content[name])) for name in sorted(content)]).encode())


def _line(entry: Entry) -> bytes:
    return msgspec.json.encode(entry) + b"\n"
