"""Graders' codes: the international scale, and the English programme's R0 to R3 with M0 and M1."""

import re
from dataclasses import dataclass
from typing import Literal
from unicodedata import normalize

import pandas as pd

from exudask.errors import UsageError
from exudask.inputs.tables import BLANKS, column_key

type Scale = Literal["international", "english"]

_FINAL = "(final|adjudicated|consensus)?"
_LEVEL = "(grade|grading|level|stage|severity|code)"
_RETINOPATHY = re.compile(f"{_FINAL}((diabetic)?retinopathy|dr|icdr|icdrss?|r){_LEVEL}?")
# These may hold something else, such as a picture's quality, so bare numbers say nothing in them.
_ANY_GRADE = re.compile(f"{_FINAL}({_LEVEL}|grades|rm{_LEVEL}?|diagnosis|outcome|result|label)")
_RISK = "riskofmacularedema"
_MACULOPATHY = re.compile(
    f"{_FINAL}((maculopathy|m){_LEVEL}?|dme|dmo|csme|csmo|(diabetic)?macularo?edema|{_RISK})"
)
_REFERABLE = re.compile(f"{_FINAL}referr?able(dr)?")

_UNGRADABLE = re.compile(r"[rm]?u|rumu|(un|not|non)(grade?able|assessable)|inadequate")
_NO_RETINOPATHY = re.compile(r"no(ne|rmal|dr|(apparent)?(diabetic)?(retinopathy|dr))")
_NAMES = re.compile(
    r"(mild|moderate|(?:very)?severe)(?:npdr|nonproliferative)?(?:dr|(?:diabetic)?retinopathy)?"
    r"|(proliferative|pdr)(?:dr|(?:diabetic)?retinopathy)?"
)
_BY_NAME = {"mild": 1, "moderate": 2, "severe": 3, "verysevere": 3, "proliferative": 4, "pdr": 4}
# P says whether there are laser scars.
_CODE = re.compile(r"r([012]|3[as]?)(?:m([01u]))?(?:p[01]?)?")
# R2 spans moderate and severe. R3 is proliferative, be it active or stable.
_BY_CODE = {"0": 0, "1": 1, "2": 2, "3": 4}
_FLAGS = dict.fromkeys(("yes", "y", "true", "1", "present", "m1"), True)
_FLAGS |= dict.fromkeys(("no", "n", "false", "0", "absent", "none", "m0"), False)
# Only at risk 2 do exudates lie within a disc's diameter of the fovea, which is what M1 means.
_BY_RISK = {"0": False, "1": False, "2": True}


@dataclass(frozen=True)
class Grade:
    """One row's grade. What the row does not say is None."""

    retinopathy: int | None = None
    maculopathy: bool | None = None
    referable: bool | None = None
    ungradable: bool = False


def is_grade_header(key: str) -> bool:
    return bool(len(key) > 1 and (_RETINOPATHY.fullmatch(key) or _MACULOPATHY.fullmatch(key)))


def read_grades(
    table: pd.DataFrame, title: str, scale: Scale | None, column: str | None = None
) -> dict[int, Grade]:
    """Each line's grade, or nothing if no column holds grades. `column` is the retinopathy's."""
    general = [
        name for name in _named(table, _ANY_GRADE) if scale or holds_written_grades(table[name])
    ]
    chosen = [
        _only(names, title)
        for names in (
            [column] if column else _named(table, _RETINOPATHY) or general,
            _named(table, _MACULOPATHY),
            _named(table, _REFERABLE),
        )
    ]
    if not any(chosen):
        return {}
    reader = _Reader(title, scale or _evident_scale(table, chosen[0]), *chosen)
    grades: dict[int, Grade] = {}
    known: dict[tuple[str, ...], Grade] = {}
    rows = zip(*(table[name] if name else [""] * len(table) for name in chosen), strict=True)
    for line, cells in zip(table.index, rows, strict=True):
        if cells not in known:
            known[cells] = reader.grade(line, *cells)
        grades[line] = known[cells]
    return grades


def holds_written_grades(cells: pd.Series) -> bool:
    """Whether a column has grades such as `R1M0` or `moderate NPDR`, which tell their own scale."""
    words = map(_word, cells.unique())
    return any(_CODE.fullmatch(word) or _NAMES.fullmatch(word) for word in words)


