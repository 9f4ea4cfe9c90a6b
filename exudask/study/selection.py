"""Choosing rows of the results table, by `--where` and `--since`."""

from collections.abc import Mapping

import pandas as pd

from exudask.errors import UsageError

_PATIENT_COLUMNS = ("patient", "patient_id", "patient id", "patientid", "subject", "subject_id")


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


def patient_column(table: pd.DataFrame, chosen: str | None) -> str | None:
    if chosen is not None:
        return column_named(table, chosen)
    return next((name for name in _PATIENT_COLUMNS if name in table.columns), None)


def _equals(column: pd.Series, value: str) -> pd.Series:
    if pd.api.types.is_bool_dtype(column):
        value = {"true": "True", "yes": "True", "false": "False", "no": "False"}.get(
            value.lower(), value
        )
    return column.astype("string").fillna("") == value


def _moment(since: object) -> pd.Timestamp:
    try:
        moment = pd.to_datetime(str(since), format="ISO8601")
    except ValueError:
        raise UsageError(f"--since takes a date such as 2027-01-31, not {since!r}.") from None
    return pd.Timestamp(moment.to_pydatetime().astimezone())
