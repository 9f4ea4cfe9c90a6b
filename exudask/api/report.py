"""`report`: review pages that open from disk, with no server and no network."""

import json
import shutil
import uuid
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from exudask.api.export import Exported
from exudask.atomic_files import write_atomically
from exudask.errors import UsageError
from exudask.execution.engine import Compute
from exudask.execution.schedulers import open_engine
from exudask.exporting.outputs import output_folder
from exudask.rendering.eye_files import eye_files
from exudask.rendering.pages import Pages
from exudask.rendering.worklist import choose_pictured, in_review_order, worst_mistakes
from exudask.store import sections
from exudask.store.runs import stored_model
from exudask.store.snapshot import Snapshot
from exudask.study.catalogue import Item
from exudask.study.items import mask_of, photo_of, truth_of
from exudask.study.results_table import RESULT_COLUMNS
from exudask.study.study import Study

_TAG_LENGTH = 12


def report(
    store: str | Path,
    output: str | Path,
    *,
    method: str | None = None,
    run: str | None = None,
    pictures: int = 200,
    where: Mapping[str, str] | None = None,
    since: object = None,
    note: str = "",
    **compute: Unpack[Compute],
) -> Exported:
    """Write `output/index.html`, which lists every row and has `pictures` of the worst.

    `where` and `since` narrow it to some rows of the table, and `note` is shown at the top. It
    replaces an earlier report in `output`, with all of its pictures, once it is complete.
    """
    if pictures < 0:
        raise UsageError("--pictures must be 0 or more.")
    study = Study(store, method=method, run=run, where=where, since=since)
    rows = in_review_order(study.table)
    mistakes = worst_mistakes(rows, _pixel_counts(study))
    narrowed = [f"{name} = {value}" for name, value in (where or {}).items()]
    pages = Pages(
        folder=f"files-{uuid.uuid4().hex[:_TAG_LENGTH]}",
        rows=rows,
        given_columns=[name for name in rows if name not in RESULT_COLUMNS],
        pictured=choose_pictured(rows, mistakes, pictures),
        mistakes=mistakes,
        evaluations=_evaluations(study.store),
        run=study.run,
        model=stored_model(study.store, study.run) if study.run else None,
        listing_unfinished=study.catalogue.listing_unfinished,
        narrowed=narrowed + [f"since {since}"] * (since is not None),
        note=note,
    )
    root = output_folder(output, "report pages")
    folder = root / pages.folder
    folder.mkdir()
    try:
        _write_files(study, pages, folder, **compute)
        write_atomically(root / "index.html", pages.index().encode())
    except BaseException:
        shutil.rmtree(folder)
        raise
    for earlier in set(root.glob("files-" + "[0-9a-f]" * _TAG_LENGTH)) - {folder}:
        shutil.rmtree(earlier)
    return Exported.of(study)


def _pixel_counts(study: Study) -> pd.DataFrame:
    return study.store.table(f"{sections.METRICS}/{study.run and study.run.name}").to_pandas()


def _evaluations(store: Snapshot) -> dict[str, Any]:
    stored = store.table(sections.EVALUATIONS).sort_by("run").to_pylist()
    return {row["run"]: json.loads(row["summary"]) for row in stored}


def _write_files(study: Study, pages: Pages, folder: Path, **compute: Unpack[Compute]) -> None:
    for name, content in pages.files():
        (folder / name).write_bytes(content)
    items = study.catalogue.items(pages.rows.loc[list(pages.pictured)])
    tasks = (partial(_render, study.store, item) for item in items)
    with open_engine("report", **compute) as engine:
        # The files are written here, since workers need not share this machine's disk.
        for files in engine.map(tasks, "report pictures", len(pages.pictured)):
            for name, content in files.items():
                (folder / name).write_bytes(content)


def _render(store: Snapshot, item: Item) -> dict[str, bytes]:
    assert item.result
    truth = truth_of(store, item) if item.truth and item.truth["length"] else None
    return eye_files(photo_of(store, item), mask_of(store, item), truth, item.result)
