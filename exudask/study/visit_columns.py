"""Who, which eye and when, for photographs that have them only among the user's own columns.

Those come from label tables, and from stores of format 1.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator

import pandas as pd

from exudask.errors import UsageError
from exudask.inputs import visit_columns as rules


def with_visit_columns(
    table: pd.DataFrame, carried: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`table` with its gaps filled, and `carried` without the columns that would only repeat it."""
    of_format_1 = table["patient"].isna()
    table = table.fillna({"patient": "", "eye": ""})
    for ours, find, read in (
        ("patient", rules.patient_column, rules.read_patient),
        ("eye", rules.eye_column, rules.read_eye),
    ):
        for name in _all_named(find, carried):
            given = carried[name].reindex(table.index).fillna("")
            values = given.map({cell: read(cell) for cell in given.unique()})
            if name == ours:
                values = values.mask(of_format_1, given)  # Its tables keep their spelling.
            table[ours] = table[ours].mask(table[ours] == "", values)
            if name == ours and ((given == "") | (values != "") & (values == table[ours])).all():
                carried = carried.drop(columns=name)
    if table["taken_at"].isna().any():
        for name in _all_named(rules.date_column, carried):
            given = carried[name].reindex(table.index[table["taken_at"].isna()]).dropna()
            # Ambiguous dates stay text, and those photographs undated.
            with contextlib.suppress(UsageError):
                dates = given.map(rules.read_dates(enumerate(given.unique())))
                table["taken_at"] = table["taken_at"].fillna(dates.astype(table["taken_at"].dtype))
    return table, carried


def _all_named(find: Callable[[Iterable[str]], str | None], carried: pd.DataFrame) -> Iterator[str]:
    """Several tables may each have had a name of their own for it."""
    names = list(carried.columns)
    while name := find(names):
        names.remove(name)
        yield name
