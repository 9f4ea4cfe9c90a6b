"""The network's input: what stands out from a frame's background, in units of its own contrast.

In log colour a camera's gains are offsets, which go with the background, and its gamma and haze
are roughly a factor, which goes with the contrast.
"""

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.retina.frame import in_field

_LOGARITHM = np.log(np.arange(256, dtype=np.float32) + 16)  # The offset tames noise in shadows.
_COARSE = 80
_MEDIAN = 21  # A quarter of the frame, so that a plaque the size of the disc is not background.
_LEAST_CONTRAST = 0.003


def detail(frame: Array, rows: slice = slice(None)) -> Array:
    """(3, y, x) float32 for `rows` of a frame, 0 outside the field. Vessels are near -1."""
    side = len(frame)
    quarter = cv2.resize(frame, (side // 4, side // 4), interpolation=cv2.INTER_LINEAR)
    gain = np.float32(0.1 / (_contrast(quarter) + _LEAST_CONTRAST))
    backgrounds = cv2.split(_background(quarter) * gain)
    colours = cv2.split(frame[rows])
    # All in place: fresh arrays of this size cost more to map than to fill.
    planes, level = np.empty((3, *colours[0].shape), np.float32), np.empty((side, side), np.float32)
    outside = ~in_field(colours[0][..., None])  # Quicker on a plane of its own.
    for plane, colour, background in zip(planes, colours, backgrounds, strict=True):
        cv2.resize(background, (side, side), level, interpolation=cv2.INTER_LINEAR)
        cv2.LUT(colour, _LOGARITHM * gain, plane)
        plane -= level[rows]
        np.copyto(plane, 0, where=outside)
    return planes


def _core(small: Array, margin: int) -> Array:
    box = np.ones((2 * margin + 1,) * 2, np.uint8)
    return cv2.erode(in_field(small).view(np.uint8), box)


def _contrast(quarter: Array) -> float:
    """The median departure of log green from its surroundings, at the scale of vessels."""
    green = cv2.LUT(cv2.extractChannel(quarter, 1), _LOGARITHM)
    band = cv2.absdiff(cv2.blur(green, (2, 2)), cv2.blur(green, (10, 10)))
    values = band[::2, ::2][_core(quarter, 6)[::2, ::2] > 0]
    return float(np.median(values)) if values.size else 0.0


def _background(quarter: Array) -> Array:
    """A wide median in log colour, with the field continued past its rim."""
    coarse = cv2.resize(quarter, (_COARSE, _COARSE), interpolation=cv2.INTER_AREA)
    weight = _core(coarse, 1).astype(np.float32)[..., None]
    spread = cv2.GaussianBlur(np.dstack([coarse * weight, weight]), (27, 27), 2.5)
    filled = np.where(weight > 0, coarse, spread[..., :3] / (spread[..., 3:] + 1e-20))
    median = cv2.medianBlur(filled.round().astype(np.uint8), _MEDIAN)
    return cv2.GaussianBlur(cv2.LUT(median, _LOGARITHM), (0, 0), 2)
