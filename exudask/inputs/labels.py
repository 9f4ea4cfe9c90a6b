"""Tables that say which photographs have exudates."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal
from unicodedata import normalize

import pandas as pd

from exudask.errors import UsageError
from exudask.inputs.locations import printable
from exudask.inputs.tables import chosen_column, column_key, picture_columns, read_table

Verdict = Literal["yes", "no", "ungradable"]
Vocabulary = Mapping[str, Verdict | None]

_BLANKS: Vocabulary = dict.fromkeys(("", "na", "n/a", "#n/a", "nan", "null", "-"))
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
    """One row. `label` is None where it gives none; `columns` are its other cells, as text."""

    name: str
    label: Verdict | None
    columns: Mapping[str, str]
    line: int


def read_labels(
    path: str | os.PathLike[str], *, label_column: str | None = None, name_column: str | None = None
) -> list[Label]:
    """Read a table of labels. Raises `UsageError` rather than guess what a value means."""
    title = printable(os.fspath(path))
    chosen = {column_key(name) for name in (label_column, name_column) if name}

    def is_header(key: str) -> bool:
        return key in chosen or any(known.fullmatch(key) for known in (_EXUDATES, *_NAME_COLUMNS))

    table = read_table(path, is_header=is_header)
    if table.empty:
        raise UsageError(f"The table {title} has no rows under its header.")
    names = chosen_column(table, name_column, title) if name_column else _name_column(table, title)
    verdicts, vocabulary = _label_column(table, label_column, title)
    # IDRiD's grade says more than yes or no, so it stays a column too.
    spent = {names, "source", None if vocabulary is _IDRID_RISK else verdicts}
    spent.update(picture_columns(table))  # File names may hold what a pseudonym hides.

    labels = []
    earlier: dict[str, Label] = {}
    for line, row in table.to_dict("index").items():
        text = row[verdicts] if verdicts else ""
        word = re.sub(r"(?<=\d)[.,]0+$", "", text.lower())
        if word not in vocabulary:
            allowed = "0, 1 or 2" if vocabulary is _IDRID_RISK else "yes, no or ungradable"
            raise UsageError(
                f"Line {line} of the table {title} has {text!r} under {verdicts!r}: "
                f"write {allowed}, or leave it empty."
            )
        columns = {
            column: normalize("NFC", cell) for column, cell in row.items() if column not in spent
        }
        label = Label(row[names] or row.get("source", ""), vocabulary[word], columns, line)
        if label.label and not label.name:
            raise UsageError(f"Line {line} of the table {title} has a label but no {names!r}.")
        if label.label and (first := earlier.setdefault(label.name, label)).label != label.label:
            raise UsageError(
                f"Lines {first.line} and {line} of the table {title} give one photograph "
                "different labels: keep one."
            )
        if label.name:
            labels.append(label)
    return labels


def _name_column(table: pd.DataFrame, title: str) -> str:
    tiers = [
        [str(name) for name in table.columns if known.fullmatch(column_key(name))]
        for known in _NAME_COLUMNS
    ]
    pictures = picture_columns(table)
    named_pictures = ([name for name in tier if name in pictures] for tier in tiers)
    candidates = next(filter(None, (tiers[0], *named_pictures, pictures, *tiers)), [])
    if len(candidates) != 1:
        raise UsageError(
            f"Cannot tell which column of the table {title} names the photographs: "
            f"choose among {', '.join(candidates or table.columns)} with --name-column."
        )
    return candidates[0]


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
    if keys.keys() >= _CENTRE_COLUMNS:
        return None, _BLANKS
    raise UsageError(
        f"The table {title} does not say which photographs have exudates: add a column 'exudates' "
        f"of yes, no or ungradable, or choose one among {', '.join(table.columns)} "
        "with --label-column."
    )
