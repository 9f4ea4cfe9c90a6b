"""Measures of yes-or-no decisions on photographs, eyes or visits, with their intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from exudask.arrays import Array
from exudask.metrics import ranking
from exudask.metrics.intervals import Estimate, as_json, auc, share_of


def decision_shares(found: Array, positive: Array, group: Array) -> dict[str, Estimate | None]:
    return {
        "sensitivity": share_of(found, positive, group),
        "specificity": share_of(~found, ~positive, group),
        "ppv": share_of(positive, found, group),
        "npv": share_of(~positive, ~found, group),
    }


def confusion(found: Array, positive: Array) -> dict[str, int]:
    tn, fp, fn, tp = np.bincount(found + 2 * positive, minlength=4).tolist()
    return {"tp": tp, "fp": fp, "fn": fn, "tn": tn}


def photograph_measures(
    scores: Array, found: Array, positive: Array, groups: Sequence[str] | Array | pd.Series
) -> dict[str, Any]:
    """AUC, sensitivity and the like of judged photographs, with intervals over their groups."""
    found, positive = np.asarray(found, bool), np.asarray(positive, bool)
    group = pd.factorize(pd.Series(groups))[0]
    estimates = {"auc": auc(scores, positive, group)} | decision_shares(found, positive, group)
    curve = ranking.curve(ranking.score_counts(scores, positive))
    return confusion(found, positive) | as_json(estimates) | {"curve": curve}
