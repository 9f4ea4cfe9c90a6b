"""A frame's stored levels as the (side, side) maps that users get."""

import numpy as np

from exudask.arrays import Array
from exudask.retina.lesions import LEVELS


def unknown_map(side: int) -> Array:
    return np.broadcast_to(np.float32(np.nan), (side, side))


def probability_map(levels: Array) -> Array:
    return np.asarray(levels / np.float32(LEVELS))


def mask_map(levels: Array, level: int | None) -> Array:
    return levels >= level if level else np.zeros(levels.shape, bool)
