"""The few things that the store asks of a disk or an object store, in terms of zarr groups."""

import contextlib
import errno
import json
import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from zarr.abc.store import Store

from exudask.errors import ExudaskError, StorageError, UsageError
from exudask.inputs.locations import is_url, to_address, to_uri
from exudask.store.array_store import ArrayStore
from exudask.store.bucket import REQUESTS, Bucket
from exudask.store.disk import Disk

type Attributes = dict[str, Any]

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
        self._files: Disk | Bucket
        if is_url(address):
            self.url = address.rstrip("/")
            self._files = Bucket(self.url)
        else:
            root = os.path.realpath(address)
            self.url, self._files = to_uri(root), Disk(root)

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (self.url,)

    def arrays(self, path: str) -> Store:
        """A zarr store rooted at `path`, which can therefore touch no metadata above it."""
        return ArrayStore(self._files, path)

    def children(self, path: str) -> list[str]:
        """The names in a group, sorted, without its own metadata."""
        try:
            names = retrying(lambda: self._files.names(path))
        except FileNotFoundError:
            return []
        except NotADirectoryError:
            raise UsageError(
                f"{self.url} is not an exudask store, so it was left as it is."
            ) from None
        return sorted(name for name in {*names} - {"zarr.json"} if not name.startswith("."))

    def attributes(self, path: str) -> Attributes | None:
        """A group's attributes: None if there is no such group, and `ValueError` if garbled."""
        try:
            document = retrying(lambda: self._files.read(_metadata(path)))
        except FileNotFoundError, NotADirectoryError:
            return None
        try:
            metadata = json.loads(document)
        except RecursionError:
            metadata = None
        match metadata:
            case {"attributes": dict(attributes)}:
                return attributes
            case {"zarr_format": 3, "node_type": str(), **others} if not others:
                return {}
        raise ValueError(f"{path} is no zarr group.")

    def exists(self, path: str) -> bool:
        """Whether a group has metadata, readable or not."""
        try:
            return self.attributes(path) is not None
        except ValueError:
            return True

    def modified(self, path: str) -> float:
        """When a group's metadata was written."""
        return retrying(lambda: self._files.modified(_metadata(path)))

    def put_group(self, path: str, attributes: Attributes | None = None) -> None:
        """Write a group durably, whole or not at all, over any that is there."""
        retrying(lambda: self._files.write(_metadata(path), _group(attributes or {})))

    def create_group(self, path: str, attributes: Attributes) -> bool:
        """Write a group durably unless it exists. Says whether the group is now ours."""
        if self._create(path, attributes):
            self.make_durable(path)
            return True
        # A try whose reply was lost may have succeeded.
        with contextlib.suppress(FileNotFoundError):
            return retrying(lambda: self._files.read(_metadata(path))) == _group(attributes)
        return False

    def require_atomic_creation(self, path: str, attributes: Attributes) -> None:
        """Create a group if it is absent, and see that it cannot be created again.

        Some servers accept a conditional write, and ignore the condition.
        """
        if self._create(path, attributes) and self._create(path, attributes):
            raise self._not_atomic()

    def _create(self, path: str, attributes: Attributes) -> bool:
        try:
            retrying(lambda: self._files.write(_metadata(path), _group(attributes), replace=False))
        except FileExistsError:
            return False
        except NotImplementedError:
            raise self._not_atomic() from None
        return True

    def _not_atomic(self) -> StorageError:
        lack = "hard links" if isinstance(self._files, Disk) else "working conditional writes"
        return StorageError(
            f"{self.url} has no {lack}, so two jobs could destroy each other's work there. "
            "Keep the store on another disk or server; it can be copied here, and read."
        )

    def make_durable(self, path: str) -> None:
        """Each file is synced as it is written. This syncs the folders above a group."""
        if isinstance(self._files, Disk):
            self._files.sync_parents(path)

    def restrict(self) -> None:
        """Take away other users' access. Who may read a bucket is the bucket's own policy."""
        if isinstance(self._files, Disk):
            self._files.restrict()

    def delete(self, path: str) -> None:
        """Delete a group and all below it, or raise."""
        with contextlib.suppress(FileNotFoundError):
            retrying(lambda: self._files.remove_folder(path))

    def delete_metadata(self, path: str) -> None:
        """Delete a group's own metadata, durably and in one step."""
        with contextlib.suppress(FileNotFoundError):
            retrying(lambda: self._files.remove(_metadata(path)))

    def delete_leaf(self, path: str) -> None:
        """Delete a group that holds nothing, which needs no listing on an object store."""
        (self.delete if isinstance(self._files, Disk) else self.delete_metadata)(path)

    def each[Item, Result](
        self, action: Callable[[Item], Result], items: Iterable[Item]
    ) -> list[Result]:
        """Act on each item, several at once where a request is mostly waiting."""
        if isinstance(self._files, Disk):
            return list(map(action, items))
        with ThreadPoolExecutor(REQUESTS) as threads:
            return list(threads.map(action, items))


def _metadata(path: str) -> str:
    return f"{path}/zarr.json".lstrip("/")


def _group(attributes: Attributes) -> bytes:
    return json.dumps({"zarr_format": 3, "node_type": "group", "attributes": attributes}).encode()


def _received(url: str) -> Backend:
    """A worker without the store's mount would write to its own disk, and be believed."""
    backend = Backend(url)
    if isinstance(backend._files, Disk) and backend.attributes("") is None:
        raise ExudaskError(
            f"A worker cannot see the store {url}: mount it on all, or keep it on an object store."
        )
    return backend
