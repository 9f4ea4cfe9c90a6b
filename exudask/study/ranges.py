"""Ranges of numbers and dates in `--where`: `0.5..0.9`, `60..`, `2027-01..2027-03`, `2027-01`."""

import re
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from exudask.arrays import Array
from exudask.errors import UsageError
from exudask.inputs.visit_columns import date_column, read_dates
from exudask.lesion_types import COUNT_COLUMNS

_PERIOD = re.compile(r"\d{4}(-\d\d){0,2}([T ]\d\d(:\d\d){1,2})?")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
# The highest that a result can be. A range below it may well be empty on a quiet night.
_HIGHEST = {"dme_grade": 2.0} | dict.fromkeys(("score", "referral_score", "quality_score"), 1.0)
_HIGHEST |= dict.fromkeys(
    ("exudate_pixels", "exudate_area_da", "nearest_exudate_dd", *COUNT_COLUMNS.values()), np.inf
)


def in_range(column: pd.Series, text: str) -> Array | None:
    """Which values lie in the range, with both of its ends. None if `text` spells no range."""
    name, (first, dots, last) = str(column.name), map(str.strip, text.partition(".."))
    last = last if dots else first
    if not (ends := [end for end in (first, last) if end]):
        return None
    is_dates = column.dtype.kind == "M" or bool(date_column([name]))
    low: Any
    high: Any
    if dots and not is_dates and all(map(_NUMBER.fullmatch, ends)):
        values = pd.to_numeric(column, errors="coerce").astype(float)
        low, high = float(first or "-inf"), float(last or "inf")
    elif (dots or is_dates) and all(map(_PERIOD.fullmatch, ends)):
        values = _as_dates(column)
        low = _period(first).start_time if first else pd.Timestamp.min
        high = _period(last).end_time if last else pd.Timestamp.max
    else:
        return None
    if low > high:
        raise UsageError(f"The range {text!r} ends before it starts.")
    within = np.asarray(values.between(low, high), bool)
    if within.any() or (name in _HIGHEST and low <= _HIGHEST[name] and high >= 0):
        return within
    style = "%Y-%m-%d" if values.dtype.kind == "M" else "g"
    span = (
        f"; it runs from {values.min():{style}} to {values.max():{style}}"
        if values.notna().any()
        else ""
    )
    raise UsageError(f"No photograph has {name} in {text!r}{span}.")


def _period(text: str) -> pd.Period:
    try:
        return pd.Period(text)
    except ValueError:
        raise UsageError(f"{text!r} is no date: write it as YYYY-MM-DD.") from None


def _as_dates(column: pd.Series) -> pd.Series:
    """On the local clock."""
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        quarters = column.dt.floor("15min")  # No zone changes its offset in between.
        offsets = {
            at: datetime.fromtimestamp(at.timestamp()).astimezone().utcoffset()
            for at in quarters.dropna().unique()
        }
        return column.dt.tz_localize(None) + pd.to_timedelta(quarters.map(offsets))
    if column.dtype.kind == "M":
        return column
    try:
        return pd.to_datetime(column.map(read_dates(enumerate(map(str, column.dropna())))))
    except UsageError:
        raise UsageError(
            f"The column {column.name} does not hold plain dates: give the range for taken_at."
        ) from None
