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
    """`table` with its gaps filled, and `carried` without the columns that would only repeat it.

    They have the same index, and `carried` has "" where nothing was given.
    """
    of_format_1 = table["patient"].isna()
    table = table.fillna({"patient": "", "eye": ""})
    for ours, find, read in (
        ("patient", rules.patient_column, rules.read_patient),
        ("eye", rules.eye_column, rules.read_eye),
    ):
        for name in _all_named(find, carried):
            given, gaps = carried[name], table[ours] == ""
            if name != ours and not gaps.any():
                continue
            values = read_cells(given, read)
            if name == ours:
                values = values.mask(of_format_1, given)  # Its tables keep their spelling.
            table[ours] = table[ours].mask(gaps, values)
            if name == ours and ((given == "") | (values != "") & (values == table[ours])).all():
                carried = carried.drop(columns=name)
    for name in _all_named(rules.date_column, carried):
        given = carried[name][table["taken_at"].isna()]
        # Such dates stay text. `check_dates` stops whatever would need them.
        with contextlib.suppress(UsageError):
            dates = given.map(rules.read_dates(enumerate(given.unique())))
            table["taken_at"] = table["taken_at"].fillna(dates.astype(table["taken_at"].dtype))
    return table, carried


def check_dates(table: pd.DataFrame) -> None:
    """Refuse a results table with dates that were given and not understood.

    Its visits would run together, and an old photograph could clear an eye.
    """
    given = table.drop(columns="taken_at").rename(columns={"given_taken_at": "taken_at"})
    for name in _all_named(rules.date_column, given):
        try:
            rules.read_dates(enumerate(given[name][table["taken_at"].isna()].unique()))
        except UsageError as error:
            raise UsageError(
                f"Visits cannot be told apart: the column {name} has "
                f"{str(error).partition(' has ')[2].rpartition(': ')[0]}. Give its table again, "
                "with dates as YYYY-MM-DD, or a table of paths with --date-order."
            ) from None


def read_cells(cells: pd.Series, read: Callable[[str], str]) -> pd.Series:
    """`read` of every cell, called once for each distinct one."""
    codes, distinct = pd.factorize(cells)
    return pd.Series(pd.array(list(map(read, distinct.tolist())), "str").take(codes), cells.index)


def _all_named(find: Callable[[Iterable[str]], str | None], carried: pd.DataFrame) -> Iterator[str]:
    """Several tables may each have had a name of their own for it."""
    names = list(carried.columns)
    while name := find(names):
        names.remove(name)
        yield name
