"""Writing a batch's arrays, which are all bytes, with a CRC-32C on every chunk."""

from functools import cached_property
from typing import Any

import google_crc32c
import numpy as np
import zarr
from zarr.codecs import Crc32cCodec

from exudask.arrays import Array
from exudask.store.backend import Backend, retrying

_CHUNK_BYTES = 2**18
_CHUNKS_PER_SHARD = 128
_CHECKSUM_BYTES, _INDEX_ENTRY_BYTES = 4, 16


def write_whole(backend: Backend, path: str, data: Any) -> None:
    """For what is only ever read whole, which small chunks would slow."""
    values = np.frombuffer(data, np.uint8)
    chunk = _even_chunk(len(values), _CHUNK_BYTES * _CHUNKS_PER_SHARD)
    retrying(lambda: _create(backend, path, len(values), chunk).set_basic_selection(..., values))


class GrowingArray:
    """Bytes that are written a shard at a time, so that memory does not grow with a batch.

    Each shard is encoded in place, where zarr would hold three copies of it.
    """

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
            shape = self.size, self._chunk, self._chunk * self._slots
            retrying(lambda: _create(self._backend, self._path, *shape))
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
            buffer[n * step : (n + 1) * step] = _checksummed(buffer[n * chunk : (n + 1) * chunk])
            index[n] = n * step, step
        end = count * step + index.nbytes + _CHECKSUM_BYTES
        buffer[count * step : end] = _checksummed(index)
        self._backend.put_chunk(self._path, self._shards, buffer[:end].data)
        self._shards, self._filled = self._shards + 1, 0


def _checksummed(values: Array) -> Array:
    data = values.tobytes()
    checksum = google_crc32c.value(data).to_bytes(_CHECKSUM_BYTES, "little")
    return np.frombuffer(data + checksum, np.uint8)


def _even_chunk(size: int, most: int) -> int:
    """Chunks are padded to one size, so that size is chosen to divide the data almost evenly."""
    return -(-size // -(-size // most))


def _create(backend: Backend, path: str, size: int, chunk: int, shard: int | None = None) -> Any:
    return zarr.create_array(
        backend.arrays(path),
        shape=(size,),
        dtype=np.uint8,
        chunks=(chunk,),
        shards=(shard,) if shard else None,
        compressors=[Crc32cCodec()],
        dimension_names=["byte"],
        overwrite=True,
        # Zarr's check for empty chunks costs more than it could save.
        config={"write_empty_chunks": True},
    )
