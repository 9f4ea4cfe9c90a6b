"""A batch's arrays: zarr arrays of bytes, with a CRC-32C on every chunk.

Zarr would take milliseconds for each small array and each blob, and hold three copies of a shard.
"""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import google_crc32c
import numpy as np

from exudask.arrays import Array
from exudask.store.backend import Backend
from exudask.store.ranges import Ranges

_CHUNK_BYTES = 2**18
_CHUNKS_PER_SHARD = 128
_CHECKSUM_BYTES, _INDEX_ENTRY_BYTES = 4, 16
_ABSENT = 2**64 - 1  # In a shard's index.
_SOUND = 0x48674BC7  # The CRC-32C of any bytes that end with their own.


def open_array(backend: Backend, path: str) -> Any:
    """Something to index. What is not laid out as these arrays are is left to zarr."""
    files = backend.ranges(path)
    metadata = json.loads(files.whole("zarr.json"))
    match metadata:
        case {"shape": [size], "chunk_grid": {"configuration": {"chunk_shape": [outer]}}}:
            match metadata["codecs"]:
                case [{"configuration": {"chunk_shape": [inner]}}] if inner:
                    layout = size, inner, outer // inner
                case _:
                    layout = size, outer, 0
            if outer and metadata == _metadata(*layout):
                return _Bytes(files, *layout)
    from exudask.store.array_store import opened  # Slow to import, and seldom needed.

    return opened(files, metadata)


@dataclass(frozen=True)
class _Bytes:
    files: Ranges
    size: int
    chunk: int
    slots: int

    def __getitem__(self, where: slice) -> Array:
        start, stop, _ = where.indices(self.size)
        parts = [
            self._chunk(first // self.chunk)[max(0, start - first) : stop - first]
            for first in range(start - start % self.chunk, stop, self.chunk)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, np.uint8), *parts])

    def _chunk(self, number: int) -> Array:
        if not self.slots:
            return _checked(self.files.whole(f"c/{number}"), self.chunk)
        shard, size = f"c/{number // self.slots}", self.slots * _INDEX_ENTRY_BYTES
        index = _checked(self.files.tail(shard, size + _CHECKSUM_BYTES), size).view("<u8")
        offset, length = index.reshape(-1, 2)[number % self.slots].tolist()
        if offset == _ABSENT:
            raise ValueError("The shard lacks this chunk.")
        return _checked(self.files.part(shard, offset, offset + length), self.chunk)


def _checked(data: bytes, size: int) -> Array:
    if len(data) != size + _CHECKSUM_BYTES or google_crc32c.value(data) != _SOUND:
        raise ValueError("These are not the bytes that were written.")
    return np.frombuffer(data, np.uint8, size)


def write_whole(backend: Backend, path: str, data: Any) -> None:
    """For what is only ever read whole, which small chunks would slow."""
    values = np.frombuffer(data, np.uint8)
    chunk = _even_chunk(len(values), _CHUNK_BYTES * _CHUNKS_PER_SHARD)
    for number, start in enumerate(range(0, len(values), chunk)):
        padded = values[start : start + chunk].tobytes().ljust(chunk, b"\0")
        backend.write(f"{path}/c/{number}", _checksummed(padded))
    _describe(backend, path, len(values), chunk)


class GrowingArray:
    """Bytes that are written a shard at a time, so that memory does not grow with a batch."""

    def __init__(self, backend: Backend, path: str, *, half_shards: bool = False) -> None:
        self._backend, self._path = backend, path
        self._chunk, self._slots = _CHUNK_BYTES, _CHUNKS_PER_SHARD // (2 if half_shards else 1)
        self._shards = self._filled = self.size = 0

    @cached_property
    def _buffer(self) -> Array:
        """It takes memory only as it fills."""
        slot = self._chunk + _CHECKSUM_BYTES + _INDEX_ENTRY_BYTES
        return np.empty(self._slots * slot + _CHECKSUM_BYTES, np.uint8)

    def append(self, data: bytes) -> None:
        self.size += len(data)
        rest, full = np.frombuffer(data, np.uint8), self._chunk * self._slots
        while len(part := rest[: full - self._filled]):
            self._buffer[self._filled : self._filled + len(part)] = part
            self._filled, rest = self._filled + len(part), rest[len(part) :]
            if self._filled == full:
                self._write_shard()

    def finish(self) -> None:
        """An array of no bytes is not written."""
        if self.size > self._chunk:
            if not self._shards:
                self._slots = -(-self.size // self._chunk)
                self._chunk = _even_chunk(self.size, self._chunk)
            if self._filled:
                self._write_shard()
            _describe(self._backend, self._path, self.size, self._chunk, self._slots)
        elif self.size:
            write_whole(self._backend, self._path, self._buffer[: self.size])
        vars(self).pop("_buffer", None)

    def _write_shard(self) -> None:
        """Zarr's `sharding_indexed`: the chunks, then each one's offset and length."""
        buffer, chunk, step = self._buffer, self._chunk, self._chunk + _CHECKSUM_BYTES
        count = -(-self._filled // chunk)
        buffer[self._filled : count * chunk] = 0
        index = np.full((self._slots, 2), _ABSENT, "<u8")
        for n in reversed(range(count)):  # From the back, since each one grows.
            buffer[n * step : (n + 1) * step] = _encoded(buffer[n * chunk : (n + 1) * chunk])
            index[n] = n * step, step
        end = count * step + index.nbytes + _CHECKSUM_BYTES
        buffer[count * step : end] = _encoded(index)
        self._backend.write(f"{self._path}/c/{self._shards}", buffer[:end].data)
        self._shards, self._filled = self._shards + 1, 0


def _encoded(values: Array) -> Array:
    return np.frombuffer(_checksummed(values.tobytes()), np.uint8)


def _checksummed(data: bytes) -> bytes:
    checksum: int = google_crc32c.value(data)
    return data + checksum.to_bytes(_CHECKSUM_BYTES, "little")


def _even_chunk(size: int, most: int) -> int:
    """Chunks are padded to one size, so that size is chosen to divide the data almost evenly."""
    return -(-size // -(-size // most))


def _describe(backend: Backend, path: str, size: int, chunk: int, slots: int = 0) -> None:
    backend.write(f"{path}/zarr.json", json.dumps(_metadata(size, chunk, slots)).encode())


def _metadata(size: int, chunk: int, slots: int = 0) -> dict[str, Any]:
    """With `slots`, that many chunks make a shard."""
    codecs: list[Any] = [{"name": "bytes"}, {"name": "crc32c"}]
    if slots:
        index = [{"name": "bytes", "configuration": {"endian": "little"}}, {"name": "crc32c"}]
        inner = {"chunk_shape": [chunk], "codecs": codecs, "index_codecs": index}
        codecs = [{"name": "sharding_indexed", "configuration": inner | {"index_location": "end"}}]
    return {
        "shape": [size],
        "data_type": "uint8",
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [chunk * (slots or 1)]}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
        "fill_value": 0,
        "codecs": codecs,
        "attributes": {},
        "dimension_names": ["byte"],
        "zarr_format": 3,
        "node_type": "array",
        "storage_transformers": [],
    }
