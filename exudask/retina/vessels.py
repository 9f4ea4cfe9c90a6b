"""Segmenting the blood vessels: what is darker than the retina round it, and long."""

from functools import reduce

import cv2
import numpy as np

from exudask.arrays import Array

# All sizes are in pixels of a frame of this side, where the widest vein spans about 9.
_SIDE = 640
_BACKGROUND = 25
_LINE = 11
_MIN_EXTENT = 25


def segment_vessels(green: Array, field: Array) -> Array:
    """Which pixels of `field` are vessel. All are (side, side), and the masks are bool.

    `green` is the uint8 green channel of a frame that has been through `fill_surround`.
    """
    inside = _shrink(field.view(np.uint8) * np.uint8(255)) == 255
    green = _shrink(green)
    # A median ignores exudates, so the gaps between them do not look dark.
    background = cv2.medianBlur(green, _BACKGROUND).astype(np.float32)
    smooth = cv2.GaussianBlur(green.astype(np.float32), (0, 0), 0.8)
    darkness = (background - smooth) / (background + 25) * inside
    long = reduce(cv2.max, (cv2.morphologyEx(darkness, cv2.MORPH_OPEN, k) for k in _lines()))
    # The threshold follows the contrast of the main vessels, which differs between cameras.
    main = np.quantile(long[::2, ::2][inside[::2, ::2]], 0.98) if inside[::2, ::2].any() else 0
    threshold = max(0.22 * float(main), 0.015)
    _, labels, stats, _ = cv2.connectedComponentsWithStats((long > threshold).view(np.uint8))
    reaches = np.hypot(stats[:, cv2.CC_STAT_WIDTH], stats[:, cv2.CC_STAT_HEIGHT]) >= _MIN_EXTENT
    strength = long * reaches.take(np.asarray(labels))
    return np.asarray((cv2.resize(strength, field.shape) > threshold) & field)


def _shrink(picture: Array) -> Array:
    return cv2.resize(picture, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)


def _lines() -> list[Array]:
    """Straight structuring elements, one every 15°."""
    angles = np.arange(12) * np.pi / 12
    steps = np.linspace(-(_LINE // 2), _LINE // 2, 2 * _LINE - 1)
    lines = np.zeros((len(angles), _LINE, _LINE), np.uint8)
    for line, angle in zip(lines, angles, strict=True):
        y, x = np.rint(np.outer([np.sin(angle), np.cos(angle)], steps)).astype(int) + _LINE // 2
        line[y, x] = 1
    return list(lines)
