"""Features of a photograph's brightest isolated spots, in units that it supplies itself.

Otsu's threshold finds candidates in any eye, and texture in grey levels follows the camera. Here a
spot counts only by how far it outshines the whole of a ring round it, which a reflection along a
vessel or a nerve fibre does not. That excess is divided by the contrast of the photograph's own
texture or vessels, so exposure, pigment and haze cancel.
"""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.methods.whole_photo.stages import coarse_median

# Sizes are in pixels of a frame of side 1280.
_RADII = (7, 14, 24)
#: A spot counts for nothing this near to a vessel or the field's edge, and fully this far from it.
_FROM_VESSEL = (4, 20)
_FROM_EDGE = (15, 90)
_PEAKS = 1500
_RANKS = (1, 5, 25)
NAMES = tuple(
    f"spots_r{radius}_{unit}_top{rank}"
    for radius, unit, rank in product(_RADII, ("texture", "vessel"), _RANKS)
)


@dataclass(frozen=True)
class Spots:
    """A photograph's local peaks of green. Each array has one value for each, on its last axis."""

    x: Array
    y: Array
    #: (radius, spot): grey levels above the brightest part of each ring.
    excess: Array
    #: (2, spot): the contrast of the texture nearby, and of the main vessels, in grey levels.
    units: Array
    #: From 0 beside a vessel or the rim, where reflections gather, to 1 well away from both.
    clearance: Array

    @property
    def strength(self) -> Array:
        """(radius, unit, spot)."""
        return np.asarray(self.clearance * self.excess[:, None] / self.units)


def find_spots(green: Array, field: Array, searched: Array, vessels: Array) -> Spots:
    """Measure the strongest peaks of one photograph, from its stages of the same names."""
    smooth = cv2.GaussianBlur(green.astype(np.float32), (0, 0), 1)
    median = coarse_median(green, step=2).astype(np.float32)
    background = cv2.resize(cv2.blur(median, (5, 5)), green.shape)
    y, x = _peaks(smooth, background, searched)
    level = background[y, x]

    turns = np.exp(2j * np.pi * np.arange(24) / 24)
    points = (x + 1j * y) + np.multiply.outer(_RADII, turns)[..., None]
    row, column = np.rint([points.imag, points.real]).astype(int).clip(0, len(green) - 1)
    excess = np.maximum(smooth[y, x] - np.maximum(smooth[row, column].max(1), level), 0)

    # Twentieths of a grey level, since OpenCV's wide median takes uint8 alone.
    detail = cv2.convertScaleAbs(smooth - cv2.GaussianBlur(smooth, (0, 0), 4), alpha=20)
    texture = coarse_median(detail, step=4)[y // 4, x // 4] / 20 + 0.1
    sample = np.s_[::4, ::4]
    darkness = (1 - (smooth[sample] + 10) / (background[sample] + 10))[searched[sample]]
    vessel_contrast = max(float(np.quantile(darkness, 0.98)), 0.02) if darkness.size else 1
    clearance = np.interp(_depth(~vessels)[y, x], _FROM_VESSEL, (0, 1))
    clearance *= np.interp(_depth(field)[y, x], _FROM_EDGE, (0, 1))
    return Spots(x, y, excess, np.array([texture, vessel_contrast * (level + 10)]), clearance)


def spot_features(green: Array, field: Array, searched: Array, vessels: Array) -> Array:
    """`NAMES`, float64: the logarithm of the mean strength of the top 1, 5 and 25 spots."""
    ranked = -np.sort(-find_spots(green, field, searched, vessels).strength)
    means = np.stack([ranked[..., :rank].sum(-1) / rank for rank in _RANKS], axis=-1)
    return np.asarray(np.log(means.ravel() + 0.1), np.float64)


def _peaks(smooth: Array, background: Array, searched: Array) -> tuple[Array, ...]:
    # With all that is dark lifted to the background, the gap between two vessels is no peak.
    lifted = cv2.max(smooth, background)
    height = (lifted - cv2.GaussianBlur(lifted, (0, 0), 4)) / (background + 10)
    is_peak = (height == cv2.dilate(height, np.ones((7, 7), np.uint8))) & (height > 1e-3)
    peaks = np.flatnonzero(is_peak & searched)
    highest = np.argsort(-height.ravel()[peaks], kind="stable")[:_PEAKS]
    return np.unravel_index(peaks[highest], searched.shape)


def _depth(mask: Array) -> Array:
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3)
