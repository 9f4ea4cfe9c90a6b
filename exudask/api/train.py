"""`train`: fit a method, or only its score, on the labelled photographs of some stores."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from exudask.api.arguments import Paths, as_list
from exudask.errors import UsageError
from exudask.execution.engine import Compute
from exudask.execution.schedulers import open_engine
from exudask.exporting.outputs import check_model_path
from exudask.learning.cohort import Member, StoreCohort
from exudask.learning.labelled import labelled_photos
from exudask.methods.base import Method
from exudask.methods.calibration import decision_figures, fit_calibration
from exudask.methods.training import hold_out
from exudask.models.model import Model
from exudask.screening.run_choice import ModelLike, method_for, requested_method
from exudask.store.snapshot import Snapshot
from exudask.study.catalogue import Catalogue

log = logging.getLogger(__name__)

# Fewer photographs of either kind say too little about where a threshold belongs.
_LEAST_OF_EACH = 3
_LEAST_IN_A_GROUP = 10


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
    members = _members(snapshots, patient_column, by, holdout, seed)
    with open_engine("train", **compute) as engine:
        if calibrate_only:
            fitted = _recalibrate(
                start, StoreCohort(engine, start, _unseen(start, members), seed, sensitivity), by
            )
        else:
            cohort = StoreCohort(engine, start, members, seed, sensitivity)
            _check_trainable(start, cohort)
            fitted = replace(start.fit(cohort), calibrated_by=None, calibrations={})
    hashes = {member.labelled.item.photo["sha256"] for member in members}
    builds_on_start = calibrate_only or start.fine_tunes
    fitted = replace(
        fitted,
        settings=start.chosen_settings,
        trained_on=tuple(sorted(hashes.union(start.model.trained_on if builds_on_start else ()))),
        credit=start.model.credit if builds_on_start else "",
    )
    if output is not None:
        fitted.save(output)
    return fitted


def _members(
    stores: list[Snapshot], patients: str | None, by: str | None, holdout: float, seed: int
) -> list[Member]:
    members = [
        Member(store, labelled)
        for store in stores
        for labelled in labelled_photos(Catalogue(store, None), patients, by)
        if labelled.item.photo["length"] and not labelled.item.photo["error"]
    ]
    if not members:
        raise UsageError(
            "No photograph is labelled: use `exudask ingest` with --masks or --labels."
        )
    left_out = hold_out((member.example for member in members), holdout, f"holdout {seed}")
    return [member for member in members if member.labelled.group not in left_out]


def _check_trainable(method: Method[Any], cohort: StoreCohort) -> None:
    if method.needs_outlines and not any(e.outlined and e.has_exudates for e in cohort.examples):
        raise UsageError(
            f"Training {method.name} needs photographs with outlined exudates (ingest --masks); "
            "with labels alone, use --calibrate-only."
        )


def _unseen(method: Method[Any], members: list[Member]) -> list[Member]:
    """A model is too sure of the photographs that it was fitted on."""
    seen = set(method.model.trained_on)
    unseen = [member for member in members if member.labelled.item.photo["sha256"] not in seen]
    if len(unseen) < len(members):
        log.warning(
            "Left out %d photographs that the model was fitted on.", len(members) - len(unseen)
        )
    return unseen


def _recalibrate(method: Method[Any], cohort: StoreCohort, by: str | None) -> Model:
    judged = [
        (e, v) for e, v in zip(cohort.examples, cohort.evidence(), strict=True) if v is not None
    ]
    if len(judged) < len(cohort.examples):
        log.warning("Left out %d ungradable photographs.", len(cohort.examples) - len(judged))
    evidence = np.array([value for _, value in judged])
    positive = np.array([example.has_exudates for example, _ in judged], bool)
    strata = np.array([cohort.stratum(example) for example, _ in judged], str)
    if min(positive.sum(), (~positive).sum()) < _LEAST_OF_EACH:
        raise UsageError(
            f"Calibration needs at least {_LEAST_OF_EACH} photographs with exudates and as many "
            f"without, all new to the model; there are {positive.sum()} and {(~positive).sum()}."
        )
    pooled = fit_calibration(evidence, positive, cohort.sensitivity)
    separate = {}
    for stratum in sorted(set(strata.tolist()) - {""}):
        here = strata == stratum
        if min((positive & here).sum(), (~positive & here).sum()) >= _LEAST_IN_A_GROUP:
            separate[stratum] = fit_calibration(evidence[here], positive[here], cohort.sensitivity)
        else:
            log.warning(
                "%r has under %d of either kind, so it shares the common threshold.",
                stratum,
                _LEAST_IN_A_GROUP,
            )
    return replace(
        method.model,
        calibration=pooled,
        calibrated_by=by and by.strip().lower(),
        calibrations=separate,
        validation=decision_figures(evidence, positive, pooled),
        summary="",
    )
