"""Fuzzy C-means on plain arrays, without scikit-learn's start-up.

Points are (feature, point), float32 or float64, and of a size near 1. The kernels take them in
blocks that fit the processor's cache, four features at a time, and store no membership matrix.
A block is flat, with its rows `_BLOCK` apart: a constant, which lets the compiler use vectors.
"""

import numpy as np

from exudask.arrays import Array
from exudask.features.jit import kernel

# Rows a power of two apart would evict each other from the cache.
_BLOCK = 1600
_FAST = {"fastmath": True, "error_model": "numpy"}
# Where the order of the arithmetic is the point, the compiler may only fuse it.
_AS_WRITTEN = {"fastmath": {"contract"}, "error_model": "numpy"}

type _Four = tuple[float, float, float, float]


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
    blocks, centres = _blocks(np.ascontiguousarray(points)), _padded(centres, points.dtype)
    iteration, settled = 0, False
    while iteration < max_iter and not settled:
        before, centres = centres, _update(blocks, points.shape[1], centres, m)
        iteration, settled = iteration + 1, _settled(blocks, before, centres, m, tol)
    return centres[:, : len(points)], iteration


def memberships(points: Array, centres: Array, m: float) -> Array:
    """Each point's share in each cluster, (cluster, point)."""
    shares = _memberships(_blocks(np.ascontiguousarray(points)), _padded(centres, points.dtype), m)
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


