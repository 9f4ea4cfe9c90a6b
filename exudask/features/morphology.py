"""Grey-scale morphology that OpenCV lacks."""

import numpy as np

from exudask.arrays import Array
from exudask.features.jit import kernel


def disc_kernel(radius: int) -> Array:
    """A flat disc, (2 radius + 1, 2 radius + 1) uint8: the pixels within `radius` of its centre."""
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return np.asarray(x * x + y * y <= radius * radius, np.uint8)


def reconstruct(marker: Array, mask: Array) -> Array:
    """Dilate `marker` under `mask` until nothing changes. Both are (y, x) uint8.

    Neighbours are 8-connected, and a marker above the mask is first cut down to it. This is the
    hybrid algorithm of Vincent, IEEE Trans. Image Processing 2(2), 1993.
    """
    if marker.ndim != 2 or marker.shape != mask.shape or not marker.dtype == mask.dtype == np.uint8:
        raise ValueError("The marker and the mask must be 2-D uint8 arrays of one shape.")
    # A border of zeros spares the kernel every bounds check.
    grown, ceiling = np.pad(np.minimum(marker, mask), 1), np.pad(mask, 1)
    grown, ceiling = np.ascontiguousarray(grown), np.ascontiguousarray(ceiling)
    _sweep(grown, ceiling)
    _flood(grown.ravel(), ceiling.ravel(), grown.shape[1])
    return grown[1:-1, 1:-1].copy()


@kernel()
def _sweep(grown: Array, ceiling: Array) -> None:
    """Go down the rows and up again, carrying values along each row in both directions."""
    height, width = grown.shape
    for step in range(2 * (height - 2)):
        down = step < height - 2
        y = step + 1 if down else 2 * (height - 2) - step
        row, limit, last = grown[y], ceiling[y], grown[y - 1 if down else y + 1]
        carried = row[0]
        for x in range(1, width - 1):
            carried = min(max(carried, max(row[x], last[x - 1], last[x], last[x + 1])), limit[x])
            row[x] = carried
        for x in range(width - 2, 0, -1):
            carried = min(max(carried, row[x]), limit[x])
            row[x] = carried


@kernel()
def _flood(grown: Array, ceiling: Array, width: int) -> None:
    """Finish what the sweeps could not reach, from a queue of pixels that can raise a neighbour."""
    size = len(grown)
    offsets = (-width - 1, -width, -width + 1, -1, 1, width - 1, width, width + 1)
    # A pixel waits at most once at a time, so the ring cannot overflow.
    ring, waiting = np.empty(size, np.int64), np.zeros(size, np.bool_)
    head, tail = 0, 0
    for pixel in range(width + 1, size - width - 1):
        for below in range(pixel + width - 1, pixel + width + 2):
            waiting[pixel] |= grown[below] < min(grown[pixel], ceiling[below])
        if waiting[pixel]:
            ring[tail] = pixel
            tail += 1
    while head != tail:
        pixel = ring[head]
        head = head + 1 if head + 1 < size else 0
        waiting[pixel] = False
        for offset in offsets:
            neighbour = pixel + offset
            reach = min(grown[pixel], ceiling[neighbour])
            if grown[neighbour] < reach:
                grown[neighbour] = reach
                if not waiting[neighbour]:
                    waiting[neighbour] = True
                    ring[tail] = neighbour
                    tail = tail + 1 if tail + 1 < size else 0
