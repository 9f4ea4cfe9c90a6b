"""From what a user names (folders, files, globs, URLs, tables, zarr arrays) to the files meant."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

from exudask.errors import StorageError, UsageError
from exudask.inputs import formats, locations, zarr_listing
from exudask.inputs.folders import list_folder
from exudask.inputs.found import Found, found
from exudask.inputs.locations import locate, printable
from exudask.inputs.visit_columns import DateOrder
from exudask.inputs.walk import Walk

_TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet")


def discover(
    inputs: Sequence[str],
    *,
    exclude: Sequence[str] = (),
    id_column: str | None = None,
    needs_ids: bool = True,
    path_column: str | None = None,
    patient_column: str | None = None,
    date_order: DateOrder | None = None,
    passed_over: Counter[str] | None = None,
    read_exports: bool = False,
) -> Iterator[Found]:
    """Check every input now, raising `UsageError`, then stream the files in a fixed order.

    Folders in `exclude`, stores and exports are skipped whole; `read_exports` is for masks that
    were exported and corrected. What is skipped is counted in `passed_over`, under plural nouns,
    as the stream is consumed. The columns and `date_order` are those of tables of paths.
    Without `needs_ids`, an input may lack `id_column`, and its files then have no pseudonym.
    """
    if date_order not in (None, "dmy", "mdy"):
        raise UsageError(f"--date-order is dmy or mdy, not {date_order!r}.")
    counts = Counter[str]() if passed_over is None else passed_over
    excluded = [locations.canonical_folder(locations.to_address(os.fspath(e))) for e in exclude]
    walk = partial(Walk, exclude=excluded, passed_over=counts, read_exports=read_exports)
    streams: list[Iterable[Found]] = []
    for number, given in enumerate(map(os.fspath, inputs), 1):
        title = f"number {number}" if id_column else printable(given)
        if not given:
            raise UsageError("An input is empty: name a folder, file, glob, URL or table of paths.")
        address = locations.to_address(given)
        name = locations.split(address)[1]
        facts = _examine(address, title)
        is_table = facts is not None and facts.kind != "folder" and name.lower().endswith(_TABLES)
        if is_table:
            from exudask.inputs.path_table import Choices, read_path_table

            choices = Choices(path_column, id_column, patient_column, date_order, needs_ids)
            streams.append(read_path_table(address, title, choices, counts))
        elif id_column and needs_ids:
            raise UsageError(f"--id-column needs tables of paths, and input {title} is not one.")
        elif facts is None:
            streams.append(_glob(address, title, walk))
        elif facts.kind == "folder" and not (
            locations.is_web(address) and formats.has_picture_extension(name)
        ):
            may_be_zarr = not (read_exports or locations.is_web(address))
            if may_be_zarr and zarr_listing.is_zarr(address):
                streams.append(zarr_listing.named_images(address, title, counts))
            else:
                streams.append(walk(address))
        else:
            streams.append(_file(address, facts, walk))
    return chain.from_iterable(streams)


def _file(address: str, facts: locations.Facts, walk: Callable[..., Walk]) -> Iterator[Found]:
    folder, name = locations.split(address)
    root = locations.canonical_folder(folder)
    # On an object store, the name that was meant for a folder may be an object's too.
    may_be_folder = locations.has_keys(address) and not formats.has_picture_extension(name)
    if may_be_folder and _holds_anything(address):
        yield from walk(address)
        if address.endswith("/") or not facts.size:
            return
    if not locations.is_web(address):
        address = address.rstrip("/") if locations.has_keys(address) else locations.join(root, name)
    yield found(address, name, root, facts)


def _holds_anything(address: str) -> bool:
    try:
        return bool(list_folder(address))
    except PermissionError, FileNotFoundError:
        return False


def _is_glob(address: str) -> bool:
    return bool(re.search(r"[*?[]", printable(address)))


def _examine(address: str, title: str) -> locations.Facts | None:
    """An input's facts, or None if there is no such name and it may be a glob."""
    try:
        return locations.examine(address)
    except UsageError, StorageError, MemoryError:
        raise
    except Exception as error:  # Each object store has errors of its own.
        if isinstance(error, FileNotFoundError | NotADirectoryError) and _is_glob(address):
            return None
        reason = locations.why_unreadable(error)
        raise UsageError(f"Cannot read the input {title}: {reason}.") from None


def _glob(address: str, title: str, walk: Callable[..., Walk]) -> Iterator[Found]:
    pattern: list[str] = []
    folder, exists = address.rstrip("/"), False
    while _is_glob(folder) and not exists:
        folder, name = locations.split(folder)
        pattern.insert(0, name)
        exists = bool(locations.plain_path(folder)) and _exists(folder)
    matches = iter(walk(folder, pattern=pattern) if exists else ())
    if (first := next(matches, None)) is None:
        raise UsageError(f"No photograph matches {title}.")
    return chain([first], matches)


def _exists(address: str) -> bool:
    system, path = locate(address)
    return bool(system.exists(path))
