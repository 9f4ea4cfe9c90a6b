"""What a frame looks like, in the few numbers that its quality rests on.

All are measured at one size, and structure in the logarithm of brightness, so that neither the
resolution nor the exposure changes them.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.retina.frame import in_field, resize

_SIDE = 320
# In pixels of that size: about half the width of the larger vessels.
_VESSEL_SIGMA = 1.4
_SHORTEST_VESSEL = 25
# The offset keeps the noise of nearly black pixels from counting as structure.
_LOG = np.log(np.arange(256, dtype=np.float32) + 10)


@dataclass(frozen=True)
class Appearance:
    """Shares are of the field of view. Contrasts are in log brightness: 0.05 is about 5 %."""

    #: The field's share of the frame's circle, and its least reach from the centre, in radii.
    coverage: float
    reach: float
    #: Shares that are nearly black, burnt out, bluish and green.
    dark: float
    glare: float
    blue: float
    green: float
    #: The range of brightness, and the usual distance from grey, in 8-bit levels.
    spread: float
    chroma: float
    #: The second principal axis of the colours over the first: 0 for any tinted grey picture.
    hues: float
    #: The contrast of the stronger edges, and how many times the median gradient that is.
    edges: float
    edginess: float
    #: The contrast of the stronger dark lines, and how many times that of the light lines it is.
    lines: float
    darkness: float
    #: The length of the long dark lines, in diameters, as if the whole circle were in view.
    tree: float
    #: How much of those lines' contrast in green shows in red. Blood absorbs little red.
    redness: float
    #: Fine detail over coarse: on the broadest dark lines, which noise cannot fake, and overall.
    line_focus: float
    focus: float


def appearance(frame: Array, zoom: float = 1) -> Appearance | None:
    """Measure a (side, side, 3) frame, magnified by `zoom`. None if it has next to no field."""
    side = round(_SIDE / zoom)
    small = resize(frame, side, side)
    field = in_field(small).view(np.uint8)
    core = cv2.erode(field, np.ones((15, 15), np.uint8), borderValue=(0,)).view(bool)
    inner = np.flatnonzero(core)
    if len(inner) < 500:
        return None
    sample = inner[::5]
    left, top, width, height = cv2.boundingRect(field)
    margin = max(left, top, side - left - width, side - top - height)
    coverage = np.count_nonzero(field) / (np.pi * side**2 / 4)
    red, green = (cv2.LUT(cv2.extractChannel(small, channel), _LOG) for channel in (0, 1))
    return Appearance(
        coverage=coverage,
        reach=1 - 2 * margin / side,
        **_colour(small.reshape(-1, 3)[sample[::3]].astype(np.float32)),
        **_lines(red, green, core, sample, coverage / zoom**2),
        **_focus(green, sample),
    )


def level(values: Array, share: float) -> float:
    """A quantile, several times quicker than NumPy's."""
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])


def _level(values: Array, share: float) -> float:
    """Never quite 0, so that it can divide."""
    return max(level(values, share), 1e-5)


def _colour(pixels: Array) -> dict[str, float]:
    red, green, blue = pixels.T
    warm = np.maximum(red, green)
    brightness = np.maximum(warm, blue)
    variances = np.maximum(np.linalg.eigvalsh(np.cov(pixels.T)), 1e-6)
    return {
        "dark": float((brightness < 18).mean()),
        "glare": float((green > 248).mean()),
        "blue": float((blue > 1.1 * warm + 5).mean()),
        "green": float((green > 1.3 * red + 5).mean()),
        "spread": max(_level(plane, 0.995) - _level(plane, 0.005) for plane in pixels.T),
        "chroma": _level(brightness - np.minimum(np.minimum(red, green), blue), 0.9),
        "hues": float(np.sqrt(variances[1] / variances[2])),
    }


def _lines(
    red: Array, green: Array, core: Array, sample: Array, coverage: float
) -> dict[str, float]:
    smooth = cv2.GaussianBlur(green, (9, 9), _VESSEL_SIGMA)

    def derivative(across: int, down: int) -> Array:
        scale = _VESSEL_SIGMA / 8 if across + down == 1 else _VESSEL_SIGMA**2 / 4
        return cv2.Sobel(smooth, cv2.CV_32F, across, down, scale=scale)

    xx, yy = derivative(2, 0), derivative(0, 2)
    mean, deviation = (xx + yy) / 2, cv2.magnitude((xx - yy) / 2, derivative(1, 1))
    slope = cv2.magnitude(derivative(1, 0), derivative(0, 1))
    # The Hessian's larger eigenvalue less the size of its smaller: large on lines, not on spots.
    dark = 2 * np.minimum(mean, deviation)
    curvatures, slopes = mean.take(sample), slope.take(sample)
    light = 2 * np.minimum(-curvatures, deviation.take(sample))

    # The side of a step also curves, but unlike a line's middle it slopes.
    middles = dark - 0.5 * slope
    grain = max(2 * _level(np.abs(curvatures), 0.5), 0.002)
    traced = ((middles > grain) & core).view(np.uint8)
    boxes = cv2.connectedComponentsWithStats(traced)[2]
    lengths = np.hypot(boxes[1:, 2], boxes[1:, 3])

    strength = (dark - slope).take(sample)
    strongest = sample[strength >= np.partition(strength, -len(sample) // 50)[-len(sample) // 50]]
    in_red = _laplacian(red, _VESSEL_SIGMA).take(strongest)
    lines, edges = _level(dark.take(sample), 0.98), _level(slopes, 0.9)
    return {
        "edges": edges,
        "edginess": edges / _level(slopes, 0.5),
        "lines": lines,
        "darkness": lines / _level(light, 0.98),
        "tree": float(lengths[lengths > _SHORTEST_VESSEL].sum() / _SIDE / coverage),
        "redness": _level(in_red / np.maximum(2 * mean.take(strongest), 1e-5), 0.5),
    }


def _laplacian(plane: Array, sigma: float) -> Array:
    smooth = cv2.GaussianBlur(plane, (2 * int(3 * sigma) + 1,) * 2, sigma)
    return cv2.Laplacian(smooth, cv2.CV_32F, scale=sigma**2)


def _focus(green: Array, sample: Array) -> dict[str, float]:
    fine, coarse = (_laplacian(green, sigma).take(sample) for sigma in (1, 2.5))
    broadest = coarse >= _level(coarse, 0.95)
    return {
        "line_focus": float(fine[broadest].sum() / max(coarse[broadest].sum(), 1e-5)),
        "focus": _level(fine, 0.97) / _level(coarse, 0.97),
    }
