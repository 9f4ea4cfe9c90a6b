"""A store's files on a disk: written whole, synced, and closed to other users.

What is written takes its access from the store's root. So a new store is its owner's alone, and one
that has been opened to a group stays open to it.
"""

import contextlib
import errno
import os
import shutil
import stat
import uuid
from collections.abc import Buffer
from functools import partial
from pathlib import Path

from exudask.atomic_files import close_to_others

_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.ENOSYS)


class Disk:
    """Paths are relative to `root`, with `/`."""

    def __init__(self, root: str) -> None:
        self._root = Path(root)

    def read(self, path: str, start: int = 0, end: int | None = None) -> bytes:
        with (self._root / path).open("rb") as file:
            file.seek(start)
            return file.read(-1 if end is None else end - start)

    def size(self, path: str) -> int:
        return (self._root / path).stat().st_size

    def modified(self, path: str) -> float:
        return (self._root / path).stat().st_mtime

    def names(self, folder: str) -> list[str]:
        return [entry.name for entry in (self._root / folder).iterdir()]

    def write(self, path: str, data: Buffer, *, replace: bool = True) -> None:
        target = self._root / path
        folder_mode = _mode(self._root, 0o700) & 0o770 | 0o700
        self._make_folder(target.parent, folder_mode)
        mode = folder_mode & _mode(self._root / "zarr.json") & _mode(target) & 0o660 | 0o600
        draft = target.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            with open(draft, "wb", opener=partial(os.open, mode=mode)) as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            (os.replace if replace else _link)(draft, target)
        finally:
            draft.unlink(missing_ok=True)
        _sync(target.parent)

    def _make_folder(self, folder: Path, mode: int) -> None:
        if folder.is_dir():
            return
        if folder == self._root:
            folder.parent.mkdir(parents=True, exist_ok=True)
        else:
            self._make_folder(folder.parent, mode)
        folder.mkdir(mode, exist_ok=True)
        if folder != self._root:
            _sync(folder.parent)

    def sync_parents(self, path: str) -> None:
        """Another process may have made a folder above `path`, and not yet synced it."""
        for parent in Path(path).parents:
            _sync(self._root / parent)

    def remove(self, path: str) -> None:
        (self._root / path).unlink()
        _sync((self._root / path).parent)

    def remove_folder(self, path: str) -> None:
        shutil.rmtree(self._root / path)

    def restrict(self) -> None:
        """Close the root to others, and what is in it as far as the root is closed."""
        if not self._root.exists():
            return
        close_to_others(self._root)
        closed = 0o077 & ~_mode(self._root) | 0o007
        for folder, folders, files in self._root.walk():
            folders[:] = [name for name in folders if not name.startswith(".")]  # Not ours.
            for entry in (folder / name for name in folders + files if not name.startswith(".")):
                with contextlib.suppress(PermissionError):  # Another member of the group owns it.
                    if (mode := _mode(entry, 0)) & closed and not entry.is_symlink():
                        entry.chmod(mode & ~closed)


def _mode(path: Path, otherwise: int = 0o777) -> int:
    try:
        return stat.S_IMODE(path.stat().st_mode)
    except FileNotFoundError:
        return otherwise


def _link(draft: Path, target: Path) -> None:
    try:
        os.link(draft, target)
    except OSError as error:
        if error.errno in _NO_HARD_LINKS:
            raise NotImplementedError from error
        raise


def _sync(folder: Path) -> None:
    if os.name != "nt":  # Windows cannot open a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
