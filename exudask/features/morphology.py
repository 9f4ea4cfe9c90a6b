"""Grey-scale morphology that OpenCV lacks, or is slow at."""

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.features.jit import kernel

# Sweeps of a reconstruction, each across the one before. An even number leaves it upright.
_TURNS = 4


def disc_kernel(radius: int) -> Array:
    """A flat disc, (2 radius + 1, 2 radius + 1) uint8: the pixels within `radius` of its centre."""
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return np.asarray(x * x + y * y <= radius * radius, np.uint8)


def coarse_median(picture: Array, step: int, size: int) -> Array:
    """The median over `size` × `size` of a uint8 picture, first made `step` times smaller."""
    small = cv2.resize(picture, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    return cv2.medianBlur(small, size)


def erode_by_disc(picture: Array, radius: int) -> Array:
    """`cv2.erode` of a uint8 picture by `disc_kernel`, in a time that grows as the radius does."""
    return _erode(np.ascontiguousarray(picture), disc_kernel(radius)[radius:].sum(1, int) // 2)


def dilate_by_disc(picture: Array, radius: int) -> Array:
    return ~erode_by_disc(~picture, radius)


@kernel()
def _erode(picture: Array, reaches: Array) -> Array:
    """Erode each row ever more widely, and lay it over the rows whose discs cut it that widely."""
    (height, width), radius = picture.shape, len(reaches) - 1
    eroded = np.full_like(picture, 255)
    padded, chord = np.full(width + 2 * radius, 255, np.uint8), np.empty(width, np.uint8)
    for y in range(height):
        reach, padded[:], chord[:] = 0, 255, 255
        _lower(padded[radius : radius + width], picture[y])
        _lower(chord, picture[y])
        for offset in range(radius, -1, -1):
            while reach < reaches[offset]:
                reach += 1
                _lower(chord, padded[radius - reach :])
                _lower(chord, padded[radius + reach :])
            for other in (y - offset, y + offset):
                if 0 <= other < height:
                    _lower(eroded[other], chord)
    return eroded


@kernel()
def _lower(row: Array, limit: Array) -> None:
    for x in range(len(row)):
        row[x] = np.minimum(row[x], limit[x])


@kernel()
def distances_to(mask: Array, x: Array, y: Array, reach: int) -> Array:
    """`cv2.distanceTransform`'s 3 × 3 distance to a bool mask, at a few points only.

    It is exact where the mask comes within `reach` pixels, 254 at most, and else large.
    """
    height, width = mask.shape
    rows = np.empty(mask.shape, np.uint8)  # How far up or down the mask is.
    for row in range(height):
        here, last = rows[row], rows[row - 1] if row else np.full(width, 255, np.uint8)
        for i in range(width):
            here[i] = 0 if mask[row, i] else min(last[i], 254) + 1
    for row in range(height - 2, -1, -1):
        here, last = rows[row], rows[row + 1]
        for i in range(width):
            here[i] = min(here[i], last[i] + 1)
    distances = np.full(len(x), np.inf)
    for point in range(len(x)):
        for i in range(max(x[point] - reach, 0), min(x[point] + reach + 1, width)):
            across, down = abs(i - x[point]), rows[y[point], i]
            chamfer = 0.955 * max(across, down) + 0.4143 * min(across, down)
            distances[point] = min(distances[point], chamfer)
    return distances


def without_holes(mask: Array, area: float) -> Array:
    """A uint8 mask of 0 and 1 as bool, with each 4-connected gap of less than `area` filled."""
    count, labels = cv2.connectedComponents(1 - mask, connectivity=4)
    # Counted by runs: OpenCV's own statistics take four times as long as its labels.
    flat = labels.ravel()
    starts = np.append(0, np.flatnonzero(flat[1:] != flat[:-1]) + 1)
    gaps, lengths = flat[starts], np.diff(starts, append=len(flat))
    filled = (np.bincount(gaps, lengths, count) < area)[gaps] | (gaps == 0)
    return np.repeat(filled, lengths).reshape(mask.shape)


def reconstruct(marker: Array, mask: Array) -> Array:
    """Dilate `marker` under `mask` until nothing changes. Both are (y, x) uint8.

    Neighbours are 8-connected, and a marker above the mask is first cut down to it. It sweeps
    and then floods, after Vincent, IEEE Trans. Image Processing 2(2), 1993.
    """
    if marker.ndim != 2 or marker.shape != mask.shape or not marker.dtype == mask.dtype == np.uint8:
        raise ValueError("The marker and the mask must be 2-D uint8 arrays of one shape.")
    # A border of zeros spares the kernels every bounds check.
    grown, ceiling = np.pad(np.minimum(marker, mask), 1), np.pad(mask, 1)
    grown, ceilings = np.ascontiguousarray(grown), (ceiling.copy(), cv2.transpose(ceiling))
    for turn in range(_TURNS):
        _sweep(grown, ceilings[turn % 2])
        grown = cv2.transpose(grown)
    further = np.minimum(cv2.dilate(grown, np.ones((3, 3), np.uint8)), ceilings[0])
    _flood(further.ravel(), ceilings[0].ravel(), (further > grown).ravel(), grown.shape[1])
    return further[1:-1, 1:-1].copy()


@kernel()
def _sweep(grown: Array, ceiling: Array) -> None:
    """Carry values down the rows and up again. Along a row, no vector instruction could."""
    height, width = grown.shape
    for step in range(2 * (height - 2)):
        down = step < height - 2
        y = step + 1 if down else 2 * (height - 2) - step
        row, limit, last = grown[y, 1:], ceiling[y, 1:], grown[y - 1 if down else y + 1]
        for x in range(width - 2):
            near = np.maximum(np.maximum(last[x], last[x + 1]), np.maximum(last[x + 2], row[x]))
            row[x] = np.minimum(near, limit[x])


@kernel()
def _flood(grown: Array, ceiling: Array, waiting: Array, width: int) -> None:
    """Finish what the sweeps could not reach, from a queue of the pixels that last rose."""
    size = len(grown)
    offsets = (-width - 1, -width, -width + 1, -1, 1, width - 1, width, width + 1)
    # A pixel waits at most once at a time, so the ring cannot overflow.
    ring, head, tail = np.empty(size, np.int32), 0, 0
    for pixel in range(size):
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
