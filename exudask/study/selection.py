"""Choosing rows of the results table, by `--where` and `--since`."""

import csv
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches

import numpy as np
import pandas as pd

from exudask.arrays import Array
from exudask.errors import UsageError
from exudask.inputs.tables import column_key
from exudask.inputs.visit_columns import read_eye
from exudask.study.ranges import in_range

#: By column: a value, or a list of values. Text may also spell a list, `a,b`, or a range, `a..b`.
type Where = Mapping[str, object]

_BOOLEANS = {"true": "True", "yes": "True", "false": "False", "no": "False"}
# These mean something even on a night when no photograph has them.
_VOCABULARIES = {
    "status": ("ok", "ungradable", "failed", "pending"),
    "label": ("yes", "no", "ungradable", ""),
    "dme_grade": ("0", "1", "2", ""),
    **dict.fromkeys(("eye", "laterality_seen"), ("L", "R", "")),
    **dict.fromkeys(("exudates_found", "referral_suggested", "superseded"), ("yes", "no", "")),
}
_MOST_COMPARED = 2000
_OPERATOR = re.compile(r"[!<>~^¬≠≤≥]|^\s*-|-\s*$")


def rows_where(table: pd.DataFrame, where: Where) -> pd.DataFrame:
    """The rows with exactly these values. Commas and dots are only text, as removing rows needs."""
    return _narrowed(table, where, literal=True)


def rows_matching(table: pd.DataFrame, where: Where) -> pd.DataFrame:
    """The same, but text that no row has may spell a list or a range."""
    return _narrowed(table, where, literal=False)


def rows_since(table: pd.DataFrame, since: object, ingested_at: pd.Series) -> pd.DataFrame:
    """The rows that were screened, or failed, since that time, and those still to be screened."""
    failed_at = ingested_at.reindex(table.index).where(table["status"] == "failed")
    moment = table["screened_at"].fillna(failed_at)
    return table[moment.isna() | (moment >= _moment(since))]


def find_column(table: pd.DataFrame, name: str) -> str | None:
    """As in the tables that users give, `nhs_number` names the column `NHS number`."""
    if (exact := name.strip().lower()) in table.columns:
        return exact
    if _OPERATOR.search(name):  # Or else `clinic!=north` would choose just the rows it bars.
        return None
    alike = [str(column) for column in table.columns if column_key(column) == column_key(name)]
    return alike[0] if len(alike) == 1 else None


def column_named(table: pd.DataFrame, name: str) -> str:
    if (column := find_column(table, name)) is not None:
        return column
    if _OPERATOR.search(name):
        raise UsageError(
            f"There is no column {name!r}, and no comparison but =: name the values that you want, "
            "as in clinic=north,south or age=60..79."
        )
    raise UsageError(f"There is no column {name!r}; there are: {', '.join(table.columns)}.")


def patient_column(table: pd.DataFrame, chosen: str | None) -> str:
    return "patient" if chosen is None else column_named(table, chosen)


def as_text(column: pd.Series) -> pd.Series:
    """A column's values as options and calibrations spell them."""
    return column.astype("string").fillna("")


def values_of(wanted: object) -> list[str]:
    """One condition's values, as text."""
    is_list = isinstance(wanted, Iterable) and not isinstance(wanted, str)
    return [str(each) for each in wanted] if is_list else [str(wanted)]  # type: ignore[attr-defined]


def _narrowed(table: pd.DataFrame, where: Where, *, literal: bool) -> pd.DataFrame:
    keep = np.ones(len(table), bool)
    for name, wanted in where.items():
        column = _Column(table[column_named(table, name)])
        if not (values := values_of(wanted)):
            raise UsageError(f"The list of values for {name} is empty.")
        spelt = isinstance(wanted, str) and not literal
        if spelt and "," in values[0] and not column.equal_to(values[0]).any():
            values = [
                each.strip()
                for each in next(
                    csv.reader([" ".join(values[0].splitlines())], skipinitialspace=True)
                )
            ]
        keep &= np.logical_or.reduce([column.matching(each, ranges=spelt) for each in values])[
            column.codes
        ]
    return table if keep.all() else table[keep]


class _Column:
    """Conditions are tried on a column's distinct values, which `codes` lead back from."""

    def __init__(self, column: pd.Series) -> None:
        self.codes, distinct = pd.factorize(column, use_na_sentinel=False)
        self._name, self._values = str(column.name), pd.Series(distinct, name=column.name)
        self._texts = as_text(self._values)

    def equal_to(self, value: str) -> Array:
        if pd.api.types.is_bool_dtype(self._values):
            value = _BOOLEANS.get(value.lower(), value)
        if self._name == "eye" and (side := read_eye(value)):
            return np.array([read_eye(each) == side for each in self._texts], bool)
        return np.asarray(self._texts == value, bool)

    def matching(self, value: str, *, ranges: bool) -> Array:
        if (found := self.equal_to(value)).any() or self._is_in_vocabulary(value):
            return found
        if ranges and (within := in_range(self._values, value)) is not None:
            return within
        nearest = ", ".join(map(repr, _VOCABULARIES.get(self._name) or self._nearest(value)))
        hint = f"; the nearest values are {nearest}" if nearest else ""
        raise UsageError(f"No photograph has {self._name} = {value!r}{hint}.")

    def _is_in_vocabulary(self, value: str) -> bool:
        if pd.api.types.is_bool_dtype(self._values) and value.lower() in _BOOLEANS:
            return True
        return value in _VOCABULARIES.get(self._name, ())

    def _nearest(self, value: str) -> list[str]:
        texts = self._texts[self._texts != ""]
        texts = texts.set_axis(texts.str.lower()).sort_index()
        # Of very many, only its neighbours in the alphabet.
        start = max(0, texts.index.searchsorted(value.lower()) - _MOST_COMPARED // 2)
        near = texts.iloc[start : start + _MOST_COMPARED]
        return list(near.loc[get_close_matches(value.lower(), set(near.index), 5, cutoff=0)])


def _moment(since: object) -> pd.Timestamp:
    try:
        moment = pd.to_datetime(str(since), format="ISO8601")
        return pd.Timestamp(moment.to_pydatetime().astimezone())
    except ValueError:
        raise UsageError(f"--since takes a date such as 2027-01-31, not {since!r}.") from None
