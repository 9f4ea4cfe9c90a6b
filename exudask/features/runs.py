"""Grey-level run lengths (Galloway, 1975)."""

import numpy as np

from exudask.arrays import Array
from exudask.features.jit import kernel

NAMES = (
    "short_emphasis",
    "long_emphasis",
    "level_nonuniformity",
    "length_nonuniformity",
    "percentage",
)


def run_lengths(picture: Array, inside: Array) -> Array:
    """Count the runs of a (y, x) uint8 picture, as (direction, level, length − 1).

    The directions are 0°, 45°, 90° and 135°. A run ends where it leaves `inside`.
    """
    # -1 marks what is outside, and a border of it ends every run.
    levels = np.full((picture.shape[0] + 2, picture.shape[1] + 2), -1, np.int16)
    np.copyto(levels[1:-1, 1:-1], picture, where=inside)
    counts = np.zeros((4, int(picture.max()) + 1, max(picture.shape)), np.int32)
    width = levels.shape[1]
    for direction, step in enumerate((1, width - 1, width, width + 1)):
        _count(levels.ravel(), step, counts[direction])
    return counts


def run_features(counts: Array) -> Array:
    """`NAMES`, each a mean over the directions.

    The non-uniformities are of shares of the runs, so they do not grow with the area measured.
    """
    shares = counts / np.maximum(counts.sum((1, 2), keepdims=True), 1)
    by_level, by_length = shares.sum(2), shares.sum(1)
    lengths = np.arange(1.0, counts.shape[2] + 1)
    features = [
        by_length @ lengths**-2,
        by_length @ lengths**2,
        (by_level**2).sum(1),
        (by_length**2).sum(1),
        1 / np.maximum(by_length @ lengths, 1),
    ]
    return np.asarray(np.mean(features, axis=1))


@kernel()
def _count(levels: Array, step: int, counts: Array) -> None:
    so_far = np.zeros(len(levels), np.uint16)
    following, carried = levels[step:], so_far[step:]
    for pixel in range(len(following)):
        level = levels[pixel]
        if level >= 0:
            # Free of branches, since noise makes the end of a run impossible to predict.
            goes_on = following[pixel] == level
            carried[pixel] = (so_far[pixel] + 1) * goes_on
            counts[np.uint8(level), so_far[pixel]] += not goes_on
