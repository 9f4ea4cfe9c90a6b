"""`report`: review pages that open from disk, with no server and no network."""

import re
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Unpack

from exudask.api.arguments import as_list
from exudask.api.export import Exported
from exudask.atomic_files import private_folder, write_atomically
from exudask.errors import UsageError
from exudask.execution.engine import Compute
from exudask.execution.schedulers import open_engine
from exudask.exporting.outputs import output_folder
from exudask.rendering.listing import Listing
from exudask.rendering.worklist import choose_pictured, review_order
from exudask.reviewing.accuracy import accuracy_of
from exudask.reviewing.contents import Contents
from exudask.reviewing.pictures import files_of
from exudask.store.marks import Marks
from exudask.study.selection import Where
from exudask.study.study import Study

_TAG_LENGTH = 12
_OURS = re.compile(r"[a-z]+\.(css|js)|[0-9a-f]{16,}(-\w+)?\.(js|jpg|small\.jpg)|\..*")


def report(
    store: str | Path,
    output: str | Path,
    *,
    method: str | None = None,
    run: str | None = None,
    pictures: int = 200,
    where: Where | None = None,
    since: object = None,
    columns: str | Iterable[str] | None = None,
    patient_column: str | None = None,
    note: str = "",
    **compute: Unpack[Compute],
) -> Exported:
    """Write `output/index.html`, which lists every row and has `pictures` of the worst.

    `where` and `since` narrow it to some rows of the table, and `note` is shown at the top.
    `columns` names those of your own columns that it shows: by default all, or in a pseudonymised
    store none. It replaces an earlier report in `output`, with its pictures, once it is complete.

    >>> exudask.report("study.zarr", "south", where={"clinic": "South"})
    """
    if pictures < 0:
        raise UsageError("--pictures must be 0 or more.")
    study = Study(
        store, method=method, run=run, where=where, since=since, patient_column=patient_column
    )
    contents = Contents(study, as_list(columns), where, since)
    history = Marks(study.store.backend).history()
    accuracy = accuracy_of(contents, history)
    rows, withheld = contents.rows, contents.withheld(handed_on=True)
    allowed = rows[~withheld]
    mistakes = accuracy.mistakes if accuracy else []
    chosen = choose_pictured(allowed.iloc[review_order(allowed)], mistakes, pictures)
    listing = Listing(rows, contents.given, rows.index.isin(chosen), withheld)
    pages = contents.pages(listing, folder=f"files-{uuid.uuid4().hex[:_TAG_LENGTH]}", note=note)
    script = f"const ROWS = {contents.as_json(listing.whole(), history)};\n"

    root = output_folder(output, "report pages")
    folder = private_folder(root / pages.folder)
    try:
        _write(folder, pages.files() | {"rows.js": script.encode()})
        types = study.run.lesion_types if study.run else ()
        items = study.catalogue.items(rows.loc[chosen])
        tasks = (partial(files_of, study.store, item, types) for item in items)
        with open_engine("report", **compute) as engine:
            # The files are written here, since workers need not share this machine's disk.
            for files in engine.map(tasks, "report pictures", len(chosen)):
                _write(folder, files)
        write_atomically(root / "index.html", pages.index(accuracy).encode())
    except BaseException:
        _remove_ours(folder)
        raise
    for earlier in set(root.glob("files-" + "[0-9a-f]" * _TAG_LENGTH)) - {folder}:
        _remove_ours(earlier)
    return Exported.of(study)


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        write_atomically(folder / name, content)


def _remove_ours(folder: Path) -> None:
    for file in folder.iterdir():
        if file.is_file() and _OURS.fullmatch(file.name):
            file.unlink()
    with suppress(OSError):  # A reader has saved something in it.
        folder.rmdir()
