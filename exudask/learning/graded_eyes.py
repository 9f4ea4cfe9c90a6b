"""Pairing graders' rows that name a patient, an eye and a day with that eye's photographs."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date

import pandas as pd

from exudask.inputs.labels import Label
from exudask.learning.truth_changes import TruthSummary
from exudask.study.filing import sides_of

type _Visits = dict[date | None, list[str]]


def pair_eyes(
    labels: Sequence[Label], table: pd.DataFrame, summary: TruthSummary
) -> dict[str, list[int]]:
    """The indices of `labels`, by photo id. An undated row fits only an eye that has one visit."""
    filings = {index: label.filing for index, label in enumerate(labels) if label.filing}
    eyes = _eyes(table, {filing.patient for filing in filings.values()} - {""})
    patients = {patient for patient, _ in eyes}
    paired: dict[str, list[int]] = {}
    for index, (patient, eye, taken_at) in filings.items():
        name, visits = labels[index].name, eyes.get((patient, eye), {})
        if taken_at is None and len(visits) > 1:
            summary.rejected.append(f"{name} has no date, and its eye has {len(visits)} visits")
        elif photos := visits.get(taken_at.date() if taken_at else next(iter(visits), None)):
            for photo in photos:
                paired.setdefault(photo, []).append(index)
        else:
            lacking = "eye" if patient in patients else "patient"
            summary.unmatched_labels.append(f"{name}: no such {'day' if visits else lacking}")
    return paired


def _eyes(table: pd.DataFrame, patients: set[str]) -> dict[tuple[str, str], _Visits]:
    rows = table[table["patient"].isin(patients) & (table["photo_id"] != "") & ~table["superseded"]]
    eyes: dict[tuple[str, str], _Visits] = defaultdict(dict)
    columns = rows["photo_id"], rows["patient"], sides_of(rows), rows["taken_at"].dt.date
    for photo, patient, side, day in zip(*columns, strict=True):
        eyes[patient, "LR?"[side]].setdefault(None if pd.isna(day) else day, []).append(photo)
    return eyes
