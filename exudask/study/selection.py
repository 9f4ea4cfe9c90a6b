"""Choosing rows of the results table, by `--where` and `--since`."""

from collections.abc import Mapping

import pandas as pd

from exudask.errors import UsageError
from exudask.inputs.visit_columns import read_eye


def rows_where(table: pd.DataFrame, where: Mapping[str, str]) -> pd.DataFrame:
    for name, value in where.items():
        table = table[_equals(table[column_named(table, name)], str(value))]
    return table


def rows_since(table: pd.DataFrame, since: object, ingested_at: pd.Series) -> pd.DataFrame:
    """The rows that were screened, or failed, since that time, and those still to be screened."""
    failed_at = ingested_at.reindex(table.index).where(table["status"] == "failed")
    moment = table["screened_at"].fillna(failed_at)
    return table[moment.isna() | (moment >= _moment(since))]


def column_named(table: pd.DataFrame, name: str) -> str:
    if (column := name.strip().lower()) not in table.columns:
        raise UsageError(f"There is no column {name!r}; there are: {', '.join(table.columns)}.")
    return column


def patient_column(table: pd.DataFrame, chosen: str | None) -> str:
    return "patient" if chosen is None else column_named(table, chosen)


def as_text(column: pd.Series) -> pd.Series:
    """A column's values as options and calibrations spell them."""
    return column.astype("string").fillna("")


def _equals(column: pd.Series, value: str) -> pd.Series:
    if pd.api.types.is_bool_dtype(column):
        value = {"true": "True", "yes": "True", "false": "False", "no": "False"}.get(
            value.lower(), value
        )
    if column.name == "eye" and (side := read_eye(value)):
        return column.isin([each for each in column.unique() if read_eye(each) == side])
    return as_text(column) == value


def _moment(since: object) -> pd.Timestamp:
    try:
        moment = pd.to_datetime(str(since), format="ISO8601")
        return pd.Timestamp(moment.to_pydatetime().astimezone())
    except ValueError:
        raise UsageError(f"--since takes a date such as 2027-01-31, not {since!r}.") from None
