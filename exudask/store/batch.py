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
from zarr.codecs import Crc32cCodec

from exudask.arrays import Array
from exudask.store import sections
from exudask.store.backend import Backend, retrying

type Row = dict[str, Any]

_CHUNK_BYTES = 2**18
_CHUNKS_PER_SHARD = 128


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
    """Collects rows, each with its bytes and its lesions, for one section."""

    def __init__(self, backend: Backend, section: str, epoch: int) -> None:
        self._backend, self._section, self._path = backend, section, new_path(section, epoch)
        self._rows: list[Row] = []
        self._bytes, self._size = bytearray(), 0
        self._last_blob: tuple[bytes, Row] | None = None
        self._lesions: list[pa.Table] = []
        self._shards: _GrowingArray | None = None

    def add(self, row: Row, *, blob: bytes | None = None, lesions: pa.Table | None = None) -> None:
        row = row | {"batch": self._path, "offset": None, "length": None, "slot": None}
        if blob is not None:
            row |= self._add_blob(blob)
        if lesions is not None and lesions.num_rows:
            self._lesions.append(lesions)
        self._rows.append(row)

    def _add_blob(self, blob: bytes) -> Row:
        # The pages of one file follow each other, and share its bytes.
        if self._last_blob is None or self._last_blob[0] != blob:
            place = {"offset": self._size, "length": len(blob), "crc32": zlib.crc32(blob)}
            self._last_blob = (blob, place)
            self._size += len(blob)
            rest = memoryview(blob)  # A shard at a time, so that a huge file is never copied whole.
            while len(rest) >= (room := _CHUNK_BYTES * _CHUNKS_PER_SHARD - len(self._bytes)):
                self._bytes += rest[:room]
                rest = rest[room:]
                self._write_shard()
            self._bytes += rest
        return self._last_blob[1]

    def _write_shard(self) -> None:
        if self._shards is None:
            path = f"{self._path}/bytes"
            self._shards = _GrowingArray(self._backend, path, _CHUNK_BYTES, _CHUNKS_PER_SHARD)
        shard, self._bytes = self._bytes, bytearray()
        _release_memory()
        self._shards.append(shard)

    def finish(self) -> list[Written]:
        """Write what is left. Gives the batch, or nothing if it has no rows."""
        if not self._rows:
            return []
        if self._size:
            _release_memory()
        if self._bytes and self._shards:
            self._write_shard()
        elif self._bytes:
            _write_bytes(self._backend, f"{self._path}/bytes", self._bytes)
        if self._lesions:
            _write_parquet(self._backend, f"{self._path}/lesions", pa.concat_tables(self._lesions))
        table = pa.Table.from_pylist(self._rows, sections.schema(self._section))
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


def write_table(backend: Backend, section: str, epoch: int, rows: pa.Table) -> list[Written]:
    """As `write_rows`, for rows that are a table in the section's schema already."""
    if not rows.num_rows:
        return []
    path = new_path(section, epoch)
    table = rows.drop_columns("batch").append_column("batch", pa.repeat(path, rows.num_rows))
    seal(backend, path, table)
    return [Written(path, table)]


def seal(backend: Backend, path: str, table: pa.Table) -> None:
    _write_parquet(backend, f"{path}/table", table)
    backend.put_group(path)
    backend.make_durable(path)


def _write_parquet(backend: Backend, path: str, table: pa.Table) -> None:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", use_dictionary=False, write_statistics=False)
    # A table is only ever read whole, so small chunks would only slow that.
    _write_bytes(backend, path, sink.getvalue(), _CHUNK_BYTES * _CHUNKS_PER_SHARD)


def _write_bytes(backend: Backend, path: str, data: Any, most: int = _CHUNK_BYTES) -> None:
    # Chunks are padded to one size, so that size is chosen to divide the data almost evenly.
    chunks = -(-len(data) // most)
    _GrowingArray(backend, path, -(-len(data) // chunks), chunks).append(data)


class _GrowingArray:
    """Bytes, written a shard at a time, so that memory does not grow with a batch."""

    def __init__(self, backend: Backend, path: str, chunk: int, chunks_per_shard: int) -> None:
        self._store, self._chunk = backend.arrays(path), (chunk,)
        self._shard = (chunk * chunks_per_shard,) if chunks_per_shard > 1 else None
        self._array: Any = None
        self._length = 0

    def append(self, data: Any) -> None:
        self._length += len(data)
        retrying(partial(self._write, np.frombuffer(data, np.uint8)))

    def _write(self, values: Array) -> None:
        if self._array is None:
            self._array = zarr.create_array(
                self._store,
                shape=(self._length,),
                dtype=values.dtype,
                chunks=self._chunk,
                shards=self._shard,
                compressors=[Crc32cCodec()],
                dimension_names=["byte"],
                overwrite=True,
                # Zarr's check for empty chunks costs more than it could save.
                config={"write_empty_chunks": True},
            )
        else:
            self._array.resize((self._length,))
        self._array[self._length - len(values) :] = values
