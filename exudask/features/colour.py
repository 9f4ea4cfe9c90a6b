"""Colour spaces. Pictures are (y, x, 3) uint8 RGB."""

from functools import cache

import cv2
import numpy as np

from exudask.arrays import Array


def intensity(rgb: Array) -> Array:
    """HSI's intensity, the mean of the three channels, (y, x) uint8."""
    return cv2.transform(rgb, np.full((1, 3), 1 / 3))


def hue(rgb: Array) -> Array:
    """HSI's hue in radians, (y, x) float32: 0 is red and π/3 yellow.

    It runs from −π to π, so the angle wraps round at cyan and not among a retina's reds.
    """
    red, green, blue = (plane.astype(np.int32) for plane in cv2.split(rgb))
    return np.asarray(_hues().take((green - blue + 255) * 511 + (red - green + 255)))


@cache
def _hues() -> Array:
    """By green less blue, and red less green. Looking an angle up is quicker than computing it."""
    yellower, redder = np.mgrid[-255:256, -255:256].astype(np.float32)
    return np.asarray(np.arctan2(np.float32(3**0.5) * yellower, 2 * redder + yellower))


def opponent_colours(rgb: Array) -> list[Array]:
    """The chromaticities r and g, O1 = (R − G) / 2 and O2 = (2B − R − G) / 4, each float32."""
    red, green, blue = (plane.astype(np.float32) for plane in cv2.split(rgb))
    total = np.maximum(red + green + blue, 1)
    return [red / total, green / total, (red - green) / 2, (2 * blue - red - green) / 4]


def decorrelation_stretch(rgb: Array, where: Array) -> Array:
    """Channels made uncorrelated over the pixels `where`, each with mean 0 and variance 1 there.

    Of all such maps this changes the colours least, so red stays red. Gives (y, x, 3) float32.
    """
    pixels = rgb.reshape(-1, 3)[np.flatnonzero(where)[::7]]
    if len(pixels) < 2:
        return np.zeros(rgb.shape, np.float32)
    variances, axes = np.linalg.eigh(np.cov(pixels.T))
    # The floor is the variance of rounding, and keeps a grey picture finite.
    whiten = axes / np.sqrt(np.maximum(variances, 1 / 12)) @ axes.T
    return cv2.transform(rgb.astype(np.float32), np.c_[whiten, -whiten @ pixels.mean(0)])


def clahe(grey: Array) -> Array:
    """Contrast-limited adaptive equalisation of a (y, x) uint8 picture, in 8 × 8 tiles."""
    return cv2.createCLAHE(clipLimit=2, tileGridSize=(8, 8)).apply(grey)
