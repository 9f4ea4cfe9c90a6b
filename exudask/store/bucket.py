"""A store's files on an object store, with the methods of a `Disk`."""

import contextlib
import hashlib
from base64 import b64encode
from collections.abc import Buffer
from concurrent.futures import ThreadPoolExecutor

from exudask.inputs.locations import locate

#: How many requests are made at once.
REQUESTS = 8


class Bucket:
    def __init__(self, url: str) -> None:
        self._system, self._root = locate(url)
        self._is_s3 = url.lower().startswith("s3")

    def _key(self, path: str) -> str:
        return f"{self._root}/{path}".rstrip("/")

    def read(self, path: str, start: int = 0, end: int | None = None) -> bytes:
        part = {"start": start, "end": end} if start or end else {}
        return bytes(self._system.cat_file(self._key(path), **part))

    def size(self, path: str) -> int:
        return int(self._system.size(self._key(path)))

    def modified(self, path: str) -> float:
        return float(self._system.modified(self._key(path)).timestamp())

    def names(self, folder: str) -> list[str]:
        entries = self._system.ls(self._key(folder), detail=False)
        if entries == [self._root]:
            raise NotADirectoryError(self._root)
        # A folder made in a bucket's console lists itself.
        others = {entry.rstrip("/") for entry in entries} - {self._key(folder)}
        return [entry.rpartition("/")[2] for entry in others]

    def write(self, path: str, data: Buffer, *, replace: bool = True) -> None:
        if not (replace or getattr(self._system, "has_own_create", False)):
            raise NotImplementedError
        mode = "overwrite" if replace else "create"
        content, checksum = bytes(data), {}
        # Without it, some servers keep an empty object when a writer dies after the headers.
        if self._is_s3 and path.endswith("zarr.json"):
            digest = hashlib.md5(content, usedforsecurity=False).digest()
            checksum["ContentMD5"] = b64encode(digest).decode()
        self._system.pipe_file(self._key(path), content, mode=mode, **checksum)

    def remove(self, path: str) -> None:
        self._remove_key(self._key(path))

    def remove_folder(self, path: str) -> None:
        # An object store's `rm` expands glob characters, and keeps quiet about refusals.
        with ThreadPoolExecutor(REQUESTS) as threads:
            list(threads.map(self._remove_key, self._system.find(self._key(path))))

    def _remove_key(self, key: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            self._system.rm_file(key)