def _named(table: pd.DataFrame, known: re.Pattern[str]) -> list[str]:
    matches = {name: known.fullmatch(column_key(name)) for name in table.columns}
    final = [name for name, match in matches.items() if match and match[1]]
    return final or [name for name, match in matches.items() if match]


def _only(names: list[str], title: str) -> str | None:
    if len(names) > 1:
        raise UsageError(
            f"The table {title} has grades in the columns {' and '.join(map(repr, names))}: "
            "rename all but one."
        )
    return next(iter(names), None)


def _word(cell: str) -> str:
    """A cell without case or punctuation. Numbers such as -1 and 0.1 keep theirs."""
    cell = normalize("NFKC", cell)
    if cell.lower() in BLANKS:
        return ""
    return column_key(cell) if re.search("[A-Za-z]", cell) else re.sub(r"[.,]0+$", "", cell)


def _evident_scale(table: pd.DataFrame, column: str | None) -> Scale | None:
    """What bare numbers mean, if the table shows it: 3 is severe, or else proliferative."""
    if column is None:
        return None
    keys, key = set(map(column_key, table.columns)), column_key(column)
    if key in ("r", "rgrade") and keys & {"m", "mgrade"}:
        return "english"
    # Messidor's table has IDRiD's columns and this one, but a scale of its own.
    is_idrids = {"imagename", _RISK} <= keys and "ophthalmologicdepartment" not in keys
    has_four = "4" in map(_word, table[column].unique())
    return "international" if is_idrids or has_four or "icdr" in key else None


@dataclass(frozen=True)
class _Reader:
    title: str
    scale: Scale | None
    retinopathy: str | None
    maculopathy: str | None
    referable: str | None

    def grade(self, line: int, retina: str, macula: str, refer: str) -> Grade:
        level, coded = self._level(line, retina)
        maculopathy = self._flag(line, macula or coded, self.maculopathy)
        if coded and maculopathy != _FLAGS.get(coded):
            raise self._refusal(line, macula, self.maculopathy, f"it contradicts {retina!r}")
        unseen = any(_UNGRADABLE.fullmatch(_word(cell)) for cell in (retina, macula, coded, refer))
        referable = self._flag(line, refer, self.referable)
        if referable is None and (maculopathy or (level or 0) >= 2):
            referable = True
        elif referable is None and level is not None and not unseen:
            # Mild retinopathy is referable with maculopathy, so an empty cell leaves that open.
            referable = None if level and self.maculopathy and maculopathy is None else False
        return Grade(level, maculopathy, referable, unseen and not referable)

    def _level(self, line: int, cell: str) -> tuple[int | None, str]:
        """The international grade, and the cell's code for the macula if it has one."""
        word = _word(cell)
        if not word or _UNGRADABLE.fullmatch(word):
            return None, ""
        if _NO_RETINOPATHY.fullmatch(word):
            return 0, ""
        if named := _NAMES.fullmatch(word):
            return _BY_NAME[named[1] or named[2]], ""
        if self.scale == "international" and word in ("0", "1", "2", "3", "4"):
            return int(word), ""
        code = _CODE.fullmatch(word) or (self.scale == "english" and _CODE.fullmatch(f"r{word}"))
        if code and self.scale != "international":
            return _BY_CODE[code[1][0]], f"m{code[2]}" if code[2] else ""
        advice = {
            "international": "the international scale has 0 to 4, their names, and ungradable",
            "english": "the English scale has R0 to R3, with M0 or M1, and U",
            None: "write 0 to 4 with --scale international, or R0 to R3",
        }[self.scale]
        if self.scale is None and word in _BY_CODE:
            advice = "say what its numbers mean with --scale international or --scale english"
        raise self._refusal(line, cell, self.retinopathy, advice)

    def _flag(self, line: int, cell: str, column: str | None) -> bool | None:
        word, is_risk = _word(cell), column_key(column or "").endswith(_RISK)
        if not word or _UNGRADABLE.fullmatch(word):
            return None
        if word not in (flags := _BY_RISK if is_risk else _FLAGS):
            allowed = "0, 1 or 2" if is_risk else "yes, no or ungradable"
            raise self._refusal(line, cell, column, f"write {allowed}, or leave it empty")
        return flags[word]

    def _refusal(self, line: int, cell: str, column: str | None, advice: str) -> UsageError:
        return UsageError(
            f"Line {line} of the table {self.title} has {cell!r} under {column!r}: {advice}."
        )
