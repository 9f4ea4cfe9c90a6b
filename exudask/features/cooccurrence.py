"""Grey-level co-occurrence (Haralick, Shanmugam and Dinstein, 1973)."""

import numpy as np
from scipy.special import entr

from exudask.arrays import Array
from exudask.features.jit import kernel

NAMES = (
    *("energy", "entropy", "contrast", "homogeneity"),
    *("correlation", "dissimilarity", "inverse_difference", "max_probability"),
    *("mean", "deviation", "skewness", "kurtosis"),
)


def cooccurrence(picture: Array, inside: Array) -> Array:
    """How often two levels of a (y, x) uint8 picture are neighbours, both of them `inside`.

    The counts are (256, 256) and symmetric, summed over 0°, 45°, 90° and 135°.
    """
    counts = _count(np.ascontiguousarray(picture), np.ascontiguousarray(inside))
    return np.asarray(counts + counts.T)


def cooccurrence_features(counts: Array) -> Array:
    """`NAMES`: eight of Haralick's measures, then four moments of the matrix's margin."""
    i, j = np.nonzero(counts)
    p = counts[i, j] / counts.sum()
    gap = np.abs(i - j)
    mean = p @ i
    deviation = np.sqrt(p @ (i - mean) ** 2)
    z_i, z_j = (np.array([i, j]) - mean) / (deviation or 1)
    return np.array(
        [
            *(p @ p, entr(p).sum(), p @ gap**2, p @ (1 / (1 + gap**2))),
            *(p @ (z_i * z_j) if deviation else 1, p @ gap, p @ (1 / (1 + gap)), p.max(initial=0)),
            *(mean, deviation, p @ z_i**3, p @ z_i**4),
        ]
    )


@kernel()
def _count(picture: Array, inside: Array) -> Array:
    height, width = picture.shape
    counts = np.zeros((256, 256), np.int32)
    for down, across in ((0, 1), (1, 1), (1, 0), (1, -1)):
        start, end = max(0, -across), width - max(0, across)
        for y in range(height - down):
            here, there = picture[y, start:end], picture[y + down, start + across :]
            here_in, there_in = inside[y, start:end], inside[y + down, start + across :]
            for x in range(len(here)):
                if here_in[x] and there_in[x]:
                    counts[here[x], there[x]] += 1
    return counts
