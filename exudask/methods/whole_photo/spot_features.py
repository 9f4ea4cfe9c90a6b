"""Features of the strongest bright spots, and of the dark dots that keep them company."""

from itertools import product

import numpy as np

from exudask.arrays import Array
from exudask.retina.spots import RADII, find_spots, in_company, strongest

_RANKS = (1, 5, 25)
SPOTS = tuple(
    f"spots_r{radius}_{unit}_top{rank}"
    for radius, unit, rank in product(RADII, ("texture", "vessel"), _RANKS)
)
# Given more of these, the selection fits their small differences, which follow the camera.
_COMPANY_RANKS = (3, 8)
COMPANY = tuple(f"company_top{rank}" for rank in _COMPANY_RANKS)
NAMES = (*SPOTS, *COMPANY)


def spot_features(green: Array, field: Array, searched: Array, vessels: Array) -> Array:
    """`NAMES`, float64, from one photograph's stages of the same names."""
    spots, dots = find_spots(green, field, searched, vessels)
    apart = np.stack([strongest(spots.strengths, rank) for rank in _RANKS], axis=-1)
    return np.append(apart, [in_company(spots, dots, rank) for rank in _COMPANY_RANKS])
