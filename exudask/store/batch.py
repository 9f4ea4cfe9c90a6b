"""Writing a batch: one attempt's data, in a group of its own that is never reused."""

import uuid
import zlib
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import zarr
from zarr.codecs import Crc32cCodec, ZstdCodec

from exudask.arrays import Array
from exudask.store import sections
from exudask.store.backend import Backend, retrying

type Row = dict[str, Any]

_CHUNK_BYTES = 2**18
_CHUNKS_PER_SHARD = 128
_MAPS_PER_SHARD = 16


@dataclass(frozen=True)
class Written:
    """A durable batch, invisible until the coordinator commits it."""

    path: str
    table: pa.Table
    size: int = 0


def now() -> datetime:
    """The time as rows state it."""
    return datetime.now(UTC).replace(microsecond=0)


def new_path(section: str, epoch: int) -> str:
    return f"{section}/{epoch}-{uuid.uuid4().hex[:12]}"


class BatchWriter:
    """Collects rows, each with its bytes or its maps, for one section."""

    def __init__(self, backend: Backend, section: str, epoch: int) -> None:
        self._backend, self._shelf, self._path = backend, section, new_path(section, epoch)
        self._rows: list[Row] = []
        self._bytes, self._size = bytearray(), 0
        self._last_blob: tuple[bytes, Row] | None = None
        self._lesions: list[pa.Table] = []
        self._maps: dict[str, Array] = {}
        self._arrays: dict[str, _GrowingArray] = {}
        self._slots = 0

    def add(
        self,
        row: Row,
        *,
        blob: bytes | None = None,
        probability: Array | None = None,
        lesions: pa.Table | None = None,
    ) -> None:
        """`probability` is (y, x) uint16. Its mask is where it reaches the row's `mask_level`."""
        row = row | {"batch": self._path, "offset": None, "length": None, "slot": None}
        if blob is not None:
            row |= self._add_blob(blob)
        if probability is not None:
            row |= self._add_maps(probability, row.get("mask_level"))
        if lesions is not None and lesions.num_rows:
            self._lesions.append(lesions)
        self._rows.append(row)

    def _add_blob(self, blob: bytes) -> Row:
        # The pages of one file follow each other, and share its bytes.
        if self._last_blob is None or self._last_blob[0] != blob:
            place = {"offset": self._size, "length": len(blob), "crc32": zlib.crc32(blob)}
            self._last_blob = (blob, place)
            self._bytes += blob
            self._size += len(blob)
            while len(self._bytes) >= (shard := _CHUNK_BYTES * _CHUNKS_PER_SHARD):
                full, self._bytes = self._bytes, self._bytes[shard:]
                _release_memory()
                array = self._array("bytes", (_CHUNK_BYTES,), _CHUNKS_PER_SHARD)
                array.append(np.frombuffer(full, np.uint8, shard))
        return self._last_blob[1]

    def _add_maps(self, probability: Array, mask_level: int | None) -> Row:
        position = self._slots % _MAPS_PER_SHARD
        if not self._maps:
            shape = (_MAPS_PER_SHARD, *probability.shape)
            self._maps = {"probability": np.empty(shape, "u2"), "mask": np.empty(shape, "u1")}
        self._maps["probability"][position] = probability
        self._maps["mask"][position] = probability >= mask_level if mask_level else 0
        self._slots += 1
        if position + 1 == _MAPS_PER_SHARD:
            self._write_maps(_MAPS_PER_SHARD)
        # Zarr reads a lost chunk as zeros. This count tells that from "no exudates".
        return {"slot": self._slots - 1, "nonzero": int(np.count_nonzero(probability))}

    def _write_maps(self, count: int) -> None:
        for name, maps in self._maps.items():
            self._array(name, (1, *maps.shape[1:]), _MAPS_PER_SHARD).append(maps[:count])

    def _array(self, name: str, chunk: tuple[int, ...], chunks_per_shard: int) -> _GrowingArray:
        if name not in self._arrays:
            path = f"{self._path}/{name}"
            self._arrays[name] = _GrowingArray(self._backend, path, chunk, chunks_per_shard)
        return self._arrays[name]

    def finish(self) -> list[Written]:
        """Write what is left. Gives the batch, or nothing if it has no rows."""
        if not self._rows:
            return []
        if unwritten := self._slots % _MAPS_PER_SHARD:
            self._write_maps(unwritten)
        if self._slots or self._size:
            _release_memory()
        if self._bytes and "bytes" in self._arrays:
            self._arrays["bytes"].append(np.frombuffer(self._bytes, np.uint8))
        elif self._bytes:
            _write_bytes(self._backend, f"{self._path}/bytes", self._bytes)
        if self._lesions:
            _write_parquet(self._backend, f"{self._path}/lesions", pa.concat_tables(self._lesions))
        table = pa.Table.from_pylist(self._rows, sections.schema(self._shelf))
        seal(self._backend, self._path, table)
        return [Written(self._path, table, self._size)]


def _release_memory() -> None:
    """Each of zarr's threads keeps what it has freed, so a long job's memory would creep up."""
    pa.system_memory_pool().release_unused()


def write_rows(backend: Backend, section: str, epoch: int, rows: list[Row]) -> list[Written]:
    """Write a batch that holds nothing but rows."""
    batch = BatchWriter(backend, section, epoch)
    for row in rows:
        batch.add(row)
    return batch.finish()


def seal(backend: Backend, path: str, table: pa.Table) -> None:
    _write_parquet(backend, f"{path}/table", table)
    backend.put_group(path)
    backend.make_durable(path)


def _write_parquet(backend: Backend, path: str, table: pa.Table) -> None:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", write_statistics=False)
    _write_bytes(backend, path, sink.getvalue())


def _write_bytes(backend: Backend, path: str, data: Any) -> None:
    # Chunks are padded to one size, so that size is chosen to divide the data almost evenly.
    chunks = -(-len(data) // _CHUNK_BYTES)
    array = _GrowingArray(backend, path, (-(-len(data) // chunks),), chunks)
    array.append(np.frombuffer(data, np.uint8))


class _GrowingArray:
    """Bytes or maps, written a shard at a time, so that memory does not grow with a batch."""

    def __init__(
        self, backend: Backend, path: str, chunk: tuple[int, ...], chunks_per_shard: int
    ) -> None:
        self._store, self._chunk = backend.arrays(path), chunk
        self._shard = (chunk[0] * chunks_per_shard, *chunk[1:]) if chunks_per_shard > 1 else None
        self._array: Any = None
        self._length = 0

    def append(self, values: Array) -> None:
        self._length += len(values)
        retrying(partial(self._write, values))

    def _write(self, values: Array) -> None:
        shape, is_map = (self._length, *values.shape[1:]), values.ndim > 1
        if self._array is None:
            self._array = zarr.create_array(
                self._store,
                shape=shape,
                dtype=values.dtype,
                chunks=self._chunk,
                shards=self._shard,
                compressors=[ZstdCodec(level=1), Crc32cCodec()] if is_map else [Crc32cCodec()],
                dimension_names=["image", "y", "x"] if is_map else ["byte"],
                overwrite=True,
                # Compressing an empty map is quicker than zarr's check for one.
                config={"write_empty_chunks": True},
            )
        else:
            self._array.resize(shape)
        self._array[self._length - len(values) :] = values
