"""`evaluate`: how runs compare with a store's ground truth, on photographs new to their models."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from exudask.api.arguments import as_list
from exudask.atomic_files import atomic_file, write_atomically
from exudask.errors import UsageError
from exudask.execution.engine import Compute
from exudask.execution.schedulers import open_engine
from exudask.exporting.outputs import local_path, output_folder
from exudask.learning.labelled import labelled_photos
from exudask.learning.measuring import measure_run
from exudask.models.model import Model
from exudask.rendering.comparison import comparison_table
from exudask.screening.coordinator import Coordinator, Plan
from exudask.screening.run_choice import ModelLike, runs_to_compare
from exudask.store.repair import repair
from exudask.store.runs import register
from exudask.store.snapshot import Snapshot
from exudask.store.writer import Writer
from exudask.study.catalogue import Catalogue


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
    by: str | None = None,
    patient_column: str | None = None,
    json_file: str | Path | None = None,
    plots: str | Path | None = None,
    **compute: Unpack[Compute],
) -> Evaluation:
    """Measure the named methods, models and runs, or else the current run, and store the measures.

    Labelled photographs that a run has not screened yet are screened first.
    """
    snapshot = Snapshot.open(store)
    models = [model] if isinstance(model, Model | str | Path) else list(model or ())
    chosen = runs_to_compare(snapshot, as_list(method), models, as_list(run), all_runs, settings)
    labelled = labelled_photos(Catalogue(snapshot, None), patient_column, by)
    if not labelled:
        raise UsageError(
            "No photograph is labelled: use `exudask ingest` with --masks or --labels."
        )
    json_path, folder = json_file and _json_path(json_file), plots and output_folder(plots, "plots")
    measured = {}
    with open_engine("evaluate", **compute) as engine, Writer(store) as writer:
        repair(writer)
        for each, fitted in chosen:
            register(writer, each, fitted)
            seen = set(fitted.trained_on)
            # Another photograph of a patient that the model knows would flatter it too.
            known = {photo.group for photo in labelled if photo.item.photo["sha256"] in seen}
            new = [photo.item.photo["photo_id"] for photo in labelled if photo.group not in known]
            Coordinator(writer, engine, Plan(each, only=new)).run()
            screened = labelled_photos(Catalogue(writer, each.name), patient_column, by)
            measured[each.name] = measure_run(writer, engine, each, fitted, screened, known, by)
    if json_path:
        write_atomically(json_path, json.dumps({"runs": measured}, indent=1).encode())
    if folder:
        from exudask.rendering.curves import draw_curves

        for name, figure in draw_curves(measured).items():
            with atomic_file(folder / f"{name}.png") as draft:
                figure.savefig(draft, dpi=150)
    return Evaluation(measured)


def _json_path(path: str | Path) -> Path:
    file = local_path(path)
    if file.suffix.lower() != ".json" or file.name == "zarr.json":
        raise UsageError(f"--json takes a file such as measures.json, not {path}.")
    return file
