"""Replacing a local file or folder only once its successor is complete."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

#: A file's bytes, or a folder's files by their paths in it.
type Content = bytes | dict[str, bytes]


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Give a draft to write. It takes the file's place only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: Content) -> None:
    """Zarr reads a missing chunk as zeros, so half a folder could read as "no exudates"."""
    if isinstance(content, bytes):
        with atomic_file(path) as draft:
            draft.write_bytes(content)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=path.parent) as scratch:
        draft = Path(scratch, "new")
        for name, data in content.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(data)
        if path.exists():
            path.rename(Path(scratch, "old"))
        draft.rename(path)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
