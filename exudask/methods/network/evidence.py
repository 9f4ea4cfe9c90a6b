"""From a network's maps to evidence about the whole photograph.

A yellow speck is told by its company: exudates leak from damaged vessels, so they come with
microaneurysms and haemorrhages, and drusen do not.
"""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.methods.network.inference import CELL, LEAST_LOGIT, Logits
from exudask.retina.frame import in_field

# About a disc's radius.
_NEAR = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (13, 13))


def cell_peaks(logits: Logits, frame: Array) -> Array:
    """The highest logit in each cell, (type, y, x), so that a speck counts beside a plaque.

    Cells at the rim, where a camera's own light collects, are left empty.
    """
    types, cells = logits.shape[0], logits.shape[1] // CELL
    peaks = np.full(types * cells * cells, LEAST_LOGIT, np.float32)
    places = (logits.types * cells + logits.rows // CELL) * cells + logits.columns // CELL
    np.maximum.at(peaks, places, logits.values)
    centres = in_field(frame[CELL // 2 :: CELL, CELL // 2 :: CELL])
    inner = cv2.erode(centres.view(np.uint8), np.ones((3, 3), np.uint8), borderValue=(0,))
    return np.where(inner, peaks.reshape(types, cells, cells), np.float32(LEAST_LOGIT))


def signs(peaks: Array) -> dict[str, float]:
    """Means of the highest cells' logits. `peaks` has all four lesion types."""
    exudates, haemorrhages, microaneurysms, _ = peaks
    red = np.maximum(haemorrhages, microaneurysms)
    return {
        "exudates": _highest(exudates, 3),
        "many exudates": _highest(exudates, 12),
        "exudates near red": _highest(np.minimum(exudates, cv2.dilate(red, _NEAR)), 3),
        "red": _highest(red, 12),
        # Once retinopathy is plain, more of it must not stand in for exudates that are not there.
        "some red": min(_highest(red, 12), 3.0),
        "haemorrhages": _highest(haemorrhages, 6),
    }


def weighed(found: Mapping[str, float], ways: Sequence[Mapping[str, float]]) -> float:
    """The strongest of several weighted sums of the signs. Each has a `constant`."""
    terms = {"constant": 1.0, **found}
    return max(sum(weight * terms[name] for name, weight in way.items()) for way in ways)


def _highest(cells: Array, count: int) -> float:
    return float(np.partition(cells.ravel(), -count)[-count:].mean())
