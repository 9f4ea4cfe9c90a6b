"""`evaluate`: how runs compare with a store's ground truth, on photographs new to their models."""

import json
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from exudask.api.arguments import as_list
from exudask.atomic_files import atomic_file, write_atomically
from exudask.errors import UsageError
from exudask.execution.engine import Compute
from exudask.execution.schedulers import open_engine
from exudask.exporting.outputs import local_path, output_folder
from exudask.learning.auditing import table_measures, to_screen
from exudask.learning.cases import Question, question_for
from exudask.learning.counted import seen_in_training
from exudask.learning.measuring import measure_pixels, outlined_rows, store_measures
from exudask.lesion_types import EXUDATES, lesion_type_named
from exudask.models.model import Model
from exudask.rendering.comparison import comparison_table
from exudask.screening.coordinator import Coordinator, Plan
from exudask.screening.run_choice import ModelLike, runs_to_compare
from exudask.store.repair import repair
from exudask.store.runs import Run, register
from exudask.store.snapshot import Snapshot
from exudask.store.writer import Writer
from exudask.study.catalogue import Catalogue
from exudask.study.results_table import FOUND_COLUMNS
from exudask.study.selection import Where, column_named, rows_matching


@dataclass(frozen=True)
class Evaluation:
    """`runs` has each run's measures as JSON values; `docs/training.md` describes them."""

    runs: dict[str, dict[str, Any]]

    @property
    def table(self) -> pd.DataFrame:
        return comparison_table(self.runs)

    def _repr_html_(self) -> str:
        return str(self.table.to_html())


def evaluate(
    store: str | Path,
    *,
    method: str | Iterable[str] | None = None,
    model: ModelLike | Iterable[ModelLike] | None = None,
    run: str | Iterable[str] | None = None,
    all_runs: bool = False,
    settings: Mapping[str, Any] | None = None,
    level: str = "photograph",
    target: str | None = None,
    lesion_type: str = EXUDATES,
    where: Where | None = None,
    by: str | Iterable[str] | None = None,
    patient_column: str | None = None,
    json_file: str | Path | None = None,
    plots: str | Path | None = None,
    **compute: Unpack[Compute],
) -> Evaluation:
    """Measure the named methods, models and runs, or else the current run, against the truth.

    `level` is "photograph", "eye" or "visit". `target` is "exudates", "maculopathy" or "referral",
    by default the first of exudates and referral that is graded. Another `lesion_type` measures
    only its pixels and lesions. Graded photographs that a run has not screened are screened first.

    >>> audited = exudask.evaluate("study.zarr", level="visit", target="referral", by="clinic")
    >>> [(run["audit"]["sensitivity"], run["audit"]["npv"]) for run in audited.runs.values()]
    [(0.952, 0.991)]
    """
    snapshot, lesion_type = Snapshot.open(store), lesion_type_named(lesion_type)
    models = [model] if isinstance(model, Model | str | Path) else list(model or ())
    chosen = runs_to_compare(snapshot, as_list(method), models, as_list(run), all_runs, settings)
    by = list(dict.fromkeys(as_list(by)))
    if lesion_type != EXUDATES:
        if level != "photograph" or target or by:
            raise UsageError(
                "--lesion-type measures pixels and lesions: give no --level, --target or --by."
            )
        able = [pair for pair in chosen if lesion_type in pair[0].lesion_types]
        chosen = able if all_runs and able else chosen
        for each, _ in chosen:
            lesion_type_named(lesion_type, each.lesion_types)
    json_path, folder = (
        json_file and json_file_path(json_file),
        plots and output_folder(plots, "plots"),
    )
    with ExitStack() as stack:
        job = _Job(stack, snapshot, where, patient_column, compute)
        measured = {
            each.name: job.of_table(each, fitted, level, target, by)
            if lesion_type == EXUDATES
            else job.of_lesions(each, fitted, lesion_type)
            for each, fitted in chosen
        }
    if json_path:
        write_atomically(json_path, json.dumps({"runs": measured}, indent=1).encode())
    if folder:
        from exudask.rendering.curves import draw_curves

        for name, figure in draw_curves(measured).items():
            with atomic_file(folder / f"{name}.png") as draft:
                figure.savefig(draft, dpi=150)
    return Evaluation(measured)


