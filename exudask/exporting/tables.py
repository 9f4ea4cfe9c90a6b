"""Writing tables as CSV or Parquet."""

import csv
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from exudask.atomic_files import atomic_file
from exudask.errors import UsageError
from exudask.exporting.outputs import local_path

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+\-]?\d+([.,]\d+)?$"


def table_path(path: str | Path, first_columns: Sequence[str]) -> Path:
    """A table replaces only an earlier one of its kind, so never a user's own."""
    file = local_path(path)
    if file.suffix.lower() not in (".csv", ".parquet"):
        raise UsageError(f"A table is written as .csv or .parquet, and {path} is neither.")
    occupied = file.is_dir() or (file.exists() and file.stat().st_size > 0)
    if occupied and _columns(file)[: len(first_columns)] != list(first_columns):
        raise UsageError(
            f"{path} exists and is no earlier export of this table: choose another name."
        )
    return file


def _columns(file: Path) -> list[str]:
    try:
        if file.suffix.lower() == ".parquet":
            return list(pq.read_schema(file).names)
        with file.open(encoding="utf-8-sig") as text:
            return next(csv.reader(text), [])
    except ValueError, OSError, csv.Error:
        return []


def write_table(file: Path, parts: Iterable[pd.DataFrame]) -> None:
    """Write one or more parts with the same columns, one after the other."""
    tables = (pa.Table.from_pandas(part, preserve_index=False) for part in parts)
    as_text = file.suffix.lower() == ".csv"
    ready = map(_for_spreadsheets, tables) if as_text else tables
    first = next(ready)
    start = pyarrow.csv.CSVWriter if as_text else pq.ParquetWriter
    with atomic_file(file) as draft, start(draft, first.schema) as writer:
        for table in chain([first], ready):
            writer.write_table(table.cast(first.schema))


def _for_spreadsheets(table: pa.Table) -> pa.Table:
    columns = []
    for column in table.columns:
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            column = _inert(column.cast(pa.string()))
        elif pa.types.is_timestamp(column.type):
            column = pc.strftime(column.cast(pa.timestamp("s")), "%Y-%m-%dT%H:%M:%SZ")
        columns.append(column)
    return pa.table(columns, _inert(pa.array(table.column_names)).to_pylist())


def _inert(text: pa.Array) -> pa.Array:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    live = pc.and_not(
        pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _NUMBER)
    )
    guarded = pc.if_else(live, pc.binary_join_element_wise("'", text, ""), text)
    return pc.if_else(pc.equal(text, ""), None, guarded)
