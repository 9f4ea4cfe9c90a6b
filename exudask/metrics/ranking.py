"""Curves from histograms of scores. Histograms add up, so any number of pixels fits in memory.

Each function takes `counts`, (..., 2, level): the negatives and then the positives at each level,
lowest first. Equal levels are ties, treated as scikit-learn treats them.
"""

import numpy as np

from exudask.arrays import Array
from exudask.metrics.confusion import ratio


def level_counts(levels: Array, truth: Array, counted: Array) -> Array:
    """The (2, 65536) histogram of a uint16 map, over the pixels that are `counted` or true."""
    levels, truth, counted = levels.ravel(), truth.ravel(), counted.ravel()
    true, lit = np.flatnonzero(truth), np.flatnonzero(levels > 0)
    positives = np.bincount(levels[true], minlength=65536)
    negatives = np.bincount(levels[lit[counted[lit] & ~truth[lit]]], minlength=65536)
    negatives[0] = np.count_nonzero(counted) - np.count_nonzero(counted[true]) - negatives.sum()
    return np.stack([negatives, positives])


def score_counts(scores: Array, positive: Array, weights: Array | None = None) -> Array:
    """The histogram of real-valued scores, with a level for each distinct one."""
    distinct, level = np.unique(scores, return_inverse=True)
    cell = level + len(distinct) * np.asarray(positive, int)
    return np.bincount(cell, weights, 2 * len(distinct)).reshape(2, -1)


def at_or_above(counts: Array) -> tuple[Array, Array]:
    """False and true positives with the threshold at each level."""
    above = np.cumsum(counts[..., ::-1], axis=-1, dtype=float)[..., ::-1]
    return above[..., 0, :], above[..., 1, :]


def roc_auc(counts: Array) -> Array:
    negatives, positives = counts[..., 0, :], counts[..., 1, :]
    beaten = (negatives * (at_or_above(counts)[1] - positives / 2)).sum(-1)
    return ratio(beaten, negatives.sum(-1, dtype=float) * positives.sum(-1))


def average_precision(counts: Array) -> Array:
    fp, tp = at_or_above(counts)
    positives = counts[..., 1, :]
    return ratio((positives * tp / np.maximum(tp + fp, 1e-12)).sum(-1), positives.sum(-1))


def sampled_aupr(counts: Array, thresholds: int) -> float:
    """The trapezoid area under precision and recall at evenly spaced thresholds, as papers give it.

    `counts` is (2, level), with its levels spread evenly from 0 to 1.
    """
    at = np.ceil(np.linspace(0, counts.shape[1] - 1, thresholds)).astype(int)
    fp, tp = (np.append(each[at], 0) for each in at_or_above(counts))
    precision = np.nan_to_num(ratio(tp, tp + fp), nan=1.0)
    return float(-np.trapezoid(precision, ratio(tp, tp[:1])))


def best_dice_level(counts: Array) -> tuple[int, float]:
    """The threshold above 0 with the highest Dice, and that Dice. Of equals, the middle one."""
    fp, tp = at_or_above(counts)
    dice = (2 * tp / np.maximum(tp + fp + tp[0], 1))[1:]
    best = np.flatnonzero(dice == dice.max())
    return int(best[len(best) // 2]) + 1, float(dice.max())


def curve(counts: Array, points: int = 200) -> dict[str, list[float]]:
    """Recall, false positive rate and precision along the thresholds, thinned for drawing."""
    fp, tp = (each[counts.sum(0) > 0][::-1] for each in at_or_above(counts))
    if not len(tp) or not tp[-1] or not fp[-1]:
        return {"recall": [], "false_positive_rate": [], "precision": []}
    recall, rate = tp / tp[-1], fp / fp[-1]
    travelled = recall + rate
    kept = np.unique(np.searchsorted(travelled, np.linspace(0, travelled[-1], points)))
    columns = {"recall": recall, "false_positive_rate": rate, "precision": tp / (tp + fp)}
    return {name: values[kept].tolist() for name, values in columns.items()}