class _Job:
    """It takes the lease only to screen or to store, so an audit can run beside `screen`."""

    def __init__(
        self,
        stack: ExitStack,
        store: Snapshot,
        where: Where | None,
        patient_column: str | None,
        compute: Compute,
    ) -> None:
        self._stack, self._store = stack, store
        self._where, self._patient_column = where, patient_column
        self._engine = cache(lambda: stack.enter_context(open_engine("evaluate", **compute)))

    def of_table(
        self, run: Run, model: Model, level: str, target: str | None, by: list[str]
    ) -> dict[str, Any]:
        catalogue = self._catalogue(run)
        question = question_for(catalogue, level, target)
        for name in by:
            column_named(catalogue.table, name)
        missing = to_screen(catalogue, model, question, self._candidates(catalogue))
        catalogue = self._screened(catalogue, run, model, missing)
        chosen = self._chosen(catalogue)
        measures = table_measures(catalogue, model, question, chosen, by)
        if question == Question():
            pixels, each = measure_pixels(catalogue, self._engine(), model, chosen, EXUDATES)
            measures |= pixels
            if not self._where:
                store_measures(self._writer(), run.name, measures, each)
        return measures

    def of_lesions(self, run: Run, model: Model, lesion_type: str) -> dict[str, Any]:
        catalogue = self._catalogue(run)
        rows = outlined_rows(catalogue, self._candidates(catalogue), lesion_type)
        if rows.empty:
            raise UsageError(
                f"No photograph has a mask of {lesion_type}: use `exudask ingest` with --masks."
            )
        new = rows[~seen_in_training(catalogue.table, model.trained_on)[rows.index]]
        missing = list(new["photo_id"][new["status"] == "pending"])
        catalogue = self._screened(catalogue, run, model, missing)
        chosen = self._chosen(catalogue)
        pixels, each = measure_pixels(catalogue, self._engine(), model, chosen, lesion_type)
        counts = {"judged": len(each), "unjudged": len(new) - len(each)}
        counts["left_out"] = len(rows) - len(new)
        about = {"method": run.method, "lesion_type": lesion_type, "validation": {}}
        return about | {"counts": counts} | pixels

    def _catalogue(self, run: Run) -> Catalogue:
        name = run.name if run.name in self._store.state.runs else None
        return Catalogue(self._store, name, patient_column=self._patient_column)

    def _chosen(self, catalogue: Catalogue) -> pd.Index:
        return rows_matching(catalogue.table, self._where or {}).index

    def _candidates(self, catalogue: Catalogue) -> pd.Index:
        """The rows that `where` may choose, whatever screening them finds."""
        table, where = catalogue.table, self._where or {}
        known = {n: where[n] for n in where if column_named(table, n) not in FOUND_COLUMNS}
        return rows_matching(table, known).index

    def _screened(self, catalogue: Catalogue, run: Run, model: Model, ids: list[str]) -> Catalogue:
        if catalogue.run and not ids:
            return catalogue
        register(self._writer(), run, model)
        Coordinator(self._writer(), self._engine(), Plan(run, only=ids)).run()
        return self._catalogue(run)

    def _writer(self) -> Writer:
        if not isinstance(self._store, Writer):
            self._store = self._stack.enter_context(Writer(self._store.backend.url))
            repair(self._store)
        return self._store


def json_file_path(path: str | Path) -> Path:
    file = local_path(path)
    if file.suffix.lower() != ".json" or file.name == "zarr.json":
        raise UsageError(f"--json takes a file such as measures.json, not {path}.")
    return file
