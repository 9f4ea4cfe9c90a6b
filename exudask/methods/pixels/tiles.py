"""A frame's features a tile at a time: whole, they take 250 MB, and longer to move than to make."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from exudask.arrays import Array

type Window = tuple[slice, slice]
_HEIGHT, _WIDTH = 96, 320


class Features(NamedTuple):
    #: The (y, x) pixels to judge.
    searched: Array
    #: Windows that cover them, each with its (feature, y, x) float32 planes. They come only once.
    tiles: Iterator[tuple[Window, Array]]


def whole(picture: Array) -> Window:
    return slice(0, picture.shape[0]), slice(0, picture.shape[1])


def windows_over(searched: Array) -> list[Window]:
    """At least one. Each starts on an even row and column."""
    windows = []
    for top in range(0, len(searched), _HEIGHT):
        if len(columns := np.flatnonzero(searched[top : top + _HEIGHT].any(0))):
            start, end = columns[0] // 2 * 2, columns[-1] + 1
            windows += [
                (slice(top, top + _HEIGHT), slice(left, min(left + _WIDTH, end)))
                for left in range(start, end, _WIDTH)
            ]
    return windows or [whole(searched)]


def joined(features: Features) -> Array:
    """The (feature, y, x) planes of the whole frame, which are 0 far from the searched pixels."""
    planes = None
    for window, tile in features.tiles:
        if planes is None:
            planes = np.zeros((len(tile), *features.searched.shape), np.float32)
        planes[:, *window] = tile
    assert planes is not None
    return planes
