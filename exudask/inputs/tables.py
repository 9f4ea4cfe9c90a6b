"""Tables as spreadsheets save them, read as text."""

import codecs
import csv
import io
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import islice, zip_longest

import pandas as pd

from exudask.errors import BadPhoto, UsageError
from exudask.inputs import locations
from exudask.inputs.formats import has_picture_extension
from exudask.inputs.workbooks import read_sheets

#: A row's line number, and its cells without the empty ones at its end.
type Row = tuple[int, list[str]]
Recogniser = Callable[[str], bool]

#: How programs and people write "no value", in lower case.
BLANKS = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "-"))

_SAMPLE = 60
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u202a\u202c\x1a"))


def read_table(
    path: str | os.PathLike[str], *, is_header: Recogniser = lambda _: False, title: str = ""
) -> pd.DataFrame:
    """Read a CSV, TSV, text, xlsx or Parquet table, as stripped text indexed by line number.

    Column names are lower-cased, and unnamed columns become `column 1` and so on. `is_header` tells
    the names that the caller expects, which finds the header under a title, and the right sheet.
    `title` is what messages call the table.
    """
    title = title or locations.printable(os.fspath(path))
    try:
        data = locations.read_bytes(os.fspath(path))
    except (OSError, BadPhoto) as error:
        reason = str(error) if isinstance(error, BadPhoto) else locations.why_unreadable(error)
        raise UsageError(f"Cannot read the table {title}: {reason}.") from None
    if data.startswith((b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        rows = _binary_rows(data, is_header, title)
    else:
        is_list = locations.split(os.fspath(path))[1].lower().endswith(".txt")
        rows = _text_rows(data, is_header, title, "\t" if is_list else ",;\t")
    if not rows:
        raise UsageError(f"The table {title} is empty.")
    return _under_header(rows, is_header, title)


def column_key(name: str) -> str:
    """A column's name without case, spaces or punctuation: `Image name` and `image_name` agree."""
    return re.sub(r"[\W_]", "", name.casefold())


def chosen_column(table: pd.DataFrame, name: str, title: str, *, list_others: bool = True) -> str:
    """The column that a user names, however they spell it."""
    alike = [str(column) for column in table.columns if column_key(column) == column_key(name)]
    if name.strip().lower() in alike:
        return name.strip().lower()
    if len(alike) != 1:
        others = f"; it has: {', '.join(table.columns)}" if list_others else ""
        raise UsageError(f"The table {title} has no column {name!r}{others}.")
    return alike[0]


def picture_columns(table: pd.DataFrame) -> list[str]:
    """The columns that hold mostly names of picture files."""
    samples = {name: list(islice(filter(None, table[name]), _SAMPLE)) for name in table.columns}
    return [
        name for name, cells in samples.items() if 2 * sum(map(_names_picture, cells)) > len(cells)
    ]


def _names_picture(cell: str) -> bool:
    return has_picture_extension(locations.printable(cell))


def _clean(lines: Iterable[tuple[int, Iterable[str]]]) -> list[Row]:
    rows = []
    for line, raw in lines:
        cells = [(cell if cell.isascii() else cell.translate(_INVISIBLE)).strip() for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not (len(cells) == 1 and re.fullmatch(r"```\w*", cells[0])):
            rows.append((line, cells))
    return rows


def _text_rows(data: bytes, is_header: Recogniser, title: str, usual: str) -> list[Row]:
    marked = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if marked else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(
            f"Line {line} of the table {title} is not UTF-8 text: save it as CSV UTF-8 or xlsx."
        ) from None
    if "\0" in text:
        raise UsageError(f"The table {title} is not UTF-8 text: save it as CSV UTF-8 or xlsx.")

    def parse(delimiter: str, limit: int | None = None) -> list[Row]:
        stream = io.StringIO(text if limit is None else text[: 2**16], newline="")
        reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=not limit)
        try:
            return _clean((reader.line_num, cells) for cells in islice(reader, limit))
        except csv.Error:
            raise UsageError(
                f"The table {title} has unbalanced quotes at or above line {reader.line_num}."
            ) from None

    def fitness(delimiter: str) -> tuple[bool, float]:
        rows = parse(delimiter, _SAMPLE)
        # In a plain list of paths, commas and semicolons are parts of names.
        split = sum(len(cells) > 1 for _, cells in rows) if delimiter in usual else 0
        return _named_header(rows, is_header) is not None, split or -(delimiter not in usual)

    best = max(",;\t|", key=fitness)
    return parse(best)


def _binary_rows(data: bytes, is_header: Recogniser, title: str) -> list[Row]:
    try:
        if data.startswith(b"PAR1"):
            table = pd.read_parquet(io.BytesIO(data), dtype_backend="pyarrow")
            table = table.reset_index(drop=not any(table.index.names))
            return _sheet_rows([table.columns, *table.itertuples(index=False)])
        book = read_sheets(data)
    except MemoryError, ImportError:
        raise
    except Exception:  # A damaged archive fails in many ways.
        raise UsageError(
            f"The table {title} is damaged, locked or in another format: save it as xlsx or CSV."
        ) from None
    filled = list(filter(None, map(_sheet_rows, book)))
    named = [rows for rows in filled if _named_header(rows, is_header) is not None]
    if len(candidates := named or filled) > 1:
        raise UsageError(
            f"The table {title} has {len(candidates)} sheets that could be meant: "
            "save the right one by itself."
        )
    return candidates[0] if candidates else []


def _sheet_rows(values: Iterable[Iterable[object]]) -> list[Row]:
    return _clean((line, map(_as_text, row)) for line, row in enumerate(values, 1))


def _as_text(value: object) -> str:
    if pd.isna(value) is True:
        return ""
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _usual_filling(rows: list[Row]) -> int:
    """How many cells most rows fill."""
    counts = Counter(sum(map(bool, cells)) for _, cells in rows[:_SAMPLE])
    return max(counts, key=lambda count: (counts[count], count), default=0)


def _named_header(rows: list[Row], is_header: Recogniser) -> int | None:
    """The row above the data that holds an expected name, and names the most columns."""
    widths = {}
    for place, (_, cells) in enumerate(rows[:_SAMPLE]):
        if any(map(_names_picture, cells)):
            break
        if any(is_header(column_key(cell)) for cell in cells):
            widths[place] = len(cells)
    return max(widths, key=widths.__getitem__, default=None)


def _continues_header(header: list[str], cells: list[str], is_header: Recogniser) -> bool:
    """Whether a row is the lower half of a header whose cells are merged over two rows."""
    repeated = (name for name, cell in zip(header, cells, strict=False) if name == cell)
    return any(map(is_header, map(column_key, repeated))) and not any(map(_names_picture, cells))


def _ends_in_total(body: list[Row]) -> bool:
    """Whether the last row is a word and figures that count or add up the others."""
    *above, last = (cells for _, cells in body)
    word, *figures = filter(None, last)
    if not all(re.fullmatch(r"[\d.,]+ ?%?( [^\W\d]+)*", cell) for cell in figures):
        return False
    if column_key(word) != "sum":
        return column_key(word) in ("total", "totals", "grandtotal")
    # Sum is a surname too, so its row has to lack what makes the others data.
    columns = list(zip_longest(last, *above, fillvalue=""))
    for cell, *others in columns:
        if others and all(map(_names_picture, others)):
            return cell in ("", word, str(len(others)))
    return any(_adds_up(cell, others) for cell, *others in columns)


def _adds_up(total: str, cells: list[str]) -> bool:
    numbers = [int(cell) for cell in cells if re.fullmatch(r"\d{1,18}", cell)]
    return total == str(sum(numbers)) and sum(map(bool, numbers)) > 1


def _under_header(rows: list[Row], is_header: Recogniser, title: str) -> pd.DataFrame:
    place = _named_header(rows, is_header)
    if place is None:
        usual = _usual_filling(rows)
        place = next(at for at, (_, cells) in enumerate(rows) if sum(map(bool, cells)) >= usual)
    header = rows[place][1]
    if any(map(_names_picture, header)) or (len(header) == 1 and re.search(r"[/\\]", header[0])):
        header, body = [], rows
    else:
        # Tables that were pasted together repeat their header.
        body = [row for row in rows[place + 1 :] if row[1] != header]
    if header and body and _continues_header(header, body[0][1], is_header):
        body = body[1:]
    if body and _ends_in_total(body):
        body = body[:-1]
    width = len(header) or max((len(cells) for _, cells in body), default=0)
    if wide := next((line for line, cells in body if len(cells) > width), None):
        raise UsageError(
            f"Line {wide} of the table {title} has more cells than its header: "
            "name every column, and quote values that hold the separator."
        )
    names = [" ".join(name.lower().split()) for name in header] or [""] * width
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise UsageError(f"The table {title} has two columns named {twice[0]!r}: rename one.")
    table = pd.DataFrame(
        [cells + [""] * (width - len(cells)) for _, cells in body],
        index=[line for line, _ in body],
        columns=[name or f"column {number}" for number, name in enumerate(names, 1)],
        dtype=object,
    )
    return table.loc[:, [bool(name) or any(table.iloc[:, at]) for at, name in enumerate(names)]]
