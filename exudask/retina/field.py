"""Finding the camera's field of view, whatever surrounds it."""

from dataclasses import dataclass

import cv2
import numpy as np

from exudask.arrays import Array

_THUMBNAIL = 512
_NEUTRAL_CHROMA = 7
_LEVEL_TOLERANCE = 6


@dataclass(frozen=True)
class Field:
    """The part of a circle that lies inside a convex outline.

    Coordinates run along pixel edges: the first pixel spans 0 to 1. `outline` is (n, 2), x and y.
    """

    x: float
    y: float
    radius: float
    outline: Array


def find_field(rgb: Array) -> Field:
    """Find the field of view of a (y, x, 3) uint8 picture. With no surround, it is all field."""
    height, width = rgb.shape[:2]
    step = max(1.0, max(height, width) / _THUMBNAIL)
    size = (max(1, round(width / step)), max(1, round(height / step)))
    small = cv2.medianBlur(cv2.resize(rgb, size, interpolation=cv2.INTER_LINEAR), 3)
    candidate = _not_surround(small)
    extent = _largest_outline(candidate)
    if extent is None:
        corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], float)
        return Field(width / 2, height / 2, float(np.hypot(width, height)) / 2, corners)
    scale = np.array([width / size[0], height / size[1]])
    # Stray light glows in a black surround, so the rim is fitted to what is clearly lit.
    # Shadows inside that rim are still field.
    brightness = np.maximum(small[..., 0], small[..., 1])
    lit = _largest_outline(candidate & (brightness > 0.35 * cv2.mean(brightness, candidate)[0]))
    edge = extent if lit is None else lit
    x, y, radius = _circle((edge + 0.5) * scale, tolerance=1.5 * step)
    return Field(x, y, radius, (cv2.convexHull(extent)[:, 0] + 0.5) * scale)


def _not_surround(small: Array) -> Array:
    """A surround is neutral, flat and plentiful. There may be several, such as white round black."""
    red, green, blue = cv2.split(small)
    top, bottom = cv2.max(cv2.max(red, green), blue), cv2.min(cv2.min(red, green), blue)
    neutral = top - bottom <= _NEUTRAL_CHROMA
    flat = cv2.morphologyEx(top, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) <= 3
    counts = np.convolve(np.bincount(top[neutral & flat], minlength=256), np.ones(3), "same")
    is_level = np.zeros(256, bool)
    for _ in range(3):
        level = int(counts.argmax())
        if counts[level] < (0.02 if is_level.any() else 0.002) * top.size:
            break
        is_level[max(0, level - _LEVEL_TOLERANCE) : level + _LEVEL_TOLERANCE + 1] = True
        counts[max(0, level - 2 * _LEVEL_TOLERANCE) : level + 2 * _LEVEL_TOLERANCE + 1] = 0
    return np.asarray(~(neutral & is_level[top]), np.uint8)


def _largest_outline(mask: Array) -> Array | None:
    # Opening drops text, and the thin seam between two surrounds.
    opened = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    contours, _ = cv2.findContours(opened, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    largest = max(contours, key=cv2.contourArea, default=None)
    if largest is None or cv2.contourArea(largest) < 0.01 * mask.size:
        return None
    return np.asarray(largest[:, 0])


def _circle(edge: Array, tolerance: float) -> tuple[float, float, float]:
    """Fit the rim, ignoring straight cuts, the notch and shadows."""
    (x, y), radius = cv2.minEnclosingCircle(cv2.convexHull(edge.astype(np.float32)))
    on_cut = (edge < edge.min(0) + tolerance) | (edge > edge.max(0) - tolerance)
    rim = edge[~on_cut.any(1)]
    if len(rim) < 0.1 * len(edge):
        return x, y, radius
    design = np.column_stack([2 * rim, np.ones(len(rim))])
    squares = (rim**2).sum(1)

    def misfit(circles: Array, points: Array) -> Array:
        radii = np.sqrt(np.maximum(circles[:, 2:] + (circles[:, :2] ** 2).sum(1)[:, None], 0))
        across, down = points[:, 0] - circles[:, :1], points[:, 1] - circles[:, 1:2]
        return np.asarray(np.sqrt(across**2 + down**2) - radii)

    starts = np.linspace(0, len(rim), 24, endpoint=False)[:, None]
    spreads = [starts + len(rim) * share * np.arange(3) for share in (1 / 3, 1 / 5, 1 / 8)]
    triples = np.concatenate(spreads).astype(int) % len(rim)
    trials = (np.linalg.pinv(design[triples]) @ squares[triples][..., None])[..., 0]
    best = trials[[(np.abs(misfit(trials, rim[::3])) < tolerance).sum(1).argmax()]]
    for _ in range(2):
        near = np.abs(misfit(best, rim)[0]) < tolerance
        best = np.linalg.lstsq(design[near], squares[near])[0][None]
    fitted = float(np.sqrt(max(best[0, 2] + best[0, 0] ** 2 + best[0, 1] ** 2, 0)))
    # An oval or odd field has no such circle, and none of it may be cut away.
    spills = (misfit(best, edge)[0] > 2 * tolerance).mean() > 0.12
    if spills or near.mean() < 0.3 or not 0.8 * radius < fitted < 1.4 * radius:
        return x, y, radius
    return float(best[0, 0]), float(best[0, 1]), fitted
