"""`train`: fit a method, or only its score, on the labelled photographs of some stores."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from exudask.api.arguments import Paths, as_list
from exudask.errors import UsageError
from exudask.execution.engine import Compute
from exudask.execution.schedulers import open_engine
from exudask.exporting.outputs import check_model_path
from exudask.learning.cohort import StoreCohort, training_members
from exudask.learning.recalibration import recalibrate, unseen_members
from exudask.methods.abilities import TrainableMethod
from exudask.methods.base import Method
from exudask.models.model import Model
from exudask.screening.run_choice import ModelLike, method_for, requested_method
from exudask.store.snapshot import Snapshot
from exudask.study.catalogue import Catalogue
from exudask.study.results_table import FOUND_COLUMNS
from exudask.study.selection import column_named


def train(
    stores: Paths,
    output: str | Path | None = None,
    *,
    method: str | None = None,
    model: ModelLike | None = None,
    settings: Mapping[str, Any] | None = None,
    calibrate_only: bool = False,
    sensitivity: float = 0.95,
    by: str | None = None,
    holdout: float = 0.0,
    patient_column: str | None = None,
    seed: int = 0,
    **compute: Unpack[Compute],
) -> Model:
    """Fit a model, and save it to `output` if given. The same seed gives the same model.

    `model` is where fine-tuning or calibration starts. The threshold is set to flag the share
    `sensitivity` of held-out photographs with exudates; with `calibrate_only`, `by` gives each
    value of that column its own. The share `holdout` of the patients is left for `evaluate`.

    >>> model = exudask.train("study.zarr", "mine.npz", calibrate_only=True, by="camera")
    """
    if not 0 < sensitivity <= 1 or not 0 <= holdout < 1 or seed < 0:
        raise UsageError(
            "--sensitivity and --holdout are shares such as 0.95, and --seed is 0 or more."
        )
    if by and not calibrate_only:
        raise UsageError("--by goes with --calibrate-only.")
    snapshots = [Snapshot.open(store) for store in as_list(stores)]
    if not snapshots:
        raise UsageError("Give a store to train on.")
    if output is not None:
        check_model_path(output)
    start = requested_method(method, model, settings, None)
    start = start or method_for(snapshots[0], method=None, run=None, settings=settings)
    if cut_offs := start.cut_offs.given:
        raise UsageError(f"{min(cut_offs)} is a setting of `screen`: training takes --sensitivity.")
    by = by and column_named(Catalogue(snapshots[0], None).table, by)
    if by in FOUND_COLUMNS:
        raise UsageError(f"--by takes a fact about the photograph, and {by} is a result.")
    members = training_members(snapshots, patient_column, by, holdout, seed)
    with open_engine("train", **compute) as engine:
        if calibrate_only:
            unseen = StoreCohort(engine, start, unseen_members(start, members), seed, sensitivity)
            fitted, builds_on_start = recalibrate(start, unseen, by), True
        else:
            cohort = StoreCohort(engine, start, members, seed, sensitivity)
            learner = _trainable(start, cohort)
            fitted = replace(learner.fit(cohort), calibrated_by=None, calibrations={})
            builds_on_start = learner.fine_tunes
    hashes = {member.labelled.item.photo["sha256"] for member in members}
    fitted = replace(
        fitted,
        settings=start.chosen_settings,
        trained_on=tuple(sorted(hashes.union(start.model.trained_on if builds_on_start else ()))),
        credit=start.model.credit if builds_on_start else "",
    )
    if output is not None:
        fitted.save(output)
    return fitted


def _trainable(method: Method[Any], cohort: StoreCohort) -> TrainableMethod[Any]:
    if not isinstance(method, TrainableMethod):
        raise UsageError(f"The method {method.name} learns no weights: use --calibrate-only.")
    if method.needs_outlines and not any(e.outlined and e.has_exudates for e in cohort.examples):
        raise UsageError(
            f"Training {method.name} needs photographs with outlined exudates (ingest --masks); "
            "with labels alone, use --calibrate-only."
        )
    return method
