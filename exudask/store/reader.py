"""Reading a batch's arrays, and noticing when they are not what was committed."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import zarr

from exudask.arrays import Array
from exudask.errors import Damaged
from exudask.lesion_types import EXUDATES
from exudask.store import sections
from exudask.store.backend import Backend, retrying
from exudask.store.batch import Row
from exudask.store.maps import unpack_map


class BatchReader:
    """Keeps a few arrays open, since rows mostly come batch by batch."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._open: dict[str, Any] = {}

    def rows(self, batch: str, section: str, only: Sequence[str] = ()) -> pa.Table:
        """The table of a section's batch or index in today's schema, or `only` some columns."""
        wanted = sections.schema(section)
        wanted = pa.schema([wanted.field(name) for name in only]) if only else wanted
        former = [sections.FORMER_NAMES[name] for name in sections.FORMER_NAMES if name in only]
        return sections.in_schema(self.table(batch, columns=[*only, *former] or None), wanted)

    def table(self, batch: str, name: str = "table", columns: list[str] | None = None) -> pa.Table:
        """A table as it was written."""
        data = self._read(batch, name, slice(None))
        try:
            file = pq.ParquetFile(pa.BufferReader(pa.py_buffer(data)))
            return file.read(columns, use_threads=False)
        except pa.ArrowInvalid as error:
            raise _damaged(batch, name) from error

    def blob(self, row: Row) -> bytes:
        span = slice(row["offset"], row["offset"] + row["length"])
        data = self._read(row["batch"], "bytes", span).tobytes()
        if zlib.crc32(data) != row["crc32"]:
            raise _damaged(row["batch"], "bytes")
        return data

    def probability(self, row: Row, lesion_type: str = EXUDATES) -> Array:
        if row.get("slot") is None:
            return unpack_map(self.blob(row), lesion_type)
        # Format 1 has an array of maps, and zarr reads a lost chunk of it as zeros.
        levels = self._read(row["batch"], "probability", row["slot"])
        if np.count_nonzero(levels) != row["nonzero"]:
            raise _damaged(row["batch"], "probability")
        return levels

    def lesions(self, rows: list[Row]) -> pa.Table:
        """The candidate lesions, of every type, of some rows of one batch."""
        wanted = [row["photo_id"] for row in rows if sections.has_lesions(row)]
        if not wanted:
            return sections.LESIONS.empty_table()
        stored = self.table(rows[0]["batch"], "lesions").filter(pc.field("photo_id").isin(wanted))
        lesions = sections.in_schema(stored, sections.LESIONS)
        types = pc.fill_null(lesions["lesion_type"], EXUDATES)
        return lesions.drop_columns("lesion_type").append_column("lesion_type", types)

    def _read(self, batch: str, name: str, where: slice | int) -> Array:
        path = f"{batch}/{name}"

        def read() -> Array:
            array = self._open.get(path)
            if array is None:
                if len(self._open) > 64:
                    self._open.clear()
                store = self.backend.arrays(path)
                array = self._open[path] = zarr.open_array(store, mode="r", zarr_format=3)
            return np.asarray(array[where])

        try:
            return retrying(read)
        except (FileNotFoundError, ValueError, RuntimeError, KeyError, TypeError) as error:
            raise _damaged(batch, name) from error


def _damaged(batch: str, name: str) -> Damaged:
    return Damaged(
        f"The store is damaged at {batch}/{name}: run `exudask status --verify`, then screen again."
    )
