"""Tables that say which photographs have exudates, or how graders graded them."""

import logging
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal
from unicodedata import normalize

import pandas as pd

from exudask.errors import UsageError
from exudask.inputs.grades import Grade, Scale, holds_written_grades, is_grade_header, read_grades
from exudask.inputs.locations import printable
from exudask.inputs.tables import BLANKS, chosen_column, column_key, picture_columns, read_table
from exudask.inputs.visit_columns import DateOrder
from exudask.inputs.visit_reader import Filing, VisitReader

log = logging.getLogger(__name__)

Verdict = Literal["yes", "no", "ungradable"]
Vocabulary = Mapping[str, Verdict | None]

_BLANKS: Vocabulary = dict.fromkeys(BLANKS)
_WORDS: Vocabulary = {
    **_BLANKS,
    "yes": "yes",
    "y": "yes",
    "no": "no",
    "n": "no",
    "ungradable": "ungradable",
    "ungradeable": "ungradable",
}
_FLAGS: Vocabulary = {**_WORDS, "true": "yes", "1": "yes", "false": "no", "0": "no"}
_IDRID_RISK: Vocabulary = {**_BLANKS, "0": "no", "1": "yes", "2": "yes"}
_IDRID_COLUMNS = {"imagename", "riskofmacularedema"}
_CENTRE_COLUMNS = {"imageno", "xcoordinate", "ycoordinate"}

_EXUDATES = re.compile(r"(has|any)?(hard)?exudates?(present|found|label|yn|yesno)?")
# The most specific first.
_NAME_COLUMNS = (
    re.compile(r"photoid"),
    re.compile(r"source|uri|url|(file|image|photo)?path"),
    re.compile(r"(file|image|img|photo|photograph|picture)(name|file|id|no|number)?"),
    re.compile(r"name|id|pseudonym"),
)


@dataclass(frozen=True)
class Label:
    """One row, with None for what it does not say. `columns` are its other cells, as text.

    `label` is about exudates, or says that the graders could not grade. `retinopathy` is on the
    international scale, 0 to 4. `referable` is moderate retinopathy or worse, or maculopathy.
    A row that names no photograph has a `filing`, and its `name` is its line.
    """

    name: str
    label: Verdict | None
    columns: Mapping[str, str]
    line: int
    retinopathy: int | None = None
    maculopathy: bool | None = None
    referable: bool | None = None
    filing: Filing | None = None


def read_labels(
    path: str | os.PathLike[str],
    *,
    label_column: str | None = None,
    name_column: str | None = None,
    scale: Scale | None = None,
    patient_column: str | None = None,
    date_order: DateOrder | None = None,
) -> list[Label]:
    """Read a table of labels or grades. Raises `UsageError` rather than guess a meaning."""
    if scale not in (None, "international", "english"):
        raise UsageError(f"--scale is international or english, not {scale!r}.")
    title = printable(os.fspath(path))
    chosen = {column_key(name) for name in (label_column, name_column) if name}

    def is_header(key: str) -> bool:
        is_known = any(known.fullmatch(key) for known in (_EXUDATES, *_NAME_COLUMNS))
        return key in chosen or is_known or is_grade_header(key)

    table = read_table(path, is_header=is_header)
    if table.empty:
        raise UsageError(f"The table {title} has no rows under its header.")
    if patient_column and column_key(patient_column) not in map(column_key, table.columns):
        patient_column = None  # It is meant for a table of paths.
    names = _name_column(table, name_column, title, has_patients=bool(patient_column))
    eyes = None if names else _eye_reader(table, title, patient_column, date_order)
    verdicts, vocabulary, grades = _labels_and_grades(table, label_column, scale, title)
    # IDRiD's grade says more than yes or no, so it stays a column too.
    spent = {names, "source", None if vocabulary is _IDRID_RISK else verdicts}
    spent.update((eyes.patient, eyes.eye, eyes.date) if eyes else ())
    spent.update(picture_columns(table))  # File names may hold what a pseudonym hides.

    labels = []
    earlier: dict[tuple[str | Filing, int], tuple[int, object]] = {}
    for line, row in table.to_dict("index").items():
        text = row[verdicts] if verdicts else ""
        word = _word(text)
        if word not in vocabulary:
            allowed = "0, 1 or 2" if vocabulary is _IDRID_RISK else "yes, no or ungradable"
            raise UsageError(
                f"Line {line} of the table {title} has {text!r} under {verdicts!r}: "
                f"write {allowed}, or leave it empty."
            )
        columns = {
            column: normalize("NFC", cell) for column, cell in row.items() if column not in spent
        }
        filing, grade = eyes.read(row) if eyes else None, grades.get(line, Grade())
        name = f"line {line}" if filing else row[names] or row.get("source", "")
        key = filing if filing and filing.patient and filing.eye else name
        verdict = vocabulary[word] or ("ungradable" if grade.ungradable else None)
        claims = (verdict, grade.retinopathy, grade.maculopathy, grade.referable)
        for kind, claim in enumerate(claims):
            if claim is None:
                continue
            if not name:
                raise UsageError(f"Line {line} of the table {title} has a label but no {names!r}.")
            if (first := earlier.setdefault((key, kind), (line, claim)))[1] != claim:
                raise UsageError(
                    f"Lines {first[0]} and {line} of the table {title} give one "
                    f"{'eye' if filing else repr(names)} different labels: keep one."
                )
        if name:
            labels.append(Label(name, verdict, columns, line, *claims[1:], filing))
    return labels


