"""Whose photograph it is, of which eye and when, from columns as people head and fill them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Literal
from unicodedata import normalize

from exudask.errors import UsageError
from exudask.inputs.dates import Reading, readings

type DateOrder = Literal["dmy", "mdy"]

# A name may be followed by how to fill the column: "Eye (OD/OS)", "Date [dd.mm.yyyy]".
_HINT = r"[(\[](\w+ ?/ ?\w+|[-/. dmy]+)[)\]]"
_ID = "(id|identifier|no|nr|num|number|code)"
_WHEN = "(date|datetime|timestamp|dt)"


def _date_of(events: str) -> str:
    return f"({events}){_WHEN}|{_WHEN}(of)?({events})"


# Each from the surest name to the least. Only these count, so a date of birth never does.
_PATIENT_NAMES = ("patient", f"(patient|pat|pt){_ID}", f"(subject|participant){_ID}?")
_EYE_NAMES = ("eye", "(image|eye)?laterality", "eyeside|whicheye|side|(eye)?(odos|lr|leftright)")
_DATE_NAMES = (
    "takenat",
    _date_of("photo|photograph|image|imaging|picture|captured?|acquisition|acquired|taken"),
    "(taken|captured|acquired|photographed)(at|on)",
    _date_of("visit"),
    _date_of("exam|examination|screen|screening|screened|study|encounter|attendance|seen"),
    _date_of("appointment|appt|clinic"),
    "date|datetime|dateandtime|datum|fecha",
)
_VAGUE_DATE_NAMES = ("taken|captured|acquired", "visit|exam|screened|screening", "timestamp|day")
_NOBODY = {"n/a", "#n/a", "nan", "null", "<na>", "unknown", "-", "?"}
_SIDES = dict.fromkeys(("l", "left", "os", "le", "lt"), "L")
_SIDES |= dict.fromkeys(("r", "right", "od", "re", "rt"), "R")


def patient_column(names: Iterable[str]) -> str | None:
    """The column that identifies patients, such as `patient_id`."""
    return _first_named(names, _PATIENT_NAMES)


def eye_column(names: Iterable[str]) -> str | None:
    """The column that says which eye, such as `laterality`."""
    return _first_named(names, _EYE_NAMES)


def date_column(names: Iterable[str], examples: Mapping[str, str] | None = None) -> str | None:
    """The column that says when a photograph was taken, such as `visit_date`.

    A name such as `visit` may head numbers, so it counts only if its cell in `examples` is a date.
    """
    dated = [name for name, cell in (examples or {}).items() if len(cell) > 5 and readings(cell)]
    return _first_named(names, _DATE_NAMES) or _first_named(dated, _VAGUE_DATE_NAMES)


def _first_named(names: Iterable[str], patterns: Sequence[str]) -> str | None:
    keys = {name: re.sub(rf"{_HINT}|[\W_]", "", name.casefold()) for name in names}
    named = (name for known in patterns for name, key in keys.items() if re.fullmatch(known, key))
    return next(named, None)


def read_patient(cell: str) -> str:
    """A patient's identifier, or "" for a word such as `unknown`, which must pool nobody."""
    if cell.casefold() in _NOBODY:
        return ""
    # As pandas writes whole numbers beside a gap, and as scripts guard zeros from a spreadsheet.
    wrapped = re.fullmatch(r"""(\d+)\.0|="(.+)"|'(\d+)""", cell)
    return "".join(wrapped.groups("")) if wrapped else cell


def read_eye(cell: str) -> str:
    """`L` or `R` from `OS`, `Right eye`, `O.D. (right)` and the like, or else ""."""
    words = re.findall(r"[^\W_]+", normalize("NFKC", cell).casefold().replace(".", ""))
    sides = {_SIDES.get(word, "") for word in words if word != "eye"}
    return sides.pop() if len(sides) == 1 else ""


def read_dates(
    cells: Iterable[tuple[int, str]],
    order: DateOrder | None = None,
    *,
    title: str = "",
    quote: bool = True,
) -> dict[str, datetime | None]:
    """What each distinct cell of a whole column means, given `(line, cell)` pairs.

    One date such as 25/02/2024 tells the order of day and month for all. Times are the clock's
    own, without a zone, and a cell such as "" or `unknown` is None. Raises `UsageError` for a date
    that is wrong or ambiguous, naming the table `title` and, with `quote`, the cell.

    >>> read_dates([(2, "01/02/2024"), (3, "25/02/2024")])["01/02/2024"]
    datetime.datetime(2024, 2, 1, 0, 0)
    """
    lines: dict[str, int] = {}
    for line, cell in cells:
        lines.setdefault(cell, line)
    possible = {cell: readings(cell) for cell in lines if re.search(r"(?!0)\d", cell)}

    def refusal(cell: str, problem: str) -> UsageError:
        table, shown = f" {title}" * bool(title), f"the date {cell!r}" if quote else "a date"
        return UsageError(f"Line {lines[cell]} of the table{table} has {shown}, which {problem}.")

    if wrong := next((cell for cell, meanings in possible.items() if not meanings), None):
        raise refusal(wrong, "cannot be read: write it as YYYY-MM-DD, or leave it empty")
    orders, reason = (
        ({order}, f"--date-order {order}") if order else (_likely_orders(possible), "the others")
    )
    for cell, meanings in possible.items():
        if not orders & meanings.keys():
            raise refusal(cell, f"is not in the order of {reason}: write dates as YYYY-MM-DD")
        orders &= meanings.keys()
    for cell, meanings in possible.items():
        if len({meanings[each] for each in orders}) > 1:
            raise refusal(
                cell, "is ambiguous: write dates as YYYY-MM-DD, or give --date-order dmy or mdy"
            )
    chosen = min(orders)
    return {cell: possible[cell][chosen] if cell in possible else None for cell in lines}


def _likely_orders(possible: Mapping[str, Reading]) -> set[str]:
    """Those who write 01.02.2024 put the day first, unless their other dates say otherwise."""
    unsure = [cell for cell, meanings in possible.items() if len(set(meanings.values())) > 1]
    dotted = all(re.match(r"\d+\. ?\d+\. ?\d{4}", cell) for cell in unsure)
    if unsure and dotted and all("dmy" in meanings for meanings in possible.values()):
        return {"dmy"}
    return {"dmy", "mdy", "ymd"}
