"""Private local files and folders, each replaced only once its successor is complete.

What is made here is its owner's alone. Only inside a folder that is open to its group and closed
to others, which somebody must have chosen, does the group get the same access.
"""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

#: A file's bytes, or a folder's files by their paths in it.
type Content = bytes | dict[str, bytes]


def private_folder(path: Path) -> Path:
    """Make a folder, and those that lead to it. One that exists is left as it is."""
    if not path.is_dir():
        path.mkdir(_mode_in(private_folder(path.parent)), exist_ok=True)
    return path


def close_to_others(folder: Path) -> None:
    """A group keeps its access only if it may write there, as in a team's folder."""
    mode = stat.S_IMODE(folder.stat().st_mode)
    if mode & 0o007 and not mode & stat.S_ISVTX:
        with suppress(PermissionError):  # Somebody else's folder. What we put in it is private.
            folder.chmod(mode & ~(0o007 if mode & stat.S_IWGRP else 0o077))


def narrow(path: Path, like: Path) -> None:
    """Take away the access that `like` does not give, if both exist."""
    # Some network drives have no modes, and refuse to set one.
    with suppress(FileNotFoundError, PermissionError):
        mode = stat.S_IMODE(path.stat().st_mode)
        if wider := mode & ~like.stat().st_mode & 0o777:
            path.chmod(mode & ~wider)


@contextmanager
def atomic_file(path: Path, drafts: Path | None = None) -> Iterator[Path]:
    """Give a draft to write, in `drafts` or else beside the file, whose place it then takes."""
    mode = _mode_in(private_folder(path.parent)) & 0o666
    draft = (drafts or path.parent) / f"{_draft_prefix(path)}{uuid.uuid4().hex}{path.suffix}"
    draft.touch(mode, exist_ok=False)
    try:
        yield draft
        narrow(draft, path)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(path: Path) -> None:
    """Those that killed writers left beside this file."""
    for draft in path.parent.glob(f"{_draft_prefix(path)}*"):
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: Content, drafts: Path | None = None) -> None:
    """Zarr reads a missing chunk as zeros, so half a folder could read as "no exudates"."""
    if isinstance(content, bytes):
        with atomic_file(path, drafts) as draft:
            draft.write_bytes(content)
        return
    mode = _mode_in(private_folder(path.parent))
    with TemporaryDirectory(prefix=".", dir=drafts or path.parent) as scratch:
        draft = Path(scratch, "new")
        leaves = [Path(leaf) for leaf in {name.rpartition("/")[0] for name in content}]
        for folder in sorted({Path()}.union(leaves, *(leaf.parents for leaf in leaves))):
            (draft / folder).mkdir(mode)
        create = partial(os.open, mode=mode & 0o666)
        for name, data in content.items():
            with open(f"{draft}/{name}", "xb", opener=create) as file:
                file.write(data)
        if path.exists():
            narrow(draft, path)
            path.rename(Path(scratch, "old"))
        draft.rename(path)


def _mode_in(folder: Path) -> int:
    mode = folder.stat().st_mode
    return 0o700 if mode & 0o007 else 0o700 | mode & 0o070


def _draft_prefix(path: Path) -> str:
    return f".{uuid.uuid5(uuid.NAMESPACE_URL, bytes(Path(path.name))).hex[:8]}-"
