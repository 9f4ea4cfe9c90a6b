"""One array of a batch, as a zarr store.

Zarr's own `LocalStore` neither syncs its files nor lets their mode be chosen. Its `FsspecStore`
expands glob characters when it deletes, reads a missing bucket as an array of zeros, and fetches a
shard one chunk at a time.
"""

import asyncio
from collections.abc import AsyncIterator, Iterable
from functools import lru_cache

from zarr.abc.store import ByteRequest, RangeByteRequest, Store, SuffixByteRequest
from zarr.core.buffer import Buffer, BufferPrototype

from exudask.store.bucket import Bucket
from exudask.store.disk import Disk

_BLOCK = 2**21


class ArrayStore(Store):
    """Relies on a batch's place being new, and on its files never changing once they are read."""

    supports_writes = supports_deletes = True
    supports_listing = False

    def __init__(self, files: Disk | Bucket, root: str, *, read_only: bool = False) -> None:
        super().__init__(read_only=read_only)
        self._files, self._root = files, root
        self._indexes: dict[tuple[str, int], bytes] = {}

    def with_read_only(self, read_only: bool = False) -> ArrayStore:
        return ArrayStore(self._files, self._root, read_only=read_only)

    def __eq__(self, other: object) -> bool:
        return other is self

    __hash__ = object.__hash__

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        try:
            data = await asyncio.to_thread(self._read, f"{self._root}/{key}", byte_range)
        except FileNotFoundError, NotADirectoryError, IsADirectoryError:
            return None
        return prototype.buffer.from_bytes(data)

    def _read(self, path: str, part: ByteRequest | None) -> bytes:
        if isinstance(part, SuffixByteRequest):
            if (path, part.suffix) not in self._indexes:
                size = self._files.size(path)  # Azure cannot count a range from an object's end.
                start = max(0, size - part.suffix)
                self._indexes[path, part.suffix] = self._files.read(path, start, size)
            return self._indexes[path, part.suffix]
        if not isinstance(part, RangeByteRequest):
            return self._files.read(path, part.offset if part else 0)
        if isinstance(self._files, Disk):
            return self._files.read(path, part.start, part.end)
        return b"".join(
            _block(self, path, start)[max(0, part.start - start) : part.end - start]
            for start in range(part.start - part.start % _BLOCK, part.end, _BLOCK)
        )

    async def get_partial_values(
        self, prototype: BufferPrototype, key_ranges: Iterable[tuple[str, ByteRequest | None]]
    ) -> list[Buffer | None]:
        return [await self.get(key, prototype, part) for key, part in key_ranges]

    async def exists(self, key: str) -> bool:
        try:
            await asyncio.to_thread(self._files.size, f"{self._root}/{key}")
        except FileNotFoundError:
            return False
        return True

    async def set(self, key: str, value: Buffer) -> None:
        self._check_writable()
        await asyncio.to_thread(self._files.write, f"{self._root}/{key}", value.as_buffer_like())

    async def delete(self, key: str) -> None:
        """Zarr deletes only to clear a place, and this one is new."""

    async def delete_dir(self, prefix: str) -> None:
        """As `delete`."""

    def list_prefix(self, prefix: str = "") -> AsyncIterator[str]:
        raise NotImplementedError("An array's keys follow from its metadata.")

    list = list_dir = list_prefix


@lru_cache(maxsize=16)
def _block(array: ArrayStore, path: str, start: int) -> bytes:
    """Kept for one opening of an array, so that a later check reads the object anew."""
    return array._files.read(path, start, start + _BLOCK)
