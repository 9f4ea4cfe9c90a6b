"""Writing tables as CSV or Parquet."""

import csv
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from exudask.atomic_files import atomic_file, remove_drafts
from exudask.errors import UsageError
from exudask.exporting.outputs import local_path

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+\-]?\d+([.,]\d+)?$"


class TableFile:
    """One or more parts with the same columns, on their way to a file. Making one only looks."""

    def __init__(self, path: str | Path, parts: Iterable[pd.DataFrame]) -> None:
        self._file = file = local_path(path)
        if file.suffix.lower() not in (".csv", ".parquet"):
            raise UsageError(f"A table is written as .csv or .parquet, and {path} is neither.")
        if file.is_dir():
            raise UsageError(f"{path} is a folder: give the table another name.")
        self._as_text = file.suffix.lower() == ".csv"
        tables = (pa.Table.from_pandas(part, preserve_index=False) for part in parts)
        self._rest = map(_for_spreadsheets, tables) if self._as_text else tables
        self._first = next(self._rest)
        loss = file.exists() and file.stat().st_size and self._loss()
        self.in_the_way = [f"{path}, which {loss}"] if loss else []

    def write(self) -> None:
        remove_drafts(self._file)
        start = pyarrow.csv.CSVWriter if self._as_text else pq.ParquetWriter
        schema = self._first.schema
        with atomic_file(self._file) as draft, start(draft, schema) as writer:
            for table in chain([self._first], self._rest):
                writer.write_table(table.cast(schema))

    def _loss(self) -> str:
        """Its first columns tell our table from a user's own that has only columns like ours."""
        old, new = self._old_columns(), self._first.column_names
        if not set(old).issuperset(new[:3]):
            return "is no earlier export of this table"
        lacking = ", ".join(map(repr, Counter(old) - Counter(new)))
        return lacking and f"has columns that the new table lacks: {lacking}"

    def _old_columns(self) -> list[str]:
        try:
            if not self._as_text:
                return list(pq.read_schema(self._file).names)
            with self._file.open(encoding="utf-8-sig", errors="replace", newline="") as text:
                return next(csv.reader(text), [])
        except ValueError, OSError, csv.Error:
            return []


def _for_spreadsheets(table: pa.Table) -> pa.Table:
    columns = []
    for column in table.columns:
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            column = _inert(column.cast(pa.string()))
        elif pa.types.is_timestamp(column.type):
            form = "%Y-%m-%dT%H:%M:%S" + ("Z" if column.type.tz else "")  # A clinic's has no zone.
            column = pc.strftime(column.cast(pa.timestamp("s"), safe=False), form)
        columns.append(column)
    return pa.table(columns, _inert(pa.array(table.column_names)).to_pylist())


def _inert(text: pa.Array) -> pa.Array:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    live = pc.and_not(
        pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _NUMBER)
    )
    guarded = pc.if_else(live, pc.binary_join_element_wise("'", text, ""), text)
    return pc.if_else(pc.equal(text, ""), None, guarded)
