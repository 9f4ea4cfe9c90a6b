"""Fitting a photograph's score, and the threshold that decides."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from exudask.arrays import Array
from exudask.errors import UsageError
from exudask.metrics.ranking import roc_auc, score_counts
from exudask.models.model import Calibration


def fit_calibration(evidence: Array, has_exudates: Array, sensitivity: float) -> Calibration:
    """Platt's scaling of held-out evidence, with a threshold that reaches `sensitivity` on it.

    The threshold lies halfway, in evidence, from the last photograph that must be flagged to the
    next one below. Photographs of one kind alone fix no slope, so the evidence is read as log-odds.
    """
    evidence, positive = np.asarray(evidence, float), np.asarray(has_exudates, bool)
    if not positive.any():
        raise UsageError("Setting a threshold needs photographs with exudates.")
    slope, intercept = _platt(evidence, positive) if not positive.all() else (1.0, 0.0)
    needed = int(np.ceil(sensitivity * positive.sum() - 1e-9))
    weakest = np.sort(evidence[positive])[-max(needed, 1)]
    below = evidence[evidence < weakest]
    cut = (weakest + below.max()) / 2 if below.size else weakest - 1e-6
    return Calibration(slope, intercept, float(Calibration(slope, intercept).score(cut)))


def _platt(evidence: Array, positive: Array) -> tuple[float, float]:
    # Softened targets keep the slope finite when the two kinds separate perfectly.
    yes, no = positive.sum(), (~positive).sum()
    target = np.where(positive, (yes + 1) / (yes + 2), 1 / (no + 2))
    centre, spread = evidence.mean(), evidence.std() or 1.0
    design = np.column_stack([(evidence - centre) / spread, np.ones(len(evidence))])

    def loss(weights: Array) -> tuple[float, Array]:
        odds = design @ weights
        return (np.logaddexp(0, odds) - target * odds).sum(), design.T @ (expit(odds) - target)

    slope, intercept = minimize(loss, [1.0, 0.0], jac=True, bounds=[(1e-3, None), (None, None)]).x
    return float(slope / spread), float(intercept - slope * centre / spread)


def decision_figures(
    evidence: Array, positive: Array, calibration: Calibration
) -> dict[str, float]:
    """How a calibration does on photographs: those of its measures that are defined."""
    found = calibration.score(np.asarray(evidence)) >= calibration.threshold
    figures = {"photographs": len(evidence), "photograph_sensitivity": found[positive].mean()}
    if not positive.all():
        figures["photograph_specificity"] = 1 - found[~positive].mean()
        figures["photograph_auc"] = roc_auc(score_counts(evidence, positive))
    return {name: float(value) for name, value in figures.items()}
