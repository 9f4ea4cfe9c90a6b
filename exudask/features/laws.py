"""Laws' texture energy (Textured Image Segmentation, 1980)."""

from itertools import product

import cv2
import numpy as np

from exudask.arrays import Array

#: Level, edge, spot, wave and ripple.
VECTORS = {
    "L5": (1, 4, 6, 4, 1),
    "E5": (-1, -2, 0, 2, 1),
    "S5": (-1, 0, 2, 0, -1),
    "W5": (-1, 2, 0, -2, 1),
    "R5": (1, -4, 6, -4, 1),
}
#: The vector down the picture comes first, and the one across it second.
NAMES = tuple(down + across for down, across in product(VECTORS, repeat=2))


def laws_energy(grey: Array, window: int = 15, *, out: Array | None = None) -> Array:
    """The sum of each 5 × 5 mask's absolute response over a window, (25, y, x) float32.

    `grey` is (y, x), and its borders are reflected. The maps are in the order of `NAMES`.
    """
    values = grey.astype(np.float32)
    maps = np.empty((len(NAMES), *grey.shape), np.float32) if out is None else out
    response, border = np.empty_like(values), cv2.BORDER_REFLECT
    vectors = np.array(list(VECTORS.values()), np.float32)
    for energy, (down, across) in zip(maps, product(vectors, repeat=2), strict=True):
        cv2.sepFilter2D(values, -1, across, down, response, borderType=border)
        np.abs(response, out=response)
        cv2.boxFilter(response, -1, (window, window), energy, normalize=False, borderType=border)
    return maps
