"""Lazy neighbourhood filters on an (image, y, x) stack.

dask-image treats every axis as spatial, so each filter here has extent 1 along `image`: nothing
leaks from one photograph to the next. Borders are reflected.
"""

import dask.array as da
import numpy as np
from dask_image import ndfilters

_SOBEL = np.outer([1, 2, 1], [-1, 0, 1]).astype(np.float32) / 8


def local_mean(stack: da.Array, size: int) -> da.Array:
    """The mean of each `size` × `size` window, float32."""
    return ndfilters.uniform_filter(stack.astype(np.float32), size=(1, size, size))


def local_std(stack: da.Array, size: int) -> da.Array:
    """The sample standard deviation (divisor N − 1) of each `size` × `size` window, float32."""
    values = stack.astype(np.float32)
    variance = local_mean(values * values, size) - local_mean(values, size) ** 2
    return da.sqrt(da.maximum(variance, 0) * np.float32(size**2 / (size**2 - 1)))


def sobel_magnitude(stack: da.Array) -> da.Array:
    """The 3 × 3 Sobel gradient's length, in grey levels a pixel, float32."""
    values = stack.astype(np.float32)
    across = ndfilters.correlate(values, _SOBEL[None])
    # Dask names a transposed view as it does the original, and would compute only one of the two.
    down = ndfilters.correlate(values, _SOBEL.T[None].copy())
    return da.sqrt(across * across + down * down)


def local_median(stack: da.Array, size: int) -> da.Array:
    """The median of each `size` × `size` window, in the stack's own dtype."""
    return ndfilters.median_filter(stack, size=(1, size, size))
