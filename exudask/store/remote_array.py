"""One array on an object store, as a zarr store that makes few requests.

Zarr's own `FsspecStore` expands glob characters when it deletes, reads a missing bucket as an
array of zeros, and fetches a shard one chunk at a time.
"""

import asyncio
from collections.abc import AsyncIterator, Iterable
from functools import lru_cache
from typing import Any

from zarr.abc.store import ByteRequest, RangeByteRequest, Store, SuffixByteRequest
from zarr.core.buffer import Buffer, BufferPrototype

_BLOCK = 2**21


class RemoteArray(Store):
    """Relies on a batch's place being new, and on its objects never changing once they are read."""

    supports_writes = supports_deletes = True
    supports_listing = False

    def __init__(self, system: Any, root: str, *, read_only: bool = False) -> None:
        super().__init__(read_only=read_only)
        self._system, self._root = system, root
        self._indexes: dict[tuple[str, int], bytes] = {}

    def with_read_only(self, read_only: bool = False) -> RemoteArray:
        return RemoteArray(self._system, self._root, read_only=read_only)

    def __eq__(self, other: object) -> bool:
        return other is self

    __hash__ = object.__hash__

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        try:
            data = await asyncio.to_thread(self._read, f"{self._root}/{key}", byte_range)
        except FileNotFoundError:
            return None
        return prototype.buffer.from_bytes(data)

    def _read(self, path: str, part: ByteRequest | None) -> Any:
        if part is None:
            return self._system.cat_file(path)
        if isinstance(part, SuffixByteRequest):
            if (path, part.suffix) not in self._indexes:
                self._indexes[path, part.suffix] = self._system.cat_file(path, start=-part.suffix)
            return self._indexes[path, part.suffix]
        if not isinstance(part, RangeByteRequest):
            return self._system.cat_file(path, start=part.offset)
        return b"".join(
            _block(self, path, start)[max(0, part.start - start) : part.end - start]
            for start in range(part.start - part.start % _BLOCK, part.end, _BLOCK)
        )

    async def get_partial_values(
        self, prototype: BufferPrototype, key_ranges: Iterable[tuple[str, ByteRequest | None]]
    ) -> list[Buffer | None]:
        return [await self.get(key, prototype, part) for key, part in key_ranges]

    async def exists(self, key: str) -> bool:
        return bool(await asyncio.to_thread(self._system.exists, f"{self._root}/{key}"))

    async def set(self, key: str, value: Buffer) -> None:
        self._check_writable()
        await asyncio.to_thread(self._system.pipe_file, f"{self._root}/{key}", value.to_bytes())

    async def delete(self, key: str) -> None:
        """Zarr deletes only to clear a place, and this one is new."""

    async def delete_dir(self, prefix: str) -> None:
        """As `delete`."""

    def list_prefix(self, prefix: str = "") -> AsyncIterator[str]:
        raise NotImplementedError("An array's keys follow from its metadata.")

    list = list_dir = list_prefix


@lru_cache(maxsize=16)
def _block(array: RemoteArray, path: str, start: int) -> bytes:
    """Kept for one opening of an array, so that a later check reads the object anew."""
    return bytes(array._system.cat_file(path, start=start, end=start + _BLOCK))