@kernel()
def _blocks(points: Array) -> Array:
    """(block, feature × point), filled up with features of zero and copies of the last point."""
    features, count = points.shape
    # Made here, since numba aligns its arrays to the vectors and NumPy does not.
    blocks = np.zeros((-(-count // _BLOCK), (features + -features % 4) * _BLOCK), points.dtype)
    for block in range(len(blocks)):
        for f in range(features):
            for i in range(_BLOCK):
                blocks[block, f * _BLOCK + i] = points[f, min(block * _BLOCK + i, count - 1)]
    return blocks


def _padded(centres: Array, dtype: np.dtype[np.generic]) -> Array:
    return np.ascontiguousarray(np.pad(centres, [(0, 0), (0, -centres.shape[1] % 4)]), dtype)


@kernel(inline="always")
def _four(rows: Array, i: int) -> _Four:
    return rows[i], rows[_BLOCK + i], rows[2 * _BLOCK + i], rows[3 * _BLOCK + i]


@kernel(inline="always")
def _put(rows: Array, i: int, values: _Four) -> None:
    rows[i], rows[_BLOCK + i], rows[2 * _BLOCK + i], rows[3 * _BLOCK + i] = values


@kernel(inline="always")
def _centre(centres: Array, k: int, f: int) -> _Four:
    row = centres[min(k, len(centres) - 1)]
    return row[f], row[f + 1], row[f + 2], row[f + 3]


@kernel(inline="always")
def _square(start: float, point: _Four, centre: _Four) -> float:
    a, b = point[0] - centre[0], point[1] - centre[1]
    c, d = point[2] - centre[2], point[3] - centre[3]
    return start + a * a + b * b + c * c + d * d


@kernel(**_AS_WRITTEN)
def _squares(x: Array, centres: Array, k: int, f: int, rows: Array) -> None:
    """Squared distances to the four centres from `k`, over the four features from `f`."""
    a, b = _centre(centres, k, f), _centre(centres, k + 1, f)
    c, d = _centre(centres, k + 2, f), _centre(centres, k + 3, f)
    # A point on a centre belongs to it, with no division by zero.
    tiny = x.dtype.type(1e-30 if x.itemsize == 8 else 1e-18)
    for i in range(_BLOCK):
        point, sums = _four(x, i), _four(rows, i) if f else (tiny, tiny, tiny, tiny)
        first = _square(sums[0], point, a), _square(sums[1], point, b)
        _put(rows, i, (*first, _square(sums[2], point, c), _square(sums[3], point, d)))


@kernel(**_AS_WRITTEN)
def _shares_of_eight(rows: Array) -> None:
    """Squares to memberships, for `m` = 2. Over their common denominator, one division will do."""
    for i in range(_BLOCK):
        (a, b, c, d), (e, f, g, h) = _four(rows, i), _four(rows, i + 4 * _BLOCK)
        ab, cd, ef, gh = a * b, c * d, e * f, g * h
        left, right = ab * cd, ef * gh
        scale = 1 / (((a + b) * cd + (c + d) * ab) * right + ((e + f) * gh + (g + h) * ef) * left)
        left, right = scale * right, scale * left
        ab, cd, ef, gh = left * cd, left * ab, right * gh, right * ef
        _put(rows, i, (ab * b, ab * a, cd * d, cd * c))
        _put(rows, i + 4 * _BLOCK, (ef * f, ef * e, gh * h, gh * g))


@kernel(**_AS_WRITTEN)
def _shares_of_four_pairs(rows: Array) -> None:
    """The same in float32, which has the range for a product of two squares, and not of seven."""
    one = rows.dtype.type(1)
    for i in range(_BLOCK):
        (a, b, c, d), (e, f, g, h) = _four(rows, i), _four(rows, i + 4 * _BLOCK)
        ab, cd, ef, gh = one / (a * b), one / (c * d), one / (e * f), one / (g * h)
        scale = one / ((ab * (a + b) + cd * (c + d)) + (ef * (e + f) + gh * (g + h)))
        _put(rows, i, (ab * b * scale, ab * a * scale, cd * d * scale, cd * c * scale))
        _put(rows, i + 4 * _BLOCK, (ef * f * scale, ef * e * scale, gh * h * scale, gh * g * scale))


@kernel(**_FAST)
def _shares(rows: Array, m: float, scale: Array) -> None:
    """Squares to memberships, both (cluster, point)."""
    real = rows.dtype.type
    if m != 2:
        # Ratios to the nearest cannot overflow, however near 1 m is.
        for i in range(_BLOCK):
            least = rows[:, i].min()
            for k in range(len(rows)):
                rows[k, i] = min(least / rows[k, i], real(1)) ** real(1 / (m - 1))
    scale[:] = 0
    for k in range(len(rows)):
        for i in range(_BLOCK):
            if m == 2:
                rows[k, i] = real(1) / rows[k, i]
            scale[i] += rows[k, i]
    for i in range(_BLOCK):
        scale[i] = real(1) / scale[i]
    for k in range(len(rows)):
        for i in range(_BLOCK):
            rows[k, i] *= scale[i]


@kernel(**_FAST)
def _gather(x: Array, rows: Array, sums: Array) -> None:
    """Add two clusters' masses and four moments to `sums`. Ten sums keep the processor busy."""
    mass = a = b = c = d = other = e = f = g = h = x.dtype.type(0)
    for i in range(_BLOCK):
        (p, q, r, s), u, v = _four(x, i), rows[i] * rows[i], rows[_BLOCK + i] * rows[_BLOCK + i]
        mass, a, b, c, d = mass + u, a + u * p, b + u * q, c + u * r, d + u * s
        other, e, f, g, h = other + v, e + v * p, f + v * q, g + v * r, h + v * s
    for place, total in enumerate((mass, a, b, c, d, other, e, f, g, h)):
        sums[place] += total


@kernel(inline="always")
def _all_squares(x: Array, centres: Array, rows: Array) -> None:
    for k in range(0, len(centres), 4):
        for f in range(0, centres.shape[1], 4):
            _squares(x[f * _BLOCK :], centres, k, f, rows[k * _BLOCK :])


@kernel(**_FAST)
def _update(blocks: Array, count: int, centres: Array, m: float) -> Array:
    real, (clusters, features) = blocks.dtype.type, centres.shape
    rows, scale = np.empty((clusters + 3, _BLOCK), blocks.dtype), np.empty(_BLOCK, blocks.dtype)
    flat, shares = rows.reshape(rows.size), rows[:clusters]
    sums = np.zeros((features // 4, 5 * clusters + 5))
    # Products of squares would overflow with a centre far from the points.
    eight = clusters == 8 and m == 2 and np.abs(centres).max() < 1e6
    for block in range(len(blocks)):
        x = blocks[block]
        _all_squares(x, centres, flat)
        if eight and blocks.itemsize == 8:
            _shares_of_eight(flat)
        elif eight:
            _shares_of_four_pairs(flat)
        else:
            _shares(shares, m, scale)
        if m != 2:  # They are squared below.
            shares **= real(m / 2)
        if block == len(blocks) - 1:
            shares[:, count - block * _BLOCK :] = 0
        for k in range(0, clusters, 2):
            for f in range(0, features, 4):
                _gather(x[f * _BLOCK :], flat[k * _BLOCK :], sums[f // 4, 5 * k :])
    moved = centres.copy()
    for k in range(clusters):
        if sums[0, 5 * k] > 0:
            for f in range(features):
                moved[k, f] = sums[f // 4, 5 * k + 1 + f % 4] / sums[0, 5 * k]
    return moved


@kernel(**_FAST)
def _memberships(blocks: Array, centres: Array, m: float) -> Array:
    clusters = len(centres)
    shares = np.empty((clusters, len(blocks), _BLOCK), blocks.dtype)
    rows, scale = np.empty((clusters + 3, _BLOCK), blocks.dtype), np.empty(_BLOCK, blocks.dtype)
    for block in range(len(blocks)):
        _all_squares(blocks[block], centres, rows.reshape(rows.size))
        _shares(rows[:clusters], m, scale)
        for k in range(clusters):
            for i in range(_BLOCK):
                shares[k, block, i] = rows[k, i]
    return shares


@kernel()
def _settled(blocks: Array, before: Array, after: Array, m: float, tol: float) -> bool:
    # One moving point is enough to go on, so most iterations look at the first block alone.
    for block in range(len(blocks)):
        part = blocks[block : block + 1]
        old, new = _memberships(part, before, m).ravel(), _memberships(part, after, m).ravel()
        for i in range(len(old)):
            if abs(new[i] - old[i]) >= tol:
                return False
    return True
