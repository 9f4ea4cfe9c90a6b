"""Laws' texture energy (Textured Image Segmentation, 1980)."""

from itertools import product

import numpy as np

from exudask.arrays import Array
from exudask.features.jit import kernel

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
_WINDOW = 15
#: How far from a pixel its energies reach.
MARGIN = _WINDOW // 2 + 2
_TAPS = np.array(list(VECTORS.values()), np.float32)


def laws_energy(grey: Array, *, out: Array | None = None) -> Array:
    """The sum of each 5 × 5 mask's absolute response over 15 × 15 pixels, (25, y, x) float32.

    `grey` is (y, x) with `MARGIN` more pixels on every side. The maps are in the order of `NAMES`.
    """
    shape = (len(NAMES), *(length - 2 * MARGIN for length in grey.shape))
    maps = np.empty(shape, np.float32) if out is None else out
    if maps.shape != shape:
        raise ValueError(f"The energies have the shape {shape}, not {maps.shape}.")
    _energies(np.ascontiguousarray(grey, np.float32), _TAPS, maps)
    return maps


@kernel(fastmath=True)
def _energies(grey: Array, taps: Array, maps: Array) -> None:
    """A row at a time, within the cache. Sums of whole grey levels are exact in float32."""
    rows, columns = grey.shape[0] - 4, grey.shape[1] - 4
    filtered = np.empty((rows, columns + 4), np.float32)
    recent = np.empty((_WINDOW, columns), np.float32)
    totals, threes = np.empty(columns, np.float32), np.empty(columns, np.float32)
    for down in range(5):
        a, b, c, d, e = taps[down]
        for y in range(rows):
            row, p, q = filtered[y], grey[y], grey[y + 1]
            r, s, t = grey[y + 2], grey[y + 3], grey[y + 4]
            for x in range(columns + 4):
                row[x] = a * p[x] + b * q[x] + c * r[x] + d * s[x] + e * t[x]
        for across in range(5):
            a, b, c, d, e = taps[across]
            recent[:], totals[:] = 0, 0
            for y in range(rows):
                p, oldest = filtered[y], recent[y % _WINDOW]
                for x in range(columns):
                    size = abs(a * p[x] + b * p[x + 1] + c * p[x + 2] + d * p[x + 3] + e * p[x + 4])
                    totals[x] += size - oldest[x]
                    oldest[x] = size
                if y >= _WINDOW - 1:
                    _sum_across(totals, threes, maps[5 * down + across, y - _WINDOW + 1])


@kernel(fastmath=True, inline="always")
def _sum_across(values: Array, threes: Array, sums: Array) -> None:
    """Fifteen in a row, as five threes."""
    for x in range(len(values) - 2):
        threes[x] = values[x] + values[x + 1] + values[x + 2]
    for x in range(len(sums)):
        sums[x] = threes[x] + threes[x + 3] + threes[x + 6] + threes[x + 9] + threes[x + 12]
