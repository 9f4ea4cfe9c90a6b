"""A photograph's probability maps as one blob. Most of a map is 0, and costs next to nothing."""

import math
from collections.abc import Mapping
from compression import zstd

import msgspec
import numpy as np

from exudask.arrays import Array


def pack_maps(maps: Mapping[str, Array]) -> bytes:
    """`maps` are (side, side) uint16, by lesion type."""
    planes = {name: np.ascontiguousarray(levels, "<u2") for name, levels in maps.items()}
    return msgspec.msgpack.encode({n: zstd.compress(plane, 1) for n, plane in planes.items()})


def unpack_map(blob: bytes, lesion_type: str) -> Array:
    plane = msgspec.msgpack.decode(blob, type=dict[str, memoryview])[lesion_type]
    levels = np.frombuffer(zstd.decompress(plane), "<u2")
    return levels.reshape(math.isqrt(len(levels)), -1)
