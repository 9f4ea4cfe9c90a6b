"""Refitting only a model's scores and their thresholds, from labels."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from exudask.errors import UsageError
from exudask.learning.cohort import Evidence, Member, StoreCohort
from exudask.methods.base import Method
from exudask.methods.calibration import decision_figures, fit_calibration
from exudask.methods.training import Example
from exudask.models.model import Calibration, Model

log = logging.getLogger(__name__)

# Fewer photographs of either kind say too little about where a threshold belongs.
_LEAST_OF_EACH = 3
_LEAST_IN_A_GROUP = 10


def unseen_members(method: Method[Any], members: list[Member]) -> list[Member]:
    """A model is too sure of the photographs that it was fitted on."""
    seen = set(method.model.trained_on)
    unseen = [member for member in members if member.labelled.item.photo["sha256"] not in seen]
    if len(unseen) < len(members):
        log.warning(
            "Left out %d photographs that the model was fitted on.", len(members) - len(unseen)
        )
    return unseen


def recalibrate(method: Method[Any], cohort: StoreCohort, by: str | None) -> Model:
    judged = [
        (e, v) for e, v in zip(cohort.examples, cohort.evidence(), strict=True) if v is not None
    ]
    if len(judged) < len(cohort.examples):
        log.warning(
            "Left out %d ungradable or damaged photographs.", len(cohort.examples) - len(judged)
        )
    evidence = np.array([value.exudates for _, value in judged])
    positive = np.array([example.has_exudates for example, _ in judged], bool)
    strata = np.array([cohort.labelled(example).stratum for example, _ in judged], str)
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
        referral=_referral(judged, cohort) or method.model.referral,
        calibrated_by=by,
        calibrations=separate,
        validation=decision_figures(evidence, positive, pooled),
        summary="",
    )


def _referral(judged: list[tuple[Example, Evidence]], cohort: StoreCohort) -> Calibration | None:
    """From graders' codes, where enough photographs have them."""
    pairs = [
        (value.referral, referable)
        for example, value in judged
        if value.referral is not None
        and (referable := (cohort.labelled(example).item.truth or {})["referable"]) is not None
    ]
    evidence, referred = np.reshape(pairs, (-1, 2)).T
    if min(referred.sum(), (1 - referred).sum()) < _LEAST_IN_A_GROUP:
        return None
    return fit_calibration(evidence, referred, cohort.sensitivity)
