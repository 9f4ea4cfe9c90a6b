"""A median filter that replaces impulses and leaves other pixels as they are."""

import cv2
import numpy as np

from exudask.arrays import Array


def adaptive_median(picture: Array, max_size: int = 3) -> Array:
    """Filter a (y, x) uint8 picture (Hwang and Haddad, IEEE Trans. Image Processing 4(4), 1995).

    Each window grows from 3 × 3 until its median is no extreme of it, up to the odd `max_size`.
    The pixel becomes that median if it is an extreme itself, or if no window will do.
    """
    if max_size < 3 or max_size % 2 == 0:
        raise ValueError(f"The largest window must be odd and at least 3, not {max_size}.")
    filtered = cv2.medianBlur(picture, max_size)
    for size in range(max_size, 1, -2):  # Smaller windows overrule larger ones.
        window = np.ones((size, size), np.uint8)
        low, high = cv2.erode(picture, window), cv2.dilate(picture, window)
        median = cv2.medianBlur(picture, size)
        usable = _between(low, median, high)
        cv2.copyTo(median, usable, filtered)
        cv2.copyTo(picture, cv2.bitwise_and(usable, _between(low, picture, high)), filtered)
    return filtered


def _between(low: Array, values: Array, high: Array) -> Array:
    return np.asarray((low < values) & (values < high)).view(np.uint8)
