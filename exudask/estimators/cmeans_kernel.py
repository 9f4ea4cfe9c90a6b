"""Fuzzy C-means on plain arrays, without scikit-learn's start-up.

Points are (feature, point), float32 or float64, and of a size near 1. The kernels take them in
blocks that fit the first-level cache, four features at a time, and store no membership matrix.
"""

from itertools import chain

import numpy as np

from exudask.arrays import Array
from exudask.features.jit import kernel

_BLOCK = 512
_FAST = {"fastmath": True, "error_model": "numpy"}


def random_centres(points: Array, count: int, m: float, rng: np.random.Generator) -> Array:
    """The (cluster, feature) centres of a random partition, each point's shares summing to 1."""
    shares = 1 - rng.random((count, points.shape[1]), np.float32)
    shares /= shares.sum(0)
    weights = (shares / shares.max(1, keepdims=True)) ** np.float32(m)
    return np.asarray(weights @ points.T / weights.sum(1)[:, None], points.dtype)


def converge(
    points: Array, centres: Array, m: float, tol: float, max_iter: int
) -> tuple[Array, int]:
    """Update `centres` until no membership moves by `tol`. Gives them and the number of updates."""
    blocks, centres = _blocks(points), _padded(centres, points.dtype)
    iteration, settled = 0, False
    while iteration < max_iter and not settled:
        before, centres = centres, _update(blocks, points.shape[1], centres, m)
        iteration, settled = iteration + 1, _settled(blocks, before, centres, m, tol)
    return centres[:, : len(points)], iteration


def memberships(points: Array, centres: Array, m: float) -> Array:
    """Each point's share in each cluster, (cluster, point)."""
    shares = _memberships(_blocks(points), _padded(centres, points.dtype), m)
    return shares.reshape(len(centres), -1)[:, : points.shape[1]]


@kernel(**_FAST)
def nearest(points: Array, centres: Array) -> Array:
    """The cluster in which each point has its largest share, int32."""
    chosen = np.zeros(points.shape[1], np.int32)
    least, squares = np.empty(_BLOCK, points.dtype), np.empty(_BLOCK, points.dtype)
    for start in range(0, len(chosen), _BLOCK):
        labels, least[:] = chosen[start : start + _BLOCK], np.finfo(points.dtype).max
        for k in range(len(centres)):
            squares[:] = 0
            for f in range(len(points)):
                values, centre = points[f, start:], centres[k, f]
                for i in range(len(labels)):
                    squares[i] += (values[i] - centre) * (values[i] - centre)
            for i in range(len(labels)):
                labels[i] = k if squares[i] < least[i] else labels[i]
                least[i] = min(least[i], squares[i])
    return chosen


def _blocks(points: Array) -> Array:
    """(block, feature, point), filled up with features of zero and copies of the last point."""
    features, count = points.shape
    padded = np.zeros((features + -features % 4, count + -count % _BLOCK), points.dtype)
    padded[:features, :count], padded[:features, count:] = points, points[:, -1:]
    return np.ascontiguousarray(padded.reshape(len(padded), -1, _BLOCK).swapaxes(0, 1))


def _padded(centres: Array, dtype: np.dtype[np.generic]) -> Array:
    return np.ascontiguousarray(np.pad(centres, [(0, 0), (0, -centres.shape[1] % 4)]), dtype)


@kernel(inline="always", **_FAST)
def _square(x: Array, i: int, centres: Array, k: int, f: int) -> float:
    a, b = x[f, i] - centres[k, f], x[f + 1, i] - centres[k, f + 1]
    c, d = x[f + 2, i] - centres[k, f + 2], x[f + 3, i] - centres[k, f + 3]
    return a * a + b * b + c * c + d * d  # type: ignore[no-any-return]


