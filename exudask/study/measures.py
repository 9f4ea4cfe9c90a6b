"""What users' own functions gave, as stored rows and as typed columns.

A measure's section is `measures/<name>.<run>.<version>`. Its run is empty if it used no results.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from exudask.errors import UsageError
from exudask.store import sections
from exudask.store.batch import Row
from exudask.store.snapshot import Snapshot
from exudask.study.photographs import aligned

# The stored map for each type of value. A column with several types has the last of them.
_MAPS = {"flags": bool, "integers": int, "reals": float, "texts": str}
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}


def measure_section(name: str, run: str | None, version: str) -> str:
    return f"{sections.MEASURES}/{name}.{run or ''}.{version}"


def measure_sections(
    store: Snapshot, run: str | None, *, of_any_run: bool = False
) -> dict[str, str]:
    """The sections that a run's table shows, each with its measure's name."""
    shown = {}
    for section in store.state.sections():
        kind, _, rest = section.partition("/")
        if kind == sections.MEASURES and (of_any_run or rest.split(".")[1] in ("", run)):
            shown[section] = rest.partition(".")[0]
    return shown


def measured_row(name: str, result: object) -> Row:
    """One value fills the column `name`, and a mapping fills `name_key` for each key."""
    row: dict[str, dict[str, object]] = {column: {} for column in _MAPS}
    for key, given in result.items() if isinstance(result, Mapping) else [("", result)]:
        column = f"{name}_{str(key).strip().lower()}" if key != "" else name
        value = (
            given.item()
            if isinstance(given, np.generic | np.ndarray) and not given.shape
            else given
        )
        if value is None:
            continue
        if not (kinds := [each for each, kind in _MAPS.items() if isinstance(value, kind)]):
            raise UsageError(
                f"{column} is a {type(given).__name__}: a measure gives a number, a truth value "
                "or text, or a dict of those."
            )
        if column == f"{name}_error":
            raise UsageError(f"{column} says why a photograph failed: use another key.")
        row[kinds[0]][column] = value
    return {"error": ""} | {column: list(values.items()) for column, values in row.items()}


def measured_columns(store: Snapshot, run: str | None, photo_ids: pa.ChunkedArray) -> pd.DataFrame:
    """A row for each id, empty where it was not measured."""
    columns = {}
    for section, name in measure_sections(store, run).items():
        rows = store.table(section)
        typed = _typed(rows) | {f"{name}_error": rows["error"], "photo_id": rows["photo_id"]}
        table = aligned(pa.table(typed), photo_ids).drop_columns("photo_id")
        for column, values in table.to_pandas(types_mapper=_NULLABLE.get).items():
            columns[column] = values
    return pd.DataFrame(columns)


def with_measures(table: pd.DataFrame, measured: pd.DataFrame) -> pd.DataFrame:
    """A measure never hides a column that the table has."""
    for name, values in measured.items():
        values = values.reindex(table.index)
        values = values.fillna("") if values.dtype == "str" else values
        table = table.assign(**{f"measured_{name}" if name in table else name: values})
    return table


def _typed(rows: pa.Table) -> dict[str, pa.ChunkedArray]:
    columns: dict[str, pa.ChunkedArray] = {}
    for stored in _MAPS:
        keys = pa.chunked_array([part.keys for part in rows[stored].chunks], pa.string())
        for key in keys.unique().to_pylist():
            values = pc.map_lookup(rows[stored], key, "first")
            narrower = columns.get(key, values).cast(values.type, safe=False)
            columns[key] = pc.coalesce(values, narrower)
    return dict(sorted(columns.items()))
