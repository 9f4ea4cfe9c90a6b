"""A run against graders, as a programme would use it: whatever it does not clear is referred.

`cases` has a row for each photograph, eye or visit, with the columns `group` (a number for its
patient), `truth`, `grade` (categorical), `score`, and `flagged`, `judged` and `clearable`, which
says whether a higher threshold could clear it.
"""

from collections.abc import Collection
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd

from exudask.arrays import Array
from exudask.metrics import ranking
from exudask.metrics.decisions import confusion, decision_shares
from exudask.metrics.intervals import as_json, auc, difference, paired_shares, share_of

THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_OUTCOMES = ("flagged", "unjudged", "cleared")


class Truth(IntEnum):
    """What graders said, from the best to the worst."""

    NO = 0
    UNGRADED = 1
    UNGRADABLE = 2
    YES = 3


class _Cases:
    """As arrays, without those that were graded only in part."""

    def __init__(self, cases: pd.DataFrame) -> None:
        self.rows = rows = cases[cases["truth"] != Truth.UNGRADED]
        self.group = pd.factorize(rows["group"])[0]
        self.yes, self.no = (np.asarray(rows["truth"] == each) for each in (Truth.YES, Truth.NO))
        self.graded, self.score = self.yes | self.no, rows["score"].to_numpy()
        self.judged, self.flagged = rows["judged"].to_numpy(), rows["flagged"].to_numpy()
        self.referred = self.flagged | ~self.judged
        self.scored = self.graded & self.judged & ~np.isnan(self.score)

    def shares(self, referred: Array) -> dict[str, tuple[Array, Array]]:
        """By name: the hits, and the cases among which they are counted."""
        return {
            "sensitivity": (referred, self.yes),
            "specificity": (~referred, self.no),
            "cleared": (~referred, np.ones_like(referred)),
        }


def audit(cases: pd.DataFrame) -> dict[str, Any]:
    """`counts`, the measures with their `intervals`, and `grades` against results, as JSON."""
    each = _Cases(cases)
    graded, scored = each.graded, each.scored
    counts = {
        "graded": graded,
        "positive": each.yes,
        "unjudged": graded & ~each.judged,
        "unjudged_positive": each.yes & ~each.judged,
        "ungradable_to_graders": ~graded,
        "ungradable_yet_cleared": ~graded & ~each.referred,
        "graded_in_part": cases["truth"] == Truth.UNGRADED,
    }
    decided = each.referred[graded], each.yes[graded]
    estimates = decision_shares(*decided, each.group[graded])
    estimates["cleared"] = share_of(*each.shares(each.referred)["cleared"], each.group)
    estimates["auc"] = auc(each.score[scored], each.yes[scored], each.group[scored])
    grade = each.rows["grade"].cat
    outcome = np.select([each.flagged, ~each.judged], [0, 1], 2)
    cells = np.bincount(3 * grade.codes.astype(int) + outcome, minlength=3 * len(grade.categories))
    grades = {
        name: dict(zip(_OUTCOMES, row, strict=True))
        for name, row in zip(grade.categories, cells.reshape(-1, 3).tolist(), strict=True)
        if any(row)
    }
    measures = {"counts": {name: int(among.sum()) for name, among in counts.items()}}
    return measures | as_json(estimates) | confusion(*decided) | {"grades": grades}


def along_thresholds(cases: pd.DataFrame, more: Collection[float] = ()) -> dict[str, Any]:
    """`thresholds`: what each would refer and clear. `curve`: the ROC curve of judged cases."""
    each, rows = _Cases(cases), []
    always = ~each.rows["clearable"].to_numpy()
    for threshold in sorted({*THRESHOLDS, *more}):
        shares = each.shares(always | (each.score >= threshold))
        estimates = {name: share_of(*counted, each.group) for name, counted in shares.items()}
        rows.append({"threshold": threshold} | as_json(estimates))
    counts = ranking.score_counts(each.score[each.scored], each.yes[each.scored])
    return {"thresholds": rows, "curve": ranking.curve(counts)}


def differences(first: pd.DataFrame, second: pd.DataFrame) -> dict[str, Any]:
    """Each measure of `second` less that of `first`, with `intervals`. They are the same cases."""
    a, b = _Cases(first), _Cases(second)
    before, after = a.shares(a.referred), b.shares(b.referred)
    estimates = {name: paired_shares(before[name][0], *after[name], a.group) for name in before}
    both = a.scored & b.scored
    estimates["auc"] = difference(*(auc(c.score[both], c.yes[both], a.group[both]) for c in (a, b)))
    return as_json(estimates)
