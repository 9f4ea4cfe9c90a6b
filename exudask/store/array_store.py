"""Reading one array of a batch with zarr, such as the maps of format 1.

Its own `FsspecStore` reads a missing bucket as an array of zeros, and fetches a shard one chunk at
a time.
"""

import asyncio
from collections.abc import Iterable
from typing import Any

import zarr
from zarr.abc.store import ByteRequest, RangeByteRequest, Store, SuffixByteRequest
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import StorePath

from exudask.store.ranges import Ranges


def opened(files: Ranges, metadata: dict[str, Any]) -> zarr.Array[Any]:
    return zarr.Array.from_dict(StorePath(ArrayStore(files)), metadata)


class ArrayStore(Store):
    supports_writes = supports_deletes = supports_listing = False

    def __init__(self, files: Ranges) -> None:
        super().__init__(read_only=True)
        self._files = files

    def __eq__(self, other: object) -> bool:
        return other is self

    __hash__ = object.__hash__

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        try:
            data = await asyncio.to_thread(self._read, key, byte_range)
        except FileNotFoundError, NotADirectoryError, IsADirectoryError:
            return None
        return prototype.buffer.from_bytes(data)

    def _read(self, key: str, part: ByteRequest | None) -> bytes:
        if isinstance(part, SuffixByteRequest):
            return self._files.tail(key, part.suffix)
        if isinstance(part, RangeByteRequest):
            return self._files.part(key, part.start, part.end)
        return self._files.whole(key)[part.offset if part else 0 :]

    async def get_partial_values(
        self, prototype: BufferPrototype, key_ranges: Iterable[tuple[str, ByteRequest | None]]
    ) -> list[Buffer | None]:
        return [await self.get(key, prototype, part) for key, part in key_ranges]

    def _unused(self, *arguments: Any, **options: Any) -> Any:
        raise NotImplementedError("Only chunks are read, and their keys follow from the metadata.")

    exists = set = delete = list = list_dir = list_prefix = _unused
