"""Marks downloaded from a report, which join the store's history with their reader and time."""

import logging
import re
from datetime import datetime
from pathlib import Path

import msgspec

from exudask.errors import UsageError
from exudask.inputs.locations import printable
from exudask.inputs.tables import read_table
from exudask.learning.truth_changes import TruthSummary
from exudask.store.marks import Mark, Marks
from exudask.study.catalogue import Catalogue
from exudask.study.readings import reading, standing

log = logging.getLogger(__name__)

_COLUMNS = {"photo_id", "exudates", "reader", "marked_at"}


def read_marks(path: str | Path) -> list[Mark]:
    """The marks in a table that has their columns. Any other table has none."""
    table = read_table(path, is_header=lambda key: key == "markedat")
    if not set(table.columns) >= _COLUMNS:
        return []
    marks = []
    for line, row in table.to_dict("index").items():
        try:
            marks.append(_mark(row))
        except ValueError:
            raise UsageError(
                f"Line {line} of {printable(str(path))} is no mark as a report writes it: it needs "
                "a reader, a time such as 2027-01-31T09:30:00.000Z, and yes, no, ungradable or "
                "withdrawn. Download the marks again."
            ) from None
    return marks


def _mark(row: dict[str, str]) -> Mark:
    moment = datetime.fromisoformat(row["marked_at"])
    if moment.tzinfo is None or not row["reader"]:
        raise ValueError(row)
    fields = {"photo_id": row["photo_id"], "at": round(1000 * moment.timestamp())}
    # The apostrophe kept a spreadsheet from running the name.
    fields |= {"reader": re.sub(r"^'(?=[=+\-@])", "", row["reader"]), "run": row.get("run", "")}
    return msgspec.convert(fields | {"exudates": row["exudates"].lower()}, Mark)


def add_marks(
    catalogue: Catalogue, marks: list[Mark], summary: TruthSummary, *, replace: bool
) -> None:
    """`catalogue` has the stored labels alone. With `replace`, marks decide against those."""
    table = catalogue.table
    rows = table[table["photo_id"].isin({mark.photo_id for mark in marks} - {""})]
    known = set(rows["photo_id"])
    summary.unmatched_labels += sorted({mark.photo_id for mark in marks} - known)
    book, given = Marks(catalogue.store.backend), {m for m in marks if m.photo_id in known}
    book.add(given)
    history, decisions, disputes = book.history(), [], 0
    for name, source, stored in zip(rows["photo_id"], rows["source"], rows["label"], strict=True):
        counting = [mark for mark in standing(history[name]) if mark in given]
        summary.labels.update({mark.exudates for mark in counting})
        said = {mark.exudates for mark in counting}
        if replace and stored and len(said) == 1 and said != {stored}:
            decisions.append(msgspec.structs.replace(counting[-1], decides=True, overrules=stored))
            summary.overruled.append(f"{source} was {stored}")
        else:
            disputes += reading(history[name], stored).disputed
    book.add(decisions)
    if disputes:
        log.warning(
            "Marks disagree with each other, or with a stored label, on %d of these photographs. "
            "They overrule nothing until you decide, in `exudask review`.",
            disputes,
        )
