"""From a network's maps to evidence about the whole photograph.

A yellow speck is told by its company: exudates leak from damaged vessels, so they come with
microaneurysms and haemorrhages, and drusen do not.
"""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.methods.network.inference import LEAST_LOGIT, Logits

_CELL = 16
# About a disc's radius.
_NEAR = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (13, 13))


def cell_peaks(logits: Logits) -> Array:
    """The highest logit in each cell, (type, y, x), so that a speck counts beside a plaque."""
    types, cells = logits.shape[0], logits.shape[1] // _CELL
    peaks = np.full(types * cells * cells, LEAST_LOGIT, np.float32)
    places = (logits.types * cells + logits.rows // _CELL) * cells + logits.columns // _CELL
    np.maximum.at(peaks, places, logits.values)
    return peaks.reshape(types, cells, cells)


def signs(peaks: Array) -> dict[str, float]:
    """Means of the highest cells' logits. `peaks` has all four lesion types."""
    exudates, haemorrhages, microaneurysms, _ = peaks
    red = np.maximum(haemorrhages, microaneurysms)
    return {
        "exudates": _highest(exudates, 3),
        "many exudates": _highest(exudates, 12),
        "exudates near red": _highest(np.minimum(exudates, cv2.dilate(red, _NEAR)), 3),
        "red": _highest(red, 12),
        "haemorrhages": _highest(haemorrhages, 6),
    }


def weighed(found: Mapping[str, float], ways: Sequence[Mapping[str, float]]) -> float:
    """The strongest of several weighted sums of the signs. Each has a `constant`."""
    terms = {"constant": 1.0, **found}
    return max(sum(weight * terms[name] for name, weight in way.items()) for way in ways)


def _highest(cells: Array, count: int) -> float:
    return float(np.partition(cells.ravel(), -count)[-count:].mean())
