"""A photograph's isolated bright spots and dark dots, in units that it supplies itself.

A spot counts only by how far it outshines the whole of a ring round it, which a reflection along a
vessel or a nerve fibre does not. That excess is divided by the contrast of the photograph's own
texture and vessels, so exposure, pigment and haze cancel. A dot is the same in the dark: most are
microaneurysms and small haemorrhages, which come with exudates and not with drusen or sheen.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.features.morphology import coarse_median, distances_to

# Sizes are in pixels of a frame of this side, and are scaled to any other.
_SIDE = 1280
RADII = (7, 14, 24)
#: A spot counts for nothing this near to a vessel or the field's edge, and fully this far from it.
_FROM_VESSEL = (4, 20)
_FROM_EDGE = (15, 90)
_PEAKS = 1500
_DOTS = 8


@dataclass(frozen=True)
class Spots:
    """Local peaks, or pits, of green. Each array has one value for each, on its last axis."""

    x: Array
    y: Array
    #: (radius, spot): grey levels beyond the nearest level on each ring.
    excess: Array
    #: (2, spot): the contrast of the texture nearby, and of the main vessels, in grey levels.
    units: Array
    #: From 0 beside a vessel or the rim, where reflections gather, to 1 well away from both.
    clearance: Array

    @property
    def strengths(self) -> Array:
        """(radius, unit, spot)."""
        return np.asarray(self.clearance * self.excess[:, None] / self.units)

    @property
    def strength(self) -> Array:
        """(spot,). Noise and sharpening move the two units' strengths apart, and not their mean."""
        return np.asarray(self.clearance * self.excess.mean(0) / np.sqrt(self.units.prod(0) / 10))


def strongest(strengths: Array, count: int) -> Array:
    """The logarithm of the mean of the `count` highest, along the last axis."""
    return np.asarray(np.log(np.sort(strengths)[..., -count:].sum(-1) / count + 0.1), np.float64)


def in_company(spots: Spots, dots: Spots, count: int = 8) -> float:
    """Evidence of exudates: the `count` strongest spots, and the darkest dots, weighed alike."""
    return float(strongest(spots.strength, count) + strongest(dots.strength, _DOTS))


def find_spots(green: Array, field: Array, searched: Array, vessels: Array) -> tuple[Spots, Spots]:
    """The bright spots and the dark dots in `searched`, from a frame's green and its bool masks.

    `green` is uint8, and has been through `fill_surround`. The side is a multiple of 4.
    """
    scale = len(green) / _SIDE
    smooth = cv2.GaussianBlur(green.astype(np.float32), (0, 0), max(scale, 0.7))
    median = coarse_median(green, 2, _odd(21 * scale)).astype(np.float32)
    background = cv2.resize(cv2.blur(median, (_odd(5 * scale),) * 2), green.shape)
    detail = _detail(smooth, scale)
    # Twentieths of a grey level, since OpenCV's wide median takes uint8 alone.
    texture = coarse_median(cv2.convertScaleAbs(detail, alpha=20), 4, _odd(21 * scale))
    sample = np.s_[::4, ::4]
    darkness = (1 - (smooth[sample] + 10) / (background[sample] + 10))[searched[sample]]
    vessel_contrast = max(float(np.quantile(darkness, 0.98)), 0.02) if darkness.size else 1

    def clear_of(mask: Array, x: Array, y: Array, limits: tuple[int, int]) -> Array:
        reach = math.ceil(limits[1] * scale * 1.05)
        return np.interp(distances_to(mask, x, y, reach) / scale, limits, (0, 1))

    def measure(sign: int, height: Array, where: Array) -> Spots:
        y, x = _peaks(height, where, scale)
        level, rings = background[y, x], sign * _rings(smooth, x, y, scale)
        excess = np.maximum(sign * smooth[y, x] - np.maximum(rings.max(1), sign * level), 0)
        units = np.array([texture[y // 4, x // 4] / 20 + 0.1, vessel_contrast * (level + 10)])
        clearance = clear_of(~field, x, y, _FROM_EDGE)
        if sign > 0:
            clearance *= clear_of(vessels, x, y, _FROM_VESSEL)
        return Spots(x, y, excess, units, clearance)

    # With all that is dark lifted to the background, the gap between two vessels is no peak.
    lifted, light = cv2.max(smooth, background), background + 10
    return (
        measure(1, _detail(lifted, scale) / light, searched),
        measure(-1, cv2.divide(detail, light, scale=-1), searched & ~vessels),
    )


def _odd(size: float) -> int:
    return int(size) | 1


def _detail(picture: Array, scale: float) -> Array:
    blurred = cv2.GaussianBlur(picture, (0, 0), 4 * scale)
    return np.asarray(np.subtract(picture, blurred, out=blurred))


def _peaks(height: Array, where: Array, scale: float) -> tuple[Array, ...]:
    highest = cv2.dilate(height, np.ones((_odd(7 * scale),) * 2, np.uint8))
    peaks = np.flatnonzero((height == highest) & (height > 1e-3) & where)
    if len(peaks) > _PEAKS:
        heights = height.ravel()[peaks]
        peaks = peaks[heights >= np.partition(heights, -_PEAKS)[-_PEAKS]]
    order = np.argsort(-height.ravel()[peaks], kind="stable")
    return np.unravel_index(peaks[order[:_PEAKS]], where.shape)


def _rings(picture: Array, x: Array, y: Array, scale: float) -> Array:
    """(radius, angle, spot)."""
    steps = np.multiply.outer(RADII, scale * np.exp(2j * np.pi * np.arange(24) / 24))[..., None]
    row, column = (
        np.rint(places).astype(np.int32).clip(0, len(picture) - 1)
        for places in (y + steps.imag, x + steps.real)
    )
    return np.asarray(picture.take(row * len(picture) + column))
