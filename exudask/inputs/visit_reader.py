"""Reading each row's patient, eye and date from a table of paths or labels."""

import logging
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from itertools import islice
from typing import NamedTuple

import pandas as pd

from exudask.errors import UsageError
from exudask.inputs import visit_columns as rules
from exudask.inputs.tables import chosen_column

log = logging.getLogger(__name__)


class Filing(NamedTuple):
    """Empty, or None, where the row does not say."""

    patient: str
    eye: str
    taken_at: datetime | None


class VisitReader:
    """`patient`, `eye` and `date` are column names. Without `quote`, no message shows a cell."""

    def __init__(
        self,
        table: pd.DataFrame,
        title: str,
        patient_column: str | None,
        date_order: rules.DateOrder | None,
        *,
        quote: bool = True,
    ) -> None:
        examples = {name: cell for name in table for cell in islice(filter(None, table[name]), 1)}
        self.patient = (
            chosen_column(table, patient_column, title, list_others=quote)
            if patient_column
            else rules.patient_column(examples)
        )
        self.eye, self.date = rules.eye_column(examples), rules.date_column(examples, examples)
        self._read_eye = cache(rules.read_eye)
        cells = table[self.date].items() if self.date else ()
        try:
            self._dates = rules.read_dates(cells, date_order, title=title, quote=quote)
        except UsageError as error:
            if self.patient or date_order or self.date == "taken_at":
                raise
            # Without patients there are no visits for a date to get wrong.
            log.warning("%s The column %r is kept as text.", error, self.date)
            self._dates = {}
        if self.patient:
            _refuse_rounded(table[self.patient], title)

    def read(self, row: Mapping[str, str]) -> Filing:
        return Filing(
            rules.read_patient(row[self.patient]) if self.patient else "",
            self._read_eye(row[self.eye]) if self.eye else "",
            self._dates.get(row[self.date]) if self.date else None,
        )


def _refuse_rounded(patients: pd.Series, title: str) -> None:
    """A spreadsheet saves long numbers as 9.43E+11, which would pool different people."""
    if rounded := patients.index[patients.str.fullmatch(r"\d([.,]\d+)?E\+\d\d")].tolist():
        raise UsageError(
            f"Line {rounded[0]} of the table {title} has a {patients.name!r} that a spreadsheet "
            "has rounded: format that column as text, and fill it in again."
        )
