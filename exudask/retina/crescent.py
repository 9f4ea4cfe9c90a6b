"""The bright crescent that a misaligned camera leaves along the rim."""

import cv2
import numpy as np
from scipy.ndimage import grey_opening

from exudask.arrays import Array

_ANGLES, _RINGS = 72, 40
# In log green, over the retina farther in. A rim is normally darker than that.
_LEAST_EXCESS = 0.22
# In steps of 5°. A disc or a plaque at the rim spans less.
_LEAST_ARC = 9
_REFERENCE = slice(18, 30)


def crescent_cells(frame: Array, cells: int) -> Array:
    """Which of `cells` × `cells` parts of a frame lie in a crescent, or at its edge."""
    angles = np.arange(_ANGLES)[:, None] * 2 * np.pi / _ANGLES
    radii = (np.arange(_RINGS) + 0.5) / _RINGS * len(frame) / 2
    x, y = ((len(frame) / 2 + radii * turn(angles)).astype(int) for turn in (np.cos, np.sin))
    green, inside = np.log(frame[y, x, 1] + 16.0), frame[y, x, 0] > 0
    bright = green > np.median(green[:, _REFERENCE], axis=1, keepdims=True) + _LEAST_EXCESS
    # From the rim inwards, for as long as it is bright. The outermost ring may be dim.
    band = np.logical_and.accumulate((bright | ~inside)[:, -2 : _REFERENCE.stop - 1 : -1], axis=1)
    lit = (band & inside[:, -2 : _REFERENCE.stop - 1 : -1]).any(1)
    depths = grey_opening(lit * band.sum(1), _LEAST_ARC, mode="wrap")
    if not depths.any():
        return np.zeros((cells, cells), bool)
    rows, columns = np.indices((cells, cells), np.float32) - (cells - 1) / 2
    distance, angle = cv2.cartToPolar(columns, rows)
    depth = depths[np.rint(angle * _ANGLES / (2 * np.pi)).astype(int) % _ANGLES]
    return np.asarray((depth > 0) & (distance * 2 * _RINGS / cells > _RINGS - depth - 2.5))
