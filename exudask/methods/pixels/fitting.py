"""Training a pixel classifier: sample, mine hard negatives, search by folds, calibrate."""

from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from exudask.arrays import Array
from exudask.errors import UsageError
from exudask.methods.pixels.evidence import WEIGHTS
from exudask.methods.pixels.sampling import Sample, draw, join, some_outlined, thin
from exudask.methods.pixels.two_stages import Arrays, Learner, Trainable, first_odds, scaled
from exudask.methods.training import Cohort, split_folds
from exudask.models.model import Model

_FOLDS = 3
_MOST_PHOTOGRAPHS = 400
_SCOUTED_PHOTOGRAPHS = 24
# The share of the background that the first stage lets through.
_PASSED = 0.1
_LEARNER_EXUDATE_SHARE = 0.15
# About as many of the lattice's pixels as pass in a usual photograph.
_LATTICE = 32_000
_TOO_FEW = (
    "Training needs exudates, outlined away from the optic disc, "
    "in photographs of at least two patients."
)


@dataclass(frozen=True)
class _Split:
    """A first stage, with the scaled pixels that pass it: some to learn from, and the held-out."""

    arrays: Arrays
    learn: Sample
    held_out: Sample


def fit_pixel_classifier(method: Trainable, cohort: Cohort) -> Model:
    examples = some_outlined(cohort, _MOST_PHOTOGRAPHS)
    if len({example.group for example in examples if example.has_exudates}) < 2:
        raise UsageError(_TOO_FEW)
    scouted = join(draw(method, cohort, some_outlined(cohort, _SCOUTED_PHOTOGRAPHS), None))
    (scout,) = cohort.map(partial(_first_stage, method), [_usable(scouted)])
    samples = draw(method, cohort, examples, scout)

    folds = split_folds(cohort.examples, _FOLDS, cohort.seed)
    fold_of = {example: number for number, fold in enumerate(folds) for example in fold}
    sample = join(samples)
    fold = np.repeat([fold_of[example] for example in examples], [len(s.weight) for s in samples])
    # The last split holds nothing out: it is the final model's.
    held = [fold == number for number in range(len(folds) + 1)]
    for rows in held:
        _usable(sample[~rows])
    summary = f"Sampled {len(fold):,} pixels of {len(examples)} photographs."
    parameters: dict[str, float] = {}
    if method.learner is None:
        fitted = cohort.map(partial(_first_stage, method), [sample[~rows] for rows in held])
    else:
        splits = cohort.map(partial(_split, method, cohort.seed), [(sample, rows) for rows in held])
        fitted, parameters, report = _search(method.learner, cohort, splits)
        summary += "\n" + report
    parameters = parameters | WEIGHTS
    if method.learner is None or method.learner.settings.first_stage:
        parameters["lattice"] = _LATTICE
    *fold_models, final = (
        Model(method.name, arrays, parameters, method.chosen_settings, summary=summary)
        for arrays in fitted
    )
    return cohort.calibrate(final, list(zip(fold_models, folds, strict=True)))


def _usable(sample: Sample) -> Sample:
    if not sample.has_both_kinds:
        raise UsageError(_TOO_FEW)
    return sample


def _logistic(values: Array, sample: Sample) -> tuple[Array, float]:
    # Weights restore the true rarity of exudate, so the odds need no later correction.
    model = LogisticRegression(solver="newton-cholesky")
    model.fit(values, sample.exudate, sample_weight=sample.weight / sample.weight.mean())
    return model.coef_[0], float(model.intercept_[0])


def _first_stage(method: Trainable, sample: Sample) -> Arrays:
    values = sample.values.astype(float)
    centre, spread = values.mean(0), np.maximum(values.std(0), 1e-6)
    weights, bias = _logistic((values - centre) / spread, sample)
    arrays: dict[str, Any] = {"weights": weights / spread, "gate": np.inf}
    arrays["bias"] = bias - weights / spread @ centre
    if method.learner is not None:
        # Variances that sum to 1 suit the paper's σ² = 1, however many features there are.
        arrays["spread"] = (
            spread * len(spread) ** 0.5 if method.standardise else np.ones_like(spread)
        )
        arrays["centre"] = centre
        arrays["gate"] = (
            _gate(first_odds(arrays, values.T), sample)
            if method.learner.settings.first_stage
            else -np.inf
        )
    return {name: np.asarray(array, np.float32) for name, array in arrays.items()}


def _gate(odds: Array, sample: Sample) -> float:
    """Log-odds that a tenth of the background exceeds, and at least half of the exudate."""
    levels = (
        np.quantile(odds[rows], level, weights=sample.weight[rows], method="inverted_cdf")
        for rows, level in ((~sample.exudate, 1 - _PASSED), (sample.exudate, 0.5))
    )
    return float(min(levels)) - 1e-2


def _split(method: Trainable, seed: int, item: tuple[Sample, Array]) -> _Split:
    sample, held = item
    assert method.learner is not None
    arrays = _first_stage(method, sample[~held])
    passed = first_odds(arrays, sample.values.T) > arrays["gate"]
    sample = Sample(scaled(arrays, sample.values), sample.exudate, sample.weight)
    rng = np.random.default_rng(seed)
    learn = thin(
        sample[passed & ~held], method.learner.settings.samples, _LEARNER_EXUDATE_SHARE, rng
    )
    return _Split(arrays, learn, sample[passed & held])


def _learn(learner: Learner, item: tuple[_Split, dict[str, float]]) -> tuple[Arrays, Array]:
    split, parameters = item
    arrays = {**split.arrays, **learner.fit(split.learn.values, split.learn.exudate, parameters)}
    return arrays, learner.margins(arrays, split.held_out.values)


def _search(
    learner: Learner, cohort: Cohort, splits: list[_Split]
) -> tuple[list[Arrays], dict[str, float], str]:
    """Each split's arrays under the parameters of the best held-out average precision."""
    *folds, final = splits
    held_out, candidates = _usable(join([fold.held_out for fold in folds])), learner.candidates()
    tasks = [(fold, parameters) for parameters, fold in product(candidates, folds)]
    results = cohort.map(partial(_learn, learner), tasks)
    trials = [results[start : start + len(folds)] for start in range(0, len(tasks), len(folds))]
    margins = [np.concatenate([part for _, part in trial]) for trial in trials]
    precisions = [
        average_precision_score(held_out.exudate, values, sample_weight=held_out.weight)
        for values in margins
    ]
    best = int(np.argmax(precisions))
    fits = trials[best] + cohort.map(partial(_learn, learner), [(final, candidates[best])])
    ((slope, intercept),) = cohort.map(partial(_logistic, margins[best][:, None]), [held_out])
    platt = np.array([slope[0], intercept], np.float32)
    lines = [
        ", ".join(f"{name} = {value:g}" for name, value in parameters.items())
        + f": held-out average precision {precision:.3f} among the pixels passed on"
        + " (chosen)" * (parameters is candidates[best])
        for parameters, precision in zip(candidates, precisions, strict=True)
    ]
    return [{**arrays, "platt": platt} for arrays, _ in fits], candidates[best], "\n".join(lines)
