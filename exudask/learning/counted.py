"""Which rows of the results table an evaluation counts, and what they come to for exudates."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from exudask.arrays import Array
from exudask.metrics.decisions import photograph_measures
from exudask.study.targets import flags, numbers


def seen_in_training(table: pd.DataFrame, trained_on: Collection[str]) -> pd.Series:
    """Which rows of the whole table a model knows. Their patients' others would flatter it too."""
    seen = table["sha256"].isin(trained_on)
    return seen | table["patient"].isin(set(table["patient"][seen]) - {""})


def labelled_rows(rows: pd.DataFrame, masked: pd.Series | None = None) -> pd.DataFrame:
    """Those labelled yes or no. Of copies of one picture only one, `masked` if any is."""
    rows = rows[rows["label"].isin(["yes", "no"])]
    return rows[once_each(rows, None if masked is None else flags(masked[rows.index]))]


def once_each(rows: pd.DataFrame, preference: Array | None = None) -> Array:
    """Which rows stand for their picture: the first of those with the highest `preference`."""
    chosen, picture = np.ones(len(rows), bool), _pictures(rows)
    order = np.flatnonzero(np.bincount(picture)[picture] > 1)
    if preference is not None:
        order = order[np.argsort(-preference[order].astype(float), kind="stable")]
    chosen[order] = ~pd.Index(picture[order]).duplicated()
    return chosen


def groups_of(rows: pd.DataFrame) -> Array:
    """A number for each row's patient, or where there is none, for its picture."""
    patient, names = pd.factorize(rows["patient"])
    return np.where(rows["patient"] == "", len(names) + _pictures(rows), patient)


def photograph_figures(rows: pd.DataFrame) -> dict[str, Any]:
    """`counts` and `photographs` of some `labelled_rows`. Only judged ones are measured."""
    positive, status = flags(rows["label"] == "yes"), rows["status"]
    judged = flags(status == "ok")
    counts = {
        "judged": judged,
        "with_exudates": positive & judged,
        "ungradable": status == "ungradable",
        "failed": status.isin(["failed", "pending"]),
        "unjudged_with_exudates": positive & ~judged,
    }
    columns = (numbers(rows["score"]), flags(rows["exudates_found"]), positive, groups_of(rows))
    return {
        "counts": {name: int(each.sum()) for name, each in counts.items()},
        "photographs": photograph_measures(*(c[judged] for c in columns)) if judged.any() else None,
    }


def _pictures(rows: pd.DataFrame) -> Array:
    """A number for each row, which copies share."""
    picture, is_copy = np.arange(len(rows)), rows["duplicate_of"] != ""
    copied = flags(is_copy | rows["source"].isin(rows["duplicate_of"][is_copy]))
    first = rows["duplicate_of"][copied].mask(~is_copy[copied], rows["source"][copied])
    picture[copied] = len(rows) + pd.factorize(first)[0]
    return picture
