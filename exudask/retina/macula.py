"""Whether the macula can be seen, judged against the rest of the same photograph.

A healthy macula is dark and has no vessels, but it has the grain of the retina round it. Glare,
shadow and smear take that grain away, and the first two change the brightness too.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.retina.appearance import level
from exudask.retina.frame import in_field, resize
from exudask.retina.landmarks import FOVEA_TO_DISC, USUAL_DISC, Landmarks, Point

#: The side of the copy of a frame that is measured.
SIDE = 640
_CELLS = 80
_ROWS, _COLUMNS = np.mgrid[:_CELLS, :_CELLS].astype(np.float32) + 0.5
# In disc diameters: how near the fovea a patch's middle lies, and where the macula ends.
_NEAR, _BEYOND = 0.9, 1.3


@dataclass(frozen=True)
class Cover:
    """How the macula's worst patch differs from the retina beyond it, as natural logarithms.

    Each is measured against typical retina, and again against the best tenth of it, in case the
    patch covers most of the field.
    """

    lighter: float
    lighter_than_best: float
    darker: float
    darker_than_best: float
    #: The loss of grain in a patch of one disc diameter, and in one of nearly two.
    smoother: float
    widely_smoother: float
    smoother_than_best: float
    #: The darkest patch's own level in red or green, from 0 to 255.
    brightness: float


def macular_cover(half: Array, landmarks: Landmarks, side: int) -> Cover | None:
    """Measure the copy `half` of a frame of `side` pixels. None if the macula is out of view."""
    disc = (landmarks.disc_diameter or USUAL_DISC * side) * _CELLS / side
    field = in_field(cv2.resize(half, _ROWS.shape, interpolation=cv2.INTER_NEAREST_EXACT))
    inside = cv2.erode(field.view(np.uint8), np.ones((5, 5), np.uint8), borderValue=(0,)) > 0
    distance = np.full(field.shape, np.inf, np.float32)
    for x, y in _places(landmarks):
        to_place = np.hypot(_COLUMNS - x * _CELLS / side, _ROWS - y * _CELLS / side) / disc
        if (field & (to_place < 0.2)).any():
            distance = np.minimum(distance, to_place)
    near, beyond = inside & (distance < _NEAR), inside & (distance > _BEYOND)
    if not (near.any() and beyond.any()):
        return None
    weights = inside.astype(np.float32)

    def patch(width: float) -> tuple[int, int]:
        return (int(width * disc) | 1,) * 2

    def mean(values: Array, width: float) -> Array:
        total = cv2.blur(values * weights, patch(width))
        return np.asarray(total / np.maximum(cv2.blur(weights, patch(width)), 1e-3))

    colours = resize(half, _CELLS, _CELLS)
    light = np.log(colours @ np.full(3, 1 / 3, np.float32) + 8)
    grain = _grain(half) - 0.3 * light  # Darker retina has a little less.
    warm = np.maximum(colours[..., 0], colours[..., 1])
    # Only what fills a whole patch counts: not an exudate, nor the fovea's pit.
    lightest = float(cv2.erode(light, np.ones(patch(0.4)))[near].max())
    darkest, brightness = (
        float(cv2.dilate(values, np.ones(patch(0.55)))[near].min()) for values in (light, warm)
    )
    small, large = mean(grain, 0.8), mean(grain, 1.5)
    dimmest, typical, brightest = (level(light[beyond], share) for share in (0.1, 0.5, 0.9))
    return Cover(
        lighter=lightest - typical,
        lighter_than_best=lightest - dimmest,
        darker=typical - darkest,
        darker_than_best=brightest - darkest,
        smoother=level(small[beyond], 0.25) - float(small[near].min()),
        widely_smoother=level(large[beyond], 0.25) - float(large[near].min()),
        smoother_than_best=level(large[beyond], 0.9) - float(large[near].min()),
        brightness=brightness,
    )


def _places(landmarks: Landmarks) -> list[Point]:
    """Where the fovea may be. What covers it can also hide it from the network, or mislead it."""
    places = [landmarks.fovea] if landmarks.fovea else []
    if landmarks.disc and landmarks.disc_diameter and not landmarks.is_consistent:
        (x, y), diameter = landmarks.disc, landmarks.disc_diameter
        places += [(x + way * FOVEA_TO_DISC * diameter, y + 0.3 * diameter) for way in (-1, 1)]
    return places


def _grain(half: Array) -> Array:
    """The logarithm of each cell's contrast in the two finest octaves."""
    # Luma, because JPEG keeps its detail and blurs that of the colours.
    luma = cv2.cvtColor(half, cv2.COLOR_RGB2GRAY).astype(np.float32)
    soft = cv2.GaussianBlur(luma, (3, 3), 0)
    finest = resize(cv2.absdiff(luma, soft, luma), SIDE // 2, SIDE // 2)
    quarter = resize(soft, SIDE // 2, SIDE // 2)
    contrast = finest + cv2.absdiff(quarter, cv2.GaussianBlur(quarter, (3, 3), 0))
    return np.asarray(np.log(resize(contrast, _CELLS, _CELLS) + 0.05))
