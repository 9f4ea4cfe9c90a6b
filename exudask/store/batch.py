"""Writing a batch: one attempt's data, in a group of its own that is never reused."""

import uuid
import zlib
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from exudask.store import sections
from exudask.store.backend import Backend
from exudask.store.byte_arrays import GrowingArray, write_whole

type Row = dict[str, Any]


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
        # Maps are smaller than files, and are held beside them.
        maps = section.startswith(sections.FINDINGS)
        self._bytes = GrowingArray(backend, f"{self._path}/bytes", half_shards=maps)
        self._last_blob: tuple[bytes, Row] | None = None
        self._lesions: list[pa.Table] = []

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
            place = {"offset": self._bytes.size, "length": len(blob), "crc32": zlib.crc32(blob)}
            self._last_blob = (blob, place)
            self._bytes.append(blob)
        return self._last_blob[1]

    def finish(self) -> list[Written]:
        """Write what is left. Gives the batch, or nothing if it has no rows."""
        if not self._rows:
            return []
        self._bytes.finish()
        if self._bytes.size:  # Or what each batch's thread has freed would add up in a long job.
            pa.system_memory_pool().release_unused()
        if self._lesions:
            _write_parquet(self._backend, f"{self._path}/lesions", pa.concat_tables(self._lesions))
        table = pa.Table.from_pylist(self._rows, sections.schema(self._section))
        seal(self._backend, self._path, table)
        return [Written(self._path, table, self._bytes.size)]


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
    write_whole(backend, path, sink.getvalue())
