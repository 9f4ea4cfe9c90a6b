"""Two runs side by side: the decisions that differ, and which is closer to the graders."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from exudask.arrays import Array
from exudask.learning.cases import Question, cases_of
from exudask.metrics.audit import audit, differences
from exudask.study.catalogue import Catalogue
from exudask.study.summaries import by_visit, eyes_by_visit
from exudask.study.targets import flags
from exudask.study.visits import Visits

_DECISIONS = ["exudates_found", "dme_grade", "referral_suggested"]
_NAMES = {
    "photograph": ["source", "photo_id"],
    "eye": ["patient", "date", "eye"],
    "visit": ["patient", "date"],
}


def differing(
    pair: tuple[Catalogue, Catalogue], level: str, chosen: pd.Index
) -> tuple[pd.DataFrame, dict[str, int]]:
    """The photographs, eyes or visits decided differently, and how many were `compared`.

    Those that either run has `pending` are not. The runs' columns end in `_a` and `_b`.
    """
    (a, wanted_a, pending_a), (b, wanted_b, pending_b) = (
        _decided(each.table, level, chosen) for each in pair
    )
    wanted, pending = wanted_a | wanted_b, pending_a | pending_b
    shown = ["status"] * (level == "photograph") + _DECISIONS
    decisions = list(shown)
    if not all(each.run and each.run.rule and each.run.rule.referral for each in pair):
        decisions.remove("referral_suggested")  # It would differ for every healthy eye.
    changed = np.logical_or.reduce(
        [flags(a[name] != b[name]) | flags(a[name].isna() != b[name].isna()) for name in decisions]
    )
    listed = wanted & ~pending & changed
    columns = {name: a[name] for name in _NAMES[level]} | {
        f"{name}_{suffix}": rows[name]
        for name in (*shown, "score", "referral_score", "reason")
        for suffix, rows in (("a", a), ("b", b))
    }
    counts = {"compared": wanted & ~pending, "differing": listed, "pending": wanted & pending}
    rows = pd.DataFrame(columns)[listed].reset_index(drop=True)
    return rows, {name: int(among.sum()) for name, among in counts.items()}


def paired_audit(
    pair: tuple[Catalogue, Catalogue], question: Question, known: Collection[str], chosen: pd.Index
) -> dict[str, Any]:
    """The audits `a` and `b`, and `difference`, of the cases that both runs have screened.

    `known` are the hashes that either model was trained on.
    """
    a, b = (cases_of(each, question, known, chosen) for each in pair)
    # Where only the picture tells which eye it is, two runs may make different cases of it.
    a, b = a.align(b, "inner", axis=0)
    paired = (a["truth"] == b["truth"]) & ~(a["pending"] | b["pending"])
    new = paired & ~a["left_out"]
    measures = {"a": audit(a[new]), "b": audit(b[new]), "difference": differences(a[new], b[new])}
    return vars(question) | measures | {"left_out": int((paired & ~new).sum())}


def _decided(
    table: pd.DataFrame, level: str, chosen: pd.Index
) -> tuple[pd.DataFrame, Array, Array]:
    """Rows that are the same in every run, and which of them are chosen, and pending."""
    wanted, pending = table.index.isin(chosen), flags(table["status"] == "pending")
    if level == "photograph":
        return table, wanted, pending
    visits = Visits(table)
    wanted, pending = visits.any(wanted), visits.any(pending)
    if level == "eye":
        return eyes_by_visit(table), wanted.ravel(), pending.ravel()
    return by_visit(table), wanted.any(1), pending.any(1)
