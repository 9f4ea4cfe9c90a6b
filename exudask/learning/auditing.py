"""One run's measures that need only the table: the audit, and exudates by photograph."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from exudask.learning.cases import Question, cases_of, truth_for
from exudask.learning.counted import labelled_rows, photograph_figures, seen_in_training
from exudask.metrics.audit import Truth, along_thresholds, audit
from exudask.models.model import Model
from exudask.study.catalogue import Catalogue
from exudask.study.selection import as_text, column_named


def table_measures(
    catalogue: Catalogue, model: Model, question: Question, chosen: pd.Index, by: Sequence[str]
) -> dict[str, Any]:
    """As JSON values, of the `chosen` rows of the table. `docs/training.md` names the keys."""
    assert catalogue.run
    cases = cases_of(catalogue, question, model.trained_on, chosen, by)
    new, rule = cases[~cases["left_out"]], catalogue.run.rule
    calibration = rule and (rule.referral if question.target == "referral" else rule.exudates)
    own = calibration.threshold if calibration else None
    audited: dict[str, Any] = vars(question) | audit(new) | {"threshold": own}
    audited |= along_thresholds(new, [own] if own is not None else [])
    audited["counts"]["left_out"] = len(cases) - len(new)
    audited["by"] = {
        name: {value: audit(part) for value, part in new.groupby(f"by {name}")} for name in by
    }
    measures = {"method": catalogue.run.method, "validation": dict(model.validation)}
    if question == Question():
        measures = _of_exudates(catalogue, model, chosen, by) | measures
    return measures | {"audit": audited}


def to_screen(
    catalogue: Catalogue, model: Model, question: Question, chosen: pd.Index
) -> list[str]:
    """The ids of the photographs that a run must still screen for these measures."""
    table = catalogue.table
    if not (pending := (table["status"] == "pending") & (table["photo_id"] != "")).any():
        return []
    needed = table.index.isin(chosen)
    graded = truth_for(catalogue, question.target) != Truth.UNGRADED
    if question.level != "photograph":  # A visit rests on photographs that nobody graded, too.
        patients = table["patient"]
        needed, graded = (
            rows | patients.isin(patients[rows & (patients != "")]) for rows in (needed, graded)
        )
    new = ~seen_in_training(table, model.trained_on)
    return list(table["photo_id"][pending & needed & graded & new])


def _of_exudates(
    catalogue: Catalogue, model: Model, chosen: pd.Index, by: Sequence[str]
) -> dict[str, Any]:
    table = catalogue.table
    columns = ["source", "duplicate_of", "patient", "label", "status", "score", "exudates_found"]
    labelled = labelled_rows(table[columns].loc[chosen], catalogue.grades["masked"])
    new = labelled[~seen_in_training(table, model.trained_on)[labelled.index]]
    measures = photograph_figures(new)
    measures["counts"]["left_out"] = len(labelled) - len(new)
    parts = {}
    for name in by:
        values = as_text(table[column_named(table, name)][new.index]).replace("", "(empty)")
        parts[name] = {value: photograph_figures(rows) for value, rows in new.groupby(values)}
    first = next(iter(by), None)
    return measures | {"by_column": first, "by": parts.get(first or "", {}), "by_each": parts}
