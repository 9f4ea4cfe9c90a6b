"""A photograph's probability maps as one blob. Most of a map is 0, and costs next to nothing."""

import math
from collections.abc import Mapping
from compression import zstd

import msgspec
import numpy as np

from exudask.arrays import Array

_FIELD = "field"


def pack_maps(maps: Mapping[str, Array], field: Array | None = None) -> bytes:
    """`maps` are (side, side) uint16, by lesion type. `field` says which pixels show retina."""
    planes = {name: np.ascontiguousarray(levels, "<u2") for name, levels in maps.items()}
    if field is not None:
        flat = field.ravel()
        edges = np.flatnonzero(flat[1:] != flat[:-1]) + 1
        ends = np.concatenate([[0] * int(flat[0]), edges, [flat.size]])
        planes[_FIELD] = np.diff(ends, prepend=0).astype("<u4")
    return msgspec.msgpack.encode({n: zstd.compress(plane, 1) for n, plane in planes.items()})


def unpack_map(blob: bytes, lesion_type: str) -> Array:
    plane = msgspec.msgpack.decode(blob, type=dict[str, memoryview])[lesion_type]
    levels = np.frombuffer(zstd.decompress(plane), "<u2")
    return levels.reshape(math.isqrt(len(levels)), -1)


def unpack_field(blob: bytes) -> Array | None:
    """Maps that were converted from format 1 have none."""
    if (packed := msgspec.msgpack.decode(blob, type=dict[str, memoryview]).get(_FIELD)) is None:
        return None
    lengths = np.frombuffer(zstd.decompress(packed), "<u4")
    field = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
    return field.reshape(math.isqrt(len(field)), -1)
