"""Rounding a dense map of probabilities so that it compresses, with its outlines intact."""

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.methods.pixels.two_stages import sigmoid
from exudask.retina.lesions import LEVELS

# Most of a map is far below any outline, and its grain there is noise. Up to each probability: the
# side of the blocks that share a value, and the steps to a unit of log-odds.
_SHARED = ((0.005, 8, 4), (0.05, 2, 8))
_FINE_STEPS = 64


def rounded_levels(probability: Array, floor: float) -> Array:
    """The uint16 map, with rounded log-odds, and faint values shared among neighbours."""
    half_peak = float(probability.max()) / 2
    levels, stronger = np.zeros(probability.shape, np.uint16), probability > 0
    for faint, block, steps in _SHARED:
        faint = min(faint, half_peak)
        shared = _levels(_block_values(np.minimum(probability, faint), block), steps, floor)
        shared = cv2.resize(shared, probability.shape[::-1], interpolation=cv2.INTER_NEAREST)
        cv2.copyTo(shared, stronger.view(np.uint8), levels)
        stronger = probability > faint
    levels[stronger] = _levels(probability[stronger], _FINE_STEPS, floor)
    return levels


def _block_values(probability: Array, block: int) -> Array:
    """The root of the mean square, in which a speck counts for more than in the mean."""
    size = [-(-length // block) for length in probability.shape[::-1]]
    return np.sqrt(cv2.resize(probability**2, size, interpolation=cv2.INTER_AREA))


def _levels(probability: Array, steps: int, floor: float) -> Array:
    inside = np.clip(probability, 1e-6, 1 - 1e-6)
    odds = np.rint(np.log(inside / (1 - inside)) * steps) / steps
    return np.asarray(np.rint(sigmoid(odds) * LEVELS) * (probability >= floor), np.uint16)
