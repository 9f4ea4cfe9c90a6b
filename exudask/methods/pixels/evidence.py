"""Evidence about a whole photograph, in units that carry over from one camera to another."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.features.morphology import dilate_by_disc
from exudask.retina.background import fill_surround
from exudask.retina.frame import in_field
from exudask.retina.spots import find_spots, in_company
from exudask.retina.vessels import segment_vessels

#: Chosen on IDRiD and on imitations of other cameras. A model keeps those that it was fitted with.
WEIGHTS = {"spots_weight": 1.0, "map_weight": 0.1, "clutter_weight": 0.75}
# No map of an eye without exudates was this sure. A wide plaque is, and it is no isolated spot.
_SURE = 2.5
_SURE_WEIGHT = 0.5
# Pixels of these probabilities are clutter: sheen, texture and noise that half look like exudate.
_CLUTTER = (0.005, 0.1)
_USUAL_CLUTTER = 10_000

# Sizes are in pixels of a frame of this side.
_SIDE = 640
_RIM = 6
_HALO = 15


def spot_evidence(frame: Array, searched: Array) -> float:
    """The strength of the brightest spots and the darkest dots, clear of the rim and the disc.

    `searched` is the frame's field without its disc.
    """
    small = cv2.resize(frame, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    disc = cv2.resize((in_field(frame) & ~searched).view(np.uint8), (_SIDE, _SIDE))
    rim = np.ones((2 * _RIM + 1,) * 2, np.uint8)
    field = cv2.erode(in_field(small).view(np.uint8), rim, borderValue=(0,)).view(bool)
    green = cv2.extractChannel(fill_surround(small), 1)
    clear = field & (dilate_by_disc(disc, _HALO) == 0)
    return in_company(*find_spots(green, field, clear, segment_vessels(green, field)))


def clutter(probability: Array) -> float:
    """The logarithm of how much a map has, against the usual. In clutter, peaks come by chance."""
    count = np.count_nonzero((probability > _CLUTTER[0]) & (probability < _CLUTTER[1]))
    return math.log((count + 100) / _USUAL_CLUTTER)


def weighed(weights: Mapping[str, float], of_map: float, of_spots: float) -> float:
    plain = _SURE_WEIGHT * max(of_map - _SURE, 0)
    return weights["spots_weight"] * of_spots + weights["map_weight"] * of_map + plain
