"""A batch's arrays: zarr arrays of bytes, with a CRC-32C on every chunk.

They are written here, and those of one chunk are read here too. Zarr takes milliseconds for each
small array, and holds three copies of a shard.
"""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import google_crc32c
import numpy as np

from exudask.arrays import Array
from exudask.store.backend import Backend

_CHUNK_BYTES = 2**18
_CHUNKS_PER_SHARD = 128
_CHECKSUM_BYTES, _INDEX_ENTRY_BYTES = 4, 16
_SOUND = 0x48674BC7  # The CRC-32C of any bytes that end with their own.


def open_array(backend: Backend, path: str) -> Any:
    """Something to index, for an array of either format."""
    metadata = json.loads(backend.read(f"{path}/zarr.json"))
    match metadata["shape"]:
        case [int(size)] if metadata == _metadata(size, size):
            return _OneChunk(backend, path, size)
    return backend.zarr_array(path, metadata)


@dataclass(frozen=True)
class _OneChunk:
    backend: Backend
    path: str
    size: int

    def __getitem__(self, where: slice) -> Array:
        chunk = self.backend.read(f"{self.path}/c/0")
        if len(chunk) != self.size + _CHECKSUM_BYTES or google_crc32c.value(chunk) != _SOUND:
            raise ValueError("The chunk is not the one that was written.")
        return np.frombuffer(chunk, np.uint8, self.size)[where]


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
        index = np.full((self._slots, 2), 2**64 - 1, "<u8")  # That marks an absent chunk.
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