@kernel(**_FAST)
def _pulls(x: Array, centres: Array, m: float, pulls: Array, scale: Array) -> None:
    """Fill `pulls` and `scale` for one block, so that their product is the membership."""
    real, (clusters, features) = x.dtype.type, centres.shape
    tiny = real(1e-30)  # A point on a centre belongs to it, with no division by zero.
    scale[:] = 0
    # One division can serve two clusters. Only float64 has the range for that, and the need.
    pairs = clusters // 2 if features == 4 and x.itemsize == 8 else 0
    flat = pulls.reshape(pulls.size)  # Rows a constant apart let the compiler use vectors.
    for pair in range(pairs):
        k = 2 * pair
        for i in range(_BLOCK):
            first = tiny + _square(x, i, centres, k, 0)
            second = tiny + _square(x, i, centres, k + 1, 0)
            both = real(1) / (first * second)
            flat[k * _BLOCK + i], flat[(k + 1) * _BLOCK + i] = both * second, both * first
            scale[i] += both * second + both * first
    for k in range(2 * pairs, clusters):
        if features == 4:
            for i in range(_BLOCK):
                pull = real(1) / max(_square(x, i, centres, k, 0), tiny)
                pulls[k, i] = pull
                scale[i] += pull
            continue
        pulls[k] = 0
        for group in range(features // 4):
            for i in range(_BLOCK):
                pulls[k, i] += _square(x, i, centres, k, 4 * group)
        for i in range(_BLOCK):
            pulls[k, i] = real(1) / max(pulls[k, i], tiny)
            scale[i] += pulls[k, i]
    if m != 2:
        # Ratios to the strongest pull cannot overflow, however near 1 m is.
        for i in range(_BLOCK):
            strongest, scale[i] = tiny, 0
            for k in range(clusters):
                strongest = max(strongest, pulls[k, i])
            for k in range(clusters):
                pulls[k, i] = min(pulls[k, i] / strongest, real(1)) ** real(1 / (m - 1))
                scale[i] += pulls[k, i]
    for i in range(_BLOCK):
        scale[i] = real(1) / scale[i]


@kernel(**_FAST)
def _update(blocks: Array, count: int, centres: Array, m: float) -> Array:
    real, (clusters, features) = blocks.dtype.type, centres.shape
    pulls, scale = np.empty((clusters, _BLOCK), blocks.dtype), np.empty(_BLOCK, blocks.dtype)
    sums, masses = np.zeros((clusters, features)), np.zeros((clusters, features // 4))
    for block in range(len(blocks)):
        x = blocks[block]
        _pulls(x, centres, m, pulls, scale)
        scale[count - block * _BLOCK :] = 0
        if m != 2:  # The loop below squares the product.
            for k in range(clusters):
                for i in range(_BLOCK):
                    pulls[k, i] = (pulls[k, i] * scale[i]) ** real(m / 2)
            scale[:] = 1
        for k in range(clusters):
            for group in range(features // 4):
                f = 4 * group
                mass = a = b = c = d = real(0)
                for i in range(_BLOCK):
                    share = pulls[k, i] * scale[i]
                    weight = share * share
                    mass += weight
                    a += weight * x[f, i]
                    b += weight * x[f + 1, i]
                    c += weight * x[f + 2, i]
                    d += weight * x[f + 3, i]
                masses[k, group] += mass
                for offset, total in enumerate((a, b, c, d)):
                    sums[k, f + offset] += total
    moved = centres.copy()
    for k in range(clusters):
        if masses[k, 0] > 0:
            for f in range(features):
                moved[k, f] = sums[k, f] / masses[k, 0]
    return moved


@kernel(**_FAST)
def _memberships(blocks: Array, centres: Array, m: float) -> Array:
    shares = np.empty((len(centres), len(blocks), _BLOCK), blocks.dtype)
    pulls, scale = np.empty((len(centres), _BLOCK), blocks.dtype), np.empty(_BLOCK, blocks.dtype)
    for block in range(len(blocks)):
        _pulls(blocks[block], centres, m, pulls, scale)
        for k in range(len(centres)):
            for i in range(_BLOCK):
                shares[k, block, i] = pulls[k, i] * scale[i]
    return shares


def _settled(blocks: Array, before: Array, after: Array, m: float, tol: float) -> bool:
    # One moving point is enough to go on, so most iterations look at the first block alone.
    parts = chain([blocks[:1]], (blocks[i : i + 16] for i in range(1, len(blocks), 16)))
    moves = (_memberships(part, after, m) - _memberships(part, before, m) for part in parts)
    return all(np.abs(move).max() < tol for move in moves)
