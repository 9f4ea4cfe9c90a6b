"""Rounding a dense map, so that it packs into a tenth of the bytes and ranks pixels as before."""

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.methods.pixels.two_stages import sigmoid
from exudask.retina.lesions import LEVELS

# Far below any outline. Most of a map is fainter than this, and its grain is noise.
_FAINT = 0.02
_BLOCK = 8
_STEPS_TO_A_LOGIT = 8


def rounded_levels(probability: Array, floor: float) -> Array:
    """The uint16 map, with log-odds in eighths, and faint values averaged over 8 × 8 pixels."""
    height, width = probability.shape
    faint = min(_FAINT, float(probability.max()) / 2)
    blocks = (-(-width // _BLOCK), -(-height // _BLOCK))
    means = cv2.resize(np.minimum(probability, faint), blocks, interpolation=cv2.INTER_AREA)
    levels = cv2.resize(_levels(means, floor), (width, height), interpolation=cv2.INTER_NEAREST)
    levels *= probability > 0
    strong = np.flatnonzero(probability > faint)
    levels.ravel()[strong] = _levels(probability.ravel()[strong], floor)
    return levels


def _levels(probability: Array, floor: float) -> Array:
    inside = np.clip(probability, 1e-6, 1 - 1e-6)
    odds = np.rint(np.log(inside / (1 - inside)) * _STEPS_TO_A_LOGIT) / _STEPS_TO_A_LOGIT
    return np.asarray(np.rint(sigmoid(odds) * LEVELS) * (probability >= floor), np.uint16)
