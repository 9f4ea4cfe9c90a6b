"""The cells of an xlsx workbook, as somebody who looks at its sheets reads them."""

import io
import re
from contextlib import closing
from functools import cache
from typing import Any
from zipfile import ZipFile

_FORMAT_PART = re.compile(r'"([^"]*)"|\\(.)|([-/ ()])|([0#])|\[[^]]*\]|(.)')


def read_sheets(data: bytes) -> list[list[list[object]]]:
    """Each visible sheet's rows of values, from its first line on."""
    import openpyxl  # Slow to import, and seldom needed.

    with ZipFile(io.BytesIO(data)) as archive:
        parts = (name for name in archive.namelist() if name.endswith(".xml"))
        has_merged = any(b"mergeCell " in archive.read(name) for name in parts)
    # Streaming takes far less memory, but does not tell which cells are merged.
    book = openpyxl.load_workbook(io.BytesIO(data), read_only=not has_merged, data_only=True)
    with closing(book):
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        return [_rows(sheet, has_merged) for sheet in visible]


def _rows(sheet: Any, has_merged: bool) -> list[list[object]]:
    if not has_merged:
        sheet.reset_dimensions()  # Some programs understate a sheet's size.
    rows = [list(map(_shown, row)) for row in sheet.iter_rows()]
    # A merged cell belongs to every row beside it, but to one column: it may be a title.
    for merged in sheet.merged_cells.ranges if has_merged else ():
        column = merged.min_col - 1
        for row in rows[merged.min_row : merged.max_row]:
            row[column] = rows[merged.min_row - 1][column]
    return rows


def _shown(cell: Any) -> object:
    """A whole number keeps the zeros and separators that make it an identifier, as in 0042."""
    value: Any = None if cell.data_type == "e" else cell.value
    if type(value) not in (int, float) or value < 0 or value % 1:
        return value
    if not (pattern := _identifier_pattern(cell.number_format)):
        return value
    digits = str(int(value)).zfill(pattern.count(None))
    spare = len(digits) - pattern.count(None) + 1
    places = iter([digits[:spare], *digits[spare:]])
    return "".join(next(places) if part is None else part for part in pattern)


@cache
def _identifier_pattern(number_format: str) -> tuple[str | None, ...]:
    """The literal parts of a format such as `"P"0000`, with None for each digit. Else nothing."""
    parts = _FORMAT_PART.findall(number_format.partition(";")[0])
    if any(other for *_, other in parts) or sum(part[3] == "0" for part in parts) < 2:
        return ()
    return tuple(None if digit == "0" else "".join(text) for *text, digit, _ in parts)
