"""Flaws that real photographs have, painted on a (y, x, 3) uint8 picture of a clean eye."""

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.retina.landmarks import Point


def _covered(rgb: Array, cover: Array, centre: Point, diameter: float, softness: float) -> Array:
    """`softness` is the width of the patch's edge, as a share of its diameter."""
    rows, columns = (np.arange(length, dtype=np.float32) for length in rgb.shape[:2])
    distance = np.hypot(columns - float(centre[0]), rows[:, None] - float(centre[1]))
    opacity = np.clip(0.5 + (0.5 - distance / diameter) / softness, 0, 1).astype(np.float32)
    opacity *= rgb[..., 0] > 0
    return cv2.blendLinear(cover, rgb, opacity, 1 - opacity)


def glare(rgb: Array, centre: Point, diameter: float, softness: float, strength: float) -> Array:
    """A white veil. At a `strength` of 1 nothing shows through."""
    veiled = cv2.convertScaleAbs(rgb, alpha=1 - strength, beta=235 * strength)
    return _covered(rgb, veiled, centre, diameter, softness)


def shadow(rgb: Array, centre: Point, diameter: float, softness: float, strength: float) -> Array:
    """Less light. At a `strength` of 1 there is none."""
    dimmed = cv2.convertScaleAbs(rgb, alpha=1 - strength, beta=strength)
    return _covered(rgb, dimmed, centre, diameter, softness)


def smear(rgb: Array, centre: Point, diameter: float, softness: float, strength: float) -> Array:
    """A local blur. At a `strength` of 1 its σ is a hundredth of the picture's width."""
    blurred = cv2.GaussianBlur(rgb, (0, 0), strength * rgb.shape[1] / 100)
    return _covered(rgb, blurred, centre, diameter, softness)


def widened(frame: Array, zoom: float, aspect: float = 1) -> Array:
    """A frame shrunk by `zoom` into a field `aspect` times as wide as high, of the same side.

    The periphery repeats the frame's upper arcade, and dims towards the rim.
    """
    side = len(frame)
    inner = 2 * round(side * zoom / 2)
    small = cv2.resize(frame, (inner, inner), interpolation=cv2.INTER_AREA)
    known = cv2.erode((small[..., 0] > 0).view(np.uint8), np.ones((5, 5)), borderValue=(0,))
    tile = small[inner // 6 : inner // 3, inner // 4 : -inner // 4]
    padding = [(side - length) // 2 + 1 for length in tile.shape[:2]]
    periphery = np.pad(tile, [(each, each) for each in (*padding, 0)], "symmetric")[:side, :side]
    margin = (side - inner) // 2
    around = (margin, side - inner - margin) * 2
    depth = cv2.distanceTransform(cv2.copyMakeBorder(known, *around, 0), cv2.DIST_L2, 3)
    opacity = np.minimum(depth / (0.05 * inner), 1)
    wide = cv2.blendLinear(cv2.copyMakeBorder(small, *around, 0), periphery, opacity, 1 - opacity)
    places = np.linspace(-1, 1, side, dtype=np.float32)
    squares = places**2 + (aspect * places[:, None]) ** 2
    return np.asarray(wide * ((squares < 0.99) * (1 - 0.5 * squares))[..., None], np.uint8)


def other_camera(frame: Array, rng: np.random.Generator) -> Array:
    """A frame at another resolution, exposure, tint, lighting, tone curve, focus and noise."""
    side = int(rng.uniform(0.5, 1) * len(frame))
    rgb = cv2.resize(frame, (side, side))
    inside = cv2.erode((rgb[..., 0] > 0).view(np.uint8), np.ones((3, 3)))
    rgb = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.2, side / 1000))
    gains = rng.uniform(0.45, 1.25) * np.array([rng.uniform(0.55, 1), 1, rng.uniform(0.7, 1.5)])
    curve = 255 * np.linspace(0, 1, 256)[:, None] ** rng.uniform(0.8, 1.25) * gains
    rgb = cv2.LUT(rgb, curve.clip(1, 255).round().astype(np.uint8)[None])
    across = np.linspace(-1, 1, side, dtype=np.float32)
    down, tilt = across[:, None], rng.normal(0, 0.25, 2).tolist()
    light = 1 - rng.uniform(0, 0.6) * np.minimum(across**2 + down**2, 1)
    rgb = rgb * (light * np.exp(tilt[0] * across + tilt[1] * down))[..., None]
    noise = rng.standard_normal((side, side), np.float32) * rng.choice([0, 0, 1, 2.5])
    return cv2.copyTo((rgb + noise[..., None]).round().clip(1, 255).astype(np.uint8), inside)
