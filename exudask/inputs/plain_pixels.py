"""How a store keeps an image that came from an array: as a PPM file.

Without compression, it costs nothing to decode, and its hash depends on no library's version.
"""

import re

import numpy as np

from exudask.arrays import Array

_HEAD = re.compile(rb"P6\n# exudask\n(\d+) (\d+)\n255\n")


def pack(rgb: Array) -> bytes:
    """`rgb` is (y, x, 3) uint8."""
    head = b"P6\n# exudask\n%d %d\n255\n" % rgb.shape[1::-1]
    return b"".join([head, np.ascontiguousarray(rgb).data])


def unpack(data: bytes) -> Array | None:
    """A read-only view of what `pack` was given, or None for any other file."""
    if not (head := _HEAD.match(data)):
        return None
    return np.frombuffer(data, np.uint8, offset=head.end()).reshape(int(head[2]), int(head[1]), 3)
