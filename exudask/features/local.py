"""Lazy neighbourhood filters on an (image, y, x) stack.

dask-image treats every axis as spatial, so each filter here has extent 1 along `image`: nothing
leaks from one photograph to the next. Borders are reflected. The median and the deviation are
OpenCV's, which is many times as fast at them.
"""

from functools import partial

import cv2
import dask.array as da
import numpy as np
from dask_image import ndfilters

from exudask.arrays import Array
from exudask.features.stack import per_image

_SOBEL = np.outer([1, 2, 1], [-1, 0, 1]).astype(np.float32) / 8


def local_mean(stack: da.Array, size: int) -> da.Array:
    """The mean of each `size` × `size` window, float32."""
    return ndfilters.uniform_filter(stack.astype(np.float32), size=(1, size, size))


def local_std(stack: da.Array, size: int) -> da.Array:
    """The sample standard deviation (divisor N − 1) of each `size` × `size` window, float32."""
    return per_image(partial(_deviation, size=size), stack, dtype=np.float32)


def _deviation(picture: Array, size: int) -> Array:
    window, border = (size, size), cv2.BORDER_REFLECT
    mean: Array = cv2.boxFilter(picture, cv2.CV_32F, window, borderType=border)
    square: Array = cv2.sqrBoxFilter(picture, cv2.CV_32F, window, borderType=border)
    square -= mean * mean
    square *= size**2 / (size**2 - 1)
    return cv2.sqrt(cv2.threshold(square, 0, 0, cv2.THRESH_TOZERO, square)[1], square)


def sobel_magnitude(stack: da.Array) -> da.Array:
    """The 3 × 3 Sobel gradient's length, in grey levels a pixel, float32."""
    values = stack.astype(np.float32)
    across = ndfilters.correlate(values, _SOBEL[None])
    # Dask names a transposed view as it does the original, and would compute only one of the two.
    down = ndfilters.correlate(values, _SOBEL.T[None].copy())
    return da.sqrt(across * across + down * down)


def local_median(stack: da.Array, size: int) -> da.Array:
    """The median of each `size` × `size` window of uint8."""
    return per_image(partial(cv2.medianBlur, ksize=size), stack, dtype=np.uint8)
