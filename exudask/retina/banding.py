"""Colour banding: the terraces that a small palette leaves, whose islands look like lesions."""

import cv2
import numpy as np

from exudask.arrays import Array

_GRID, _PROBES = 56, 25
# Fewer colours than this on the grid, or wider gaps between them in 8-bit levels, fake lesions.
_FEWEST_COLOURS, _WIDEST_GAP = 160, 4.75


def banding(rgb: Array) -> float:
    """How coarse the colours are in the middle of a (y, x, 3) picture. 1 is too coarse.

    Scaling blends colours, so give the picture as it was decoded.
    """
    rows, columns = (slice(length // 6, length - length // 6) for length in rgb.shape[:2])
    grid = cv2.resize(rgb[rows, columns], (_GRID, _GRID), interpolation=cv2.INTER_NEAREST)
    codes = np.sort(cv2.cvtColor(grid, cv2.COLOR_RGB2RGBA).view(np.uint32), axis=None)
    count = 1 + np.count_nonzero(np.diff(codes))
    colours = grid.reshape(-1, 3).T.astype(np.int16, order="C")
    probes = colours[:, :: _GRID**2 // _PROBES]
    distances = np.abs(colours[:, None] - probes[..., None]).max(0)
    within = np.array([np.bincount(row, minlength=256) for row in distances]).cumsum(1)
    alike = within[:, 1]
    gaps = (within > 1.5 * alike[:, None]).argmax(1)
    # A colour that few pixels share is no band, however far off the next one lies.
    return float(max(_FEWEST_COLOURS / count, np.median(gaps * (alike >= 10)) / _WIDEST_GAP))
