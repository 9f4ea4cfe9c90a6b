"""Evening out a frame's lighting, exposure and colour cast, and hiding its rim from filters."""

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.retina.frame import in_field

#: The colour that `flatten` gives to plain retina.
PLAIN = (160, 80, 40)
_SIDE = 128
# Over a quarter of the frame: a smaller window would take a large plaque for background.
_WINDOW = 35


def fill_surround(frame: Array) -> Array:
    """The frame with the nearest retina in place of its surround, so that the rim is no edge."""
    filled = cv2.resize(_continued(frame, 2 * _SIDE), frame.shape[:2])
    return cv2.copyTo(frame, in_field(frame).view(np.uint8), filled)


def flatten(frame: Array) -> Array:
    """`fill_surround`, with the local median colour moved to `PLAIN` and contrasts scaled to suit.

    Shadows get only half of the gain that they ask for, since their noise would get it too.
    """
    smooth = cv2.blur(cv2.medianBlur(_continued(frame, _SIDE), _WINDOW), (3, 3))
    green = smooth[..., 1].astype(np.float32)
    gain = 2 * PLAIN[1] / np.maximum(green + np.median(green), 20)
    size = frame.shape[:2]
    contrast = cv2.subtract(fill_surround(frame), cv2.resize(smooth, size), dtype=cv2.CV_16S)
    contrast = cv2.multiply(contrast, cv2.resize(cv2.merge([gain] * 3), size), dtype=cv2.CV_16S)
    return np.asarray(cv2.add(contrast, np.array([*PLAIN, 0.0]), dtype=cv2.CV_8U))


def _continued(frame: Array, side: int) -> Array:
    coarse = cv2.resize(frame, (2 * side, 2 * side), interpolation=cv2.INTER_NEAREST_EXACT)
    small = cv2.resize(coarse, (side, side), interpolation=cv2.INTER_AREA)
    outside = cv2.dilate((~in_field(coarse)).view(np.uint8), np.ones((2, 2)))[1::2, 1::2]
    if outside.all():
        return small
    _, nearest = cv2.distanceTransformWithLabels(
        outside, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.asarray(small[outside == 0].take(nearest - 1, axis=0))