def _word(cell: str) -> str:
    return re.sub(r"(?<=\d)[.,]0+$", "", cell.lower())


def _labels_and_grades(
    table: pd.DataFrame, chosen: str | None, scale: Scale | None, title: str
) -> tuple[str | None, Vocabulary, dict[int, Grade]]:
    """The column of exudate labels, what its words mean, and each line's grade."""
    column, vocabulary = _label_column(table, chosen, title)
    if chosen and vocabulary is _FLAGS:
        has_other_words = any(_word(cell) not in _FLAGS for cell in table[column].unique())
        if has_other_words and (scale or holds_written_grades(table[column])):
            return None, _BLANKS, read_grades(table, title, scale, column)
    try:
        grades = read_grades(table, title, scale)
    except UsageError as error:
        if scale or not column:
            raise
        log.warning("%s Only its exudate labels are read.", error)
        return column, vocabulary, {}
    if scale and not grades:
        raise UsageError(
            f"The table {title} has no column of grades: head it 'retinopathy', or choose one "
            f"among {', '.join(table.columns)} with --label-column."
        )
    if not (column or grades or set(map(column_key, table.columns)) >= _CENTRE_COLUMNS):
        raise UsageError(
            f"The table {title} does not say which photographs have exudates: add a column "
            f"'exudates' of yes, no or ungradable, choose one among {', '.join(table.columns)} "
            "with --label-column, or name its grades' scale with --scale."
        )
    return column, vocabulary, grades


def _name_column(
    table: pd.DataFrame, chosen: str | None, title: str, *, has_patients: bool
) -> str | None:
    if chosen:
        return chosen_column(table, chosen, title)
    tiers = [
        [str(name) for name in table.columns if known.fullmatch(column_key(name))]
        for known in _NAME_COLUMNS
    ]
    pictures = picture_columns(table)
    named_pictures = ([name for name in tier if name in pictures] for tier in tiers)
    sure = tiers[:-1] if has_patients else tiers  # `name` may be the patient's.
    candidates = next(filter(None, (tiers[0], *named_pictures, pictures, *sure)), [])
    if len(candidates) > 1:
        raise UsageError(
            f"Cannot tell which column of the table {title} names the photographs: "
            f"choose among {', '.join(candidates)} with --name-column."
        )
    return next(iter(candidates), None)


def _eye_reader(
    table: pd.DataFrame, title: str, patient_column: str | None, date_order: DateOrder | None
) -> VisitReader:
    reader = VisitReader(table, title, patient_column, date_order)
    if not (reader.patient and reader.eye):
        raise UsageError(
            f"Cannot tell which column of the table {title} names the photographs: choose among "
            f"{', '.join(table.columns)} with --name-column. A table that names none needs a row "
            "for each eye, with values under 'patient' (or --patient-column), 'eye' and 'date'."
        )
    return reader


def _label_column(
    table: pd.DataFrame, chosen: str | None, title: str
) -> tuple[str | None, Vocabulary]:
    keys = {column_key(name): str(name) for name in table.columns}
    risk = keys["riskofmacularedema"] if keys.keys() >= _IDRID_COLUMNS else None
    if chosen:
        column = chosen_column(table, chosen, title)
        return column, _IDRID_RISK if column == risk else _FLAGS
    named = [str(name) for name in table.columns if _EXUDATES.fullmatch(column_key(name))]
    if len(named) > 1:
        raise UsageError(
            f"The table {title} has labels in the columns {' and '.join(map(repr, named))}: "
            "choose one with --label-column."
        )
    if named:
        return named[0], _FLAGS
    if risk:
        return risk, _IDRID_RISK
    if "label" in keys and all(cell.lower() in _WORDS for cell in table[keys["label"]]):
        return keys["label"], _WORDS
    return None, _BLANKS
