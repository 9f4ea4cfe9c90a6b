"""Measures of a yes-or-no decision, from its four counts."""

import numpy as np

from exudask.arrays import Array


def confusion_measures(tp: Array, fp: Array, fn: Array, tn: Array) -> dict[str, Array]:
    """The measures of Sopharak et al. (2009) and others, as shares. NaN where undefined.

    The counts are numbers, or arrays of one shape.
    """
    tp, fp, fn, tn = (np.asarray(count, float) for count in (tp, fp, fn, tn))
    sensitivity, specificity = ratio(tp, tp + fn), ratio(tn, tn + fp)
    accuracy = ratio(tp + tn, tp + fp + fn + tn)
    return {
        "sensitivity": sensitivity,
        "specificity": specificity,
        "ppv": ratio(tp, tp + fp),
        "plr": ratio(sensitivity, ratio(fp, fp + tn)),
        "accuracy": accuracy,
        "youden": sensitivity + specificity - 1,
        "misclassification": 1 - accuracy,
        "dice": ratio(2 * tp, 2 * tp + fp + fn),
    }


def ratio(top: Array, bottom: Array) -> Array:
    return np.asarray(top / np.where(bottom == 0, np.nan, bottom))
