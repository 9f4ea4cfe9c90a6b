"""A table of paths as input: one file a row, with the row's other columns."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice
from unicodedata import normalize

import pandas as pd

from exudask.errors import UsageError
from exudask.inputs import locations
from exudask.inputs.cell_paths import Resolver
from exudask.inputs.found import Found
from exudask.inputs.tables import chosen_column, column_key, picture_columns, read_table
from exudask.inputs.visit_columns import DateOrder, read_patient
from exudask.inputs.visit_reader import VisitReader

_PATH_NAMES = ("uri", "url", "path", "filepath", "fullpath", "imagepath", "photopath", "imageurl")
_FILE_NAMES = ("file", "filename", "image", "imagename", "imagefile", "photo", "photograph")
_REQUESTS_AT_ONCE = 16


@dataclass(frozen=True)
class Choices:
    """What the user said about their tables."""

    path_column: str | None
    id_column: str | None
    patient_column: str | None
    date_order: DateOrder | None
    needs_ids: bool


def read_path_table(
    address: str, title: str, choices: Choices, counts: Counter[str]
) -> Iterator[Found]:
    """Check a table now, and stream its files. With an id column, no message quotes a cell."""
    path_column, id_column = choices.path_column, choices.id_column
    chosen = filter(None, (path_column, id_column, choices.patient_column))
    expected = {*_PATH_NAMES, *_FILE_NAMES, *map(column_key, chosen)}
    table = read_table(address, is_header=expected.__contains__, title=title)
    if path_column:
        paths = chosen_column(table, path_column, title, list_others=not id_column)
    else:
        paths = _path_column(table, title)
    if pathless := int((table[paths] == "").sum()):
        counts["table rows without a path"] += pathless
    table = table[table[paths] != ""]
    if table.empty:
        raise UsageError(f"The table {title} lists no files.")
    for scheme in {
        cell.partition("://")[0]: cell for cell in table[paths] if "://" in cell
    }.values():
        locations.locate(scheme)
    hidden, ids = {paths}, ""
    present = {column_key(name) for name in table.columns}
    if id_column and (choices.needs_ids or column_key(id_column) in present):
        ids = chosen_column(table, id_column, title, list_others=False)
        if ids == paths:
            raise UsageError("--id-column names the column of paths: choose one of pseudonyms.")
        if blank := table.index[table[ids] == ""].tolist():
            raise UsageError(f"Line {blank[0]} of the table {title} has no {ids!r}: fill it in.")
    if id_column:
        # Other columns of file names would give away what the pseudonym hides.
        hidden |= {name for name in picture_columns(table) if name != ids}
    resolve = Resolver(locations.canonical_folder(locations.split(address)[0]))
    shown = table.drop(columns=list(hidden))
    visits = VisitReader(
        shown, title, choices.patient_column, choices.date_order, quote=not id_column
    )
    if visits.patient:
        _refuse_shared_files(table[paths], table[visits.patient], resolve, title)
    return _stream(table, paths, ids, hidden, resolve, visits)


def _path_column(table: pd.DataFrame, title: str) -> str:
    pictures = picture_columns(table)
    by_path = [name for name in table.columns if column_key(name) in _PATH_NAMES]
    by_file = [name for name in table.columns if column_key(name) in _FILE_NAMES]
    tiers = (
        [name for name in by_path if name in pictures],
        [name for name in by_file if name in pictures and not by_path],
        pictures + by_path,
        by_file,
        ["column 1"] if list(table.columns) == ["column 1"] else [],
    )
    candidates = next(filter(None, tiers), [])
    if len(candidates) > 1:
        raise UsageError(
            f"The table {title} has paths in the columns {' and '.join(map(repr, candidates))}: "
            "choose one with --path-column."
        )
    if not candidates:
        raise UsageError(
            f"The table {title} has no column of paths: head it 'path', or use --path-column."
        )
    return str(candidates[0])


def _refuse_shared_files(
    paths: pd.Series, patients: pd.Series, resolve: Resolver, title: str
) -> None:
    """Only the few paths that look alike are looked up, to see whether they are one file."""
    alike: dict[str, list[tuple[int, str, str]]] = defaultdict(list)
    for line, cell, patient in zip(paths.index, paths, map(read_patient, patients), strict=True):
        if patient:
            alike[resolve.likeness(cell)].append((line, cell, patient))
    for rows in alike.values():
        if len({patient for *_, patient in rows}) == 1:
            continue
        owners: dict[str, tuple[int, str]] = {}
        for line, cell, patient in rows:
            first, owner = owners.setdefault(resolve(cell).uri, (line, patient))
            if owner != patient:
                raise UsageError(
                    f"Lines {first} and {line} of the table {title} give one file to two "
                    "patients: correct one of them."
                )


def _described(file: Found, columns: dict[str, str], pseudonym: str, visits: VisitReader) -> Found:
    patient, eye, taken_at = visits.read(columns)
    for name, column, value in (
        ("patient", visits.patient, patient),
        ("eye", visits.eye, eye),
        ("taken_at", visits.date, taken_at),
    ):
        if (column == name and value) or columns.get(name) == "":
            del columns[name]
    return replace(
        file, columns=columns, pseudonym=pseudonym, patient=patient, eye=eye, taken_at=taken_at
    )


def _stream(
    table: pd.DataFrame,
    paths: str,
    ids: str,
    hidden: set[str],
    resolve: Resolver,
    visits: VisitReader,
) -> Iterator[Found]:
    names = list(table.columns)
    rows = (dict(zip(names, cells, strict=True)) for cells in table.itertuples(False, None))
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        while batch := list(islice(rows, 256)):
            cells = [row[paths] for row in batch]
            is_remote = locations.is_url(resolve.root) or any(map(locations.is_url, cells))
            files = pool.map(resolve, cells) if is_remote else map(resolve, cells)
            for row, file in zip(batch, files, strict=True):
                columns = {
                    name: normalize("NFC", text) for name, text in row.items() if name not in hidden
                }
                yield _described(file, columns, row[ids] if ids else "", visits)
