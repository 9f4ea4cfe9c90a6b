"""The optic disc of the papers' methods: located by a rule of ours, then outlined by Hough's votes.

The outline is after Aquino, Gegúndez-Arias and Marín, IEEE Trans. Medical Imaging 29(11), 2010.
"""

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.features.morphology import disc_kernel
from exudask.retina.frame import in_field

# All sizes are in pixels of a frame of this side, where a disc's radius is about 18.
_SIDE = 256
_RADII = np.arange(13, 27)
_SEARCH = 14
_MARGIN = 11 / 768


def hough_disc(frame: Array) -> tuple[float, float, float]:
    """The disc's centre x, y and its radius, in the pixels of a (side, side, 3) frame.

    There is always an answer: with no disc in view, it is the place most like one.
    """
    small, field = _shrink(frame)
    x, y, radius = _outline(small, field, *_locate(small, field))
    scale = len(frame) / _SIDE
    return (x + 0.5) * scale - 0.5, (y + 0.5) * scale - 0.5, radius * scale


def _shrink(frame: Array) -> tuple[Array, Array]:
    twice = cv2.resize(frame, (2 * _SIDE, 2 * _SIDE), interpolation=cv2.INTER_LINEAR)
    small = cv2.resize(twice, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    return small, cv2.erode(in_field(small).astype(np.uint8), disc_kernel(2))


def _average(values: Array, field: Array, width: int, height: int) -> Array:
    """A smooth local mean over the field alone."""
    weight: Array = field.astype(np.float32)
    total = values * weight
    for _ in range(2):
        total, weight = cv2.blur(total, (width, height)), cv2.blur(weight, (width, height))
    return np.asarray(total / np.maximum(weight, 0.3))


def _locate(small: Array, field: Array) -> tuple[int, int]:
    """The brightest place where thick vessels run up and down. A plaque is only bright."""
    grey = np.log(small[..., :2].sum(-1, dtype=np.float32) + 20)
    bright = _average(grey, field, 21, 21) - _average(grey, field, 71, 71)
    # The gaps between exudates are dark too, but neither long nor darker than the retina.
    green = np.log(cv2.blur(small[..., 1], (1, 3)).astype(np.float32) + 10)
    ridges = cv2.morphologyEx(green, cv2.MORPH_BLACKHAT, np.ones((1, 7), np.uint8))
    ridges = cv2.morphologyEx(ridges, cv2.MORPH_OPEN, np.ones((7, 1), np.uint8))
    vessels = _average(ridges, field, 21, 71)
    likeness = (np.maximum(bright, 0) + 0.005) * vessels * field
    y, x = np.unravel_index(likeness.argmax(), likeness.shape)
    return int(x), int(y)


def _outline(small: Array, field: Array, x: int, y: int) -> tuple[float, float, float]:
    """Close the vessels, find edges, and let each vote for the centres up its gradient."""
    reach = _SEARCH + int(_RADII[-1]) + 2
    size = 2 * reach + 1
    grey = cv2.getRectSubPix(small[..., :2].sum(-1, dtype=np.float32), (size, size), (x, y))
    inside = cv2.getRectSubPix(field, (size, size), (x, y))
    closed = cv2.GaussianBlur(cv2.morphologyEx(grey, cv2.MORPH_CLOSE, disc_kernel(4)), (0, 0), 1)
    across, down = cv2.Sobel(closed, cv2.CV_32F, 1, 0), cv2.Sobel(closed, cv2.CV_32F, 0, 1)
    strength = np.hypot(across, down) * cv2.erode(inside, disc_kernel(2))
    edges = strength > np.quantile(strength, 0.6)
    rows, columns = np.nonzero(edges)
    # The root keeps the steep rim of the cup, or of a plaque, from outvoting the disc's.
    weights = np.sqrt(strength[edges])
    votes = np.zeros((len(_RADII), size, size), np.float32)
    for plane, radius in zip(votes, _RADII, strict=True):
        at_x = np.rint(columns + radius * across[edges] / strength[edges]).clip(0, size - 1)
        at_y = np.rint(rows + radius * down[edges] / strength[edges]).clip(0, size - 1)
        counts = np.bincount((at_y * size + at_x).astype(int), weights, size * size)
        plane[:] = cv2.GaussianBlur(counts.reshape(size, size).astype(np.float32), (0, 0), 2)
    near = votes[:, reach - _SEARCH : reach + _SEARCH + 1, reach - _SEARCH : reach + _SEARCH + 1]
    best, row, column = np.unravel_index(near.argmax(), near.shape)
    return float(x + column - _SEARCH), float(y + row - _SEARCH), float(_RADII[best])


def hough_disc_mask(frame: Array) -> Array:
    """The pixels of `hough_disc`, widened by 1.4 % of the frame's side, as a bool mask."""
    x, y, radius = hough_disc(frame)
    mask = np.zeros(frame.shape[:2], np.uint8)
    cv2.circle(mask, (round(x), round(y)), round(radius + _MARGIN * len(frame)), 1, cv2.FILLED)
    return mask.view(bool)
