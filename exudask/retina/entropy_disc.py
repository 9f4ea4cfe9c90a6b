"""The optic disc as the largest round, smooth region.

After Sopharak, Uyyanonvara and Barman, Sensors 9(3), 2009, step 4.4.
"""

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.features.morphology import disc_kernel

# All sizes are in pixels of a frame of this side, where a disc's radius is about 18.
_SIDE = 256
_WINDOW = 3
_LEVELS = 16
_AREAS = (150, 2500)
_ROUND = 0.35
_BRIGHTEST = 0.03


def local_entropy(grey: Array, size: int) -> Array:
    """The entropy, in bits, of 16 grey levels in each `size` × `size` window of a uint8 picture."""
    levels, entropy = grey // (256 // _LEVELS), np.zeros(grey.shape, np.float32)
    for level in range(_LEVELS):
        share = cv2.blur((levels == level).astype(np.float32), (size, size))
        entropy -= share * np.log2(np.maximum(share, 1e-6))
    return entropy


def entropy_disc(equalised: Array, field: Array) -> Array:
    """The disc in a (side, side) uint8 picture, as a bool mask; empty if there is none."""
    small = cv2.resize(equalised, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    inside = cv2.resize(field.astype(np.uint8), (_SIDE, _SIDE)) > 0
    if not inside.any():
        return np.zeros(field.shape, bool)
    # Vessels cross the disc, and plain retina is as smooth as it is, though darker.
    closed = cv2.morphologyEx(small, cv2.MORPH_CLOSE, disc_kernel(4))
    entropy = cv2.convertScaleAbs(local_entropy(closed, _WINDOW), alpha=255 / 4)
    smooth = entropy <= _otsu(entropy[inside])
    bright = closed > np.quantile(closed[inside], 1 - _BRIGHTEST)
    joined = cv2.morphologyEx(
        (smooth & bright & inside).view(np.uint8), cv2.MORPH_CLOSE, disc_kernel(5)
    )
    regions, _ = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    disc = np.zeros((_SIDE, _SIDE), np.uint8)
    if discs := [region for region in regions if _is_like_a_disc(region)]:
        cv2.drawContours(disc, [max(discs, key=cv2.contourArea)], 0, 1, cv2.FILLED)
    return np.asarray(cv2.resize(disc, field.shape) > 0)


def _otsu(values: Array) -> float:
    return cv2.threshold(values, 0, 1, cv2.THRESH_OTSU)[0]


def _is_like_a_disc(region: Array) -> bool:
    area, perimeter = cv2.contourArea(region), cv2.arcLength(region, True)
    return _AREAS[0] < area < _AREAS[1] and 4 * np.pi * area / perimeter**2 > _ROUND
