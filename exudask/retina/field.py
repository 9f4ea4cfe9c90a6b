"""Finding the camera's field of view, whatever surrounds it."""

from dataclasses import dataclass

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.retina.rim import (
    Circle,
    Edges,
    circle_of_edges,
    circle_of_outline,
    find_edges,
    straight_cuts,
)

_THUMBNAIL = 512
_NEUTRAL_CHROMA = 7
_LEVEL_TOLERANCE = 6
# As a share of the field's size. A smaller picture beside it is an inset, such as of the pupil.
_LEAST_NEIGHBOUR = 0.3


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
    rough = _find_in_thumbnail(rgb)
    if 4.5 * rough.radius > max(rgb.shape[:2]):
        return rough
    # Wide borders left the field too few of the thumbnail's pixels.
    left, top = (max(0, round(centre - 1.2 * rough.radius)) for centre in (rough.x, rough.y))
    span = round(2.4 * rough.radius) + 1
    crop = rgb[top : top + span, left : left + span]
    if not crop.size:
        return rough
    fine = _find_in_thumbnail(crop)
    return Field(fine.x + left, fine.y + top, fine.radius, fine.outline + np.array([left, top]))


def has_neighbour(rgb: Array, field: Field) -> bool:
    """Whether the picture has another eye or view beside, above or below `field`."""
    centre = np.array([field.x, field.y])
    left, top = np.maximum(field.outline.min(0), centre - field.radius).astype(int).clip(0)
    right, bottom = np.minimum(field.outline.max(0), centre + field.radius).astype(int).clip(0)
    strips = rgb[:, :left], rgb[:, right:], rgb[:top], rgb[bottom:]
    least = max(_LEAST_NEIGHBOUR * field.radius, 16)
    return any(_holds_a_view(strip, least) for strip in strips if min(strip.shape[:2]) > 2 * least)


def _holds_a_view(strip: Array, least_radius: float) -> bool:
    """Unlike a border, a caption or a logo, a view is large and shaded all over."""
    if np.ptp(cv2.resize(strip, (16, 16))[2:-2, 2:-2, 0]) < _LEVEL_TOLERANCE:
        return False
    other = _find_in_thumbnail(strip)
    x, y, width, height = cv2.boundingRect(other.outline.astype(np.int32).clip(0))
    if min(width / 2, height / 2, other.radius) < least_radius:
        return False
    box = cv2.resize(strip[y : y + height, x : x + width], (128, 128))
    colours = cv2.resize(box, (16, 16), interpolation=cv2.INTER_AREA)[3:-3, 3:-3].reshape(-1, 3)
    usual = np.median(colours, axis=0)
    is_shaded = np.median(np.abs(colours - usual).max(1)) >= 2
    # What has no outline of its own is surround, unless it has the colour of retina.
    is_outlined = width * height < 0.98 * strip[..., 0].size or 2 * other.radius < 1.02 * max(
        width, height
    )
    return bool(is_shaded and (is_outlined or usual[0] > 1.3 * usual[2]))


def _find_in_thumbnail(rgb: Array) -> Field:
    height, width = rgb.shape[:2]
    step = max(1.0, max(height, width) / _THUMBNAIL)
    size = (max(1, round(width / step)), max(1, round(height / step)))
    small = cv2.medianBlur(cv2.resize(rgb, size, interpolation=cv2.INTER_LINEAR), 3)
    scale = np.array([width / size[0], height / size[1]])

    def field(circle: Circle, outline: Array) -> Field:
        x, y = (scale * circle[:2]).tolist()
        return Field(x, y, circle.radius * float(scale.mean()), outline * scale)

    circle, hull = _by_surround(small)
    if circle is not None and _is_cut_circle(circle, hull):
        return field(circle, hull)
    # The surround is tinted or uneven, or part of the retina is as colourless as a surround.
    edges = find_edges(small)
    rim, sharpness = circle_of_edges(edges), _sharpness(hull, edges)
    fitted, enclosing = rim or circle, _enclosing(hull)
    # Along its flatter sides, an oval passes for the rim of a larger circle.
    if fitted and sharpness > 0.9 and fitted.radius > 1.01 * enclosing.radius:
        return field(enclosing, hull)
    if rim:
        return field(rim, _corners(*straight_cuts(edges, rim)))
    if circle is None and sharpness <= 0.5:
        hull = _corners(0, 0, *size)
    return field(circle or _enclosing(hull), hull)


