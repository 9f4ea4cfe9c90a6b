"""Sums of Gaussian kernels: the decision function of an RBF support vector machine."""

import cv2
import numpy as np

from exudask.arrays import Array

_CACHED_VALUES = 1 << 17
# Beyond this γ |x|², rounding in float32 would show in the kernel's fourth digit.
_FLOAT32_REACH = 1000
# Lower exponents would give denormal numbers, which are very slow.
_LOWEST_EXPONENT = -60


def rbf_sum(points: Array, centres: Array, weights: Array, gamma: float) -> Array:
    """Σ weight × exp(−gamma × |point − centre|²) for each point, (point,) float64.

    `points` and `centres` are (point, feature) and (centre, feature). The exponents of a block of
    points come from one matrix product, and stay in the cache until they are summed. Work of
    more than one block is done in float32, where that is precise enough.
    """
    origin = centres.mean(0, dtype=np.float64)
    centres = (centres - origin) * np.sqrt(gamma)
    norms = np.einsum("ij,ij->i", centres, centres)
    large = len(points) * len(centres) > _CACHED_VALUES
    dtype = np.float32 if large and norms.max() < _FLOAT32_REACH else np.float64
    right = np.vstack([2 * centres.T, -np.ones(len(centres)), -norms]).astype(dtype, order="C")
    weights = weights.astype(dtype)

    left = np.ones((len(points), len(right)), dtype)
    left[:, :-2] = np.clip((points - origin) * np.sqrt(gamma), -1e15, 1e15)
    left[:, -2] = np.einsum("ij,ij->i", left[:, :-2], left[:, :-2])
    rows = max(64, _CACHED_VALUES // len(centres))
    buffer, sums = np.empty((rows, len(centres)), dtype), np.empty(len(points))
    lowest = np.full(len(centres), _LOWEST_EXPONENT, dtype)
    for start in range(0, len(points), rows):
        block = left[start : start + rows]
        exponents = np.matmul(block, right, out=buffer[: len(block)])
        np.maximum(exponents, lowest, out=exponents)
        sums[start : start + rows] = cv2.exp(exponents, exponents) @ weights
    return sums
