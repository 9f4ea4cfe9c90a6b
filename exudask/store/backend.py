"""The few things that the store asks of a disk or an object store."""

import contextlib
import errno
import json
import logging
import os
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from zarr.abc.store import Store
from zarr.storage import LocalStore

from exudask.errors import ExudaskError, UsageError
from exudask.inputs.locations import is_url, locate, to_address, to_uri
from exudask.store.remote_array import RemoteArray

log = logging.getLogger(__name__)


_PAUSES = (0.2, 1.0, 4.0)
_LASTING = (FileNotFoundError, FileExistsError, PermissionError, NotADirectoryError)
_LASTING_CODES = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG, errno.EISDIR, errno.ELOOP)


def retrying[Result](action: Callable[[], Result]) -> Result:
    """Try again after a disk's error that may pass. An `ObjectStore` has done so already."""
    for pause in _PAUSES:
        try:
            return action()
        except OSError as error:
            if isinstance(error, _LASTING) or error.errno in _LASTING_CODES:
                raise
            time.sleep(pause)
    return action()


class Backend:
    """A store's location. Paths are relative to it, with `/`."""

    def __init__(self, location: str | Path) -> None:
        address = to_address(str(location))
        self._local = not is_url(address)
        self.url = to_uri(os.path.realpath(address)) if self._local else address.rstrip("/")
        self._fs, self._root = locate(self.url)
        self._fence_tested = self._local

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (self.url,)

    def _at(self, path: str) -> str:
        return f"{self._root}/{path}".rstrip("/")

    def arrays(self, path: str) -> Store:
        """A zarr store rooted at `path`, which can therefore touch no metadata above it."""
        if self._local:
            return LocalStore(self._at(path))
        return RemoteArray(self._fs, self._at(path))

    def children(self, path: str) -> list[str]:
        """The names in a group, sorted, without its own metadata."""
        try:
            entries = retrying(lambda: self._fs.ls(self._at(path), detail=False))
        except FileNotFoundError:
            return []
        if entries == [self._root]:  # It is a file.
            raise UsageError(f"{self.url} is not an exudask store, so it was left as it is.")
        # A folder made in a bucket's console lists itself.
        others = {entry.rstrip("/") for entry in entries} - {self._at(path)}
        names = {entry.rpartition("/")[2] for entry in others}
        return sorted(name for name in names - {"zarr.json"} if not name.startswith("."))

    def attributes(self, path: str) -> dict[str, Any] | None:
        """A group's attributes, or None if there is no such group."""
        try:
            document = retrying(lambda: self._fs.cat_file(f"{self._at(path)}/zarr.json"))
        except FileNotFoundError, NotADirectoryError:
            return None
        return dict(json.loads(document).get("attributes", {}))

    def put_group(self, path: str, attributes: dict[str, Any] | None = None) -> None:
        """Write a group, whole or not at all, over any that is there."""
        retrying(lambda: self._put(path, attributes or {}, overwrite=True))

    def create_group(self, path: str, attributes: dict[str, Any]) -> bool:
        """Write a group durably unless it exists. Says whether the group is now ours."""
        try:
            retrying(lambda: self._put(path, attributes, overwrite=False))
        except FileExistsError:
            # A try whose reply was lost may have succeeded.
            return bool(self.attributes(path) == json.loads(json.dumps(attributes)))
        if not self._fence_tested:
            self._test_fence(path, attributes)
        return True

    def _test_fence(self, path: str, attributes: dict[str, Any]) -> None:
        """Some servers accept a conditional write, and ignore the condition."""
        self._fence_tested = True
        with contextlib.suppress(FileExistsError):
            if self._fs.has_own_create:
                self._put(path, attributes, overwrite=False)
            log.warning("%s ignores conditional writes: never run two jobs on it.", self.url)

    def _put(self, path: str, attributes: dict[str, Any], *, overwrite: bool) -> None:
        group = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
        document, target = json.dumps(group).encode(), f"{self._at(path)}/zarr.json"
        if not self._local:
            self._fs.pipe_file(target, document, mode="overwrite" if overwrite else "create")
            return
        draft = Path(target).with_name(f".{uuid.uuid4().hex}.partial")
        draft.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(document)
            _fsync(draft)
            (os.replace if overwrite else os.link)(draft, target)
        finally:
            draft.unlink(missing_ok=True)
        self._sync_parents(draft)

    def make_durable(self, path: str) -> None:
        """Zarr renames local files into place, but leaves them in the page cache."""
        if self._local:
            folder = Path(self._at(path))
            for entry in [*folder.rglob("*"), folder]:
                _fsync(entry)
            self._sync_parents(folder)

    def _sync_parents(self, entry: Path) -> None:
        for parent in entry.parents:
            if not parent.is_relative_to(self._root):
                break
            _fsync(parent)

    def delete(self, path: str) -> None:
        """Delete a group and all below it, or raise."""
        with contextlib.suppress(FileNotFoundError):
            if self._local:
                retrying(lambda: self._fs.rm(self._at(path), recursive=True))
                return
            # An object store's `rm` expands glob characters, and keeps quiet about refusals.
            keys = self._fs.find(self._at(path))
            with ThreadPoolExecutor(8) as threads:
                list(threads.map(self._delete_object, keys))

    def _delete_object(self, key: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            self._fs.rm_file(key)


def _received(url: str) -> Backend:
    """A worker without the store's mount would write to its own disk, and be believed."""
    backend = Backend(url)
    if backend._local and backend.attributes("") is None:
        raise ExudaskError(
            f"A worker cannot see the store {url}: mount it on all, or keep it on an object store."
        )
    return backend


def _fsync(path: Path) -> None:
    if os.name == "nt" and path.is_dir():
        return  # Windows cannot open a folder.
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