def _enclosing(hull: Array) -> Circle:
    (x, y), radius = cv2.minEnclosingCircle(hull.astype(np.float32))
    return Circle(x, y, radius)


def _corners(left: float, top: float, right: float, bottom: float) -> Array:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def _by_surround(small: Array) -> tuple[Circle | None, Array]:
    """The rim, if it is round, and the convex hull of what is not surround."""
    candidate = _not_surround(small)
    extent = _largest_outline(candidate)
    if extent is None:
        return None, _corners(0, 0, small.shape[1], small.shape[0])
    # Stray light glows in a black surround, so the rim is fitted to what is clearly lit.
    # Shadows inside that rim are still field.
    brightness = np.maximum(small[..., 0], small[..., 1])
    lit = _largest_outline(candidate & (brightness > 0.35 * cv2.mean(brightness, candidate)[0]))
    circle = circle_of_outline((extent if lit is None else lit) + 0.5, tolerance=1.5)
    return circle, cv2.convexHull(extent)[:, 0] + 0.5


def _is_cut_circle(circle: Circle, hull: Array) -> bool:
    """Whether a hull covers all of a circle but what straight, upright cuts take off."""
    angles = np.linspace(0, 2 * np.pi, 72, endpoint=False)
    rim = circle[:2] + circle.radius * np.column_stack([np.cos(angles), np.sin(angles)])
    polygon = hull.astype(np.float32)
    expected = np.clip(rim, hull.min(0), hull.max(0)).tolist()
    return min(cv2.pointPolygonTest(polygon, point, True) for point in expected) > -4


def _sharpness(hull: Array, edges: Edges) -> float:
    """The share of a hull, off the picture's border, that follows edges, as no shadow's does."""
    line = np.zeros(edges.near.shape, np.uint8)
    cv2.polylines(line, [hull.astype(np.int32)], True, 1)
    followed = edges.near[2:-2, 2:-2][line[2:-2, 2:-2] > 0]
    return float(followed.mean()) if len(followed) else 0.0


def _not_surround(small: Array) -> Array:
    """A surround is neutral, flat and plentiful. There may be several: white round black."""
    red, green, blue = cv2.split(small)
    top, bottom = cv2.max(cv2.max(red, green), blue), cv2.min(cv2.min(red, green), blue)
    neutral = top - bottom <= _NEUTRAL_CHROMA
    flat = cv2.morphologyEx(top, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) <= 3
    levels = cv2.calcHist([top], [0], (neutral & flat).view(np.uint8), [256], [0, 256])
    counts = np.convolve(levels.ravel(), np.ones(3), "same")
    is_level = np.zeros(256, np.uint8)
    for _ in range(3):
        level = int(counts.argmax())
        if counts[level] < (0.02 if is_level.any() else 0.002) * top.size:
            break
        is_level[max(0, level - _LEVEL_TOLERANCE) : level + _LEVEL_TOLERANCE + 1] = 1
        counts[max(0, level - 2 * _LEVEL_TOLERANCE) : level + 2 * _LEVEL_TOLERANCE + 1] = 0
    return np.asarray(~(neutral & (cv2.LUT(top, is_level) > 0)), np.uint8)


def _largest_outline(mask: Array) -> Array | None:
    # Opening drops text, and the thin seam between two surrounds.
    opened = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    contours, _ = cv2.findContours(opened, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    largest = max(contours, key=cv2.contourArea, default=None)
    if largest is None or cv2.contourArea(largest) < 0.01 * mask.size:
        return None
    return np.asarray(largest[:, 0])
