"""One photograph and its masks as a multiscale OME-Zarr 0.5 image, built in memory.

Zarr writes the metadata, once for each size of picture. The chunks are compressed here, since its
arrays spend longer on bookkeeping than on that.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from itertools import product
from typing import Any, Literal

import cv2
import imagecodecs
import msgspec
import numpy as np
import zarr
from zarr.codecs import BloscCodec
from zarr.storage import MemoryStore

from exudask.arrays import Array

_VERSION = "0.5"
_LARGEST_TILE = 1280
_SMALLEST_SIDE = 512
_EFFORT = 1
_CHANNELS = {"red": "FF0000", "green": "00FF00", "blue": "0000FF"}
_AXES = [{"name": "c", "type": "channel"}, *({"name": name, "type": "space"} for name in "yx")]

#: A (height, width) bool mask, and the RGB colour in which a viewer shows it.
type Label = tuple[Array, tuple[int, int, int]]
#: Shuffling bits shrinks a photograph by a quarter, and only slows a mask.
type _Shuffle = Literal["bitshuffle", "noshuffle"]


def ome_zarr_files(name: str, rgb: Array, labels: Mapping[str, Label]) -> dict[str, bytes]:
    """The contents by path of an image of (c, y, x), with labels of (1, y, x) that are 0 or 1."""
    window = {"min": 0, "max": 255, "start": 0, "end": 255}
    channels = [
        {"label": label, "color": colour, "window": window, "active": True}
        for label, colour in _CHANNELS.items()
    ]
    omero = {"channels": channels, "rdefs": {"model": "color"}}
    files = dict(_image("", name, _pyramid(rgb, _mean_of_four), "bitshuffle", {"omero": omero}))

    files["labels/zarr.json"] = _group({"labels": list(labels)})
    for title, (mask, colour) in labels.items():
        levels = _pyramid(mask.view(np.uint8), _any_of_four)
        colours = [{"label-value": 1, "rgba": [*colour, 255]}]
        described = {"image-label": {"colors": colours, "source": {"image": "../../"}}}
        files.update(_image(f"labels/{title}/", title, levels, "noshuffle", described))
    return files


def _pyramid(picture: Array, halve: Callable[[Array], Array]) -> list[Array]:
    levels = [picture]
    while min(levels[-1].shape[:2]) > _SMALLEST_SIDE:
        # Without an odd last row or column, each level's scale is exactly 2.
        height, width = (length // 2 * 2 for length in levels[-1].shape[:2])
        levels.append(halve(levels[-1][:height, :width]))
    return levels


def _tile(length: int) -> int:
    """Zarr pads the last tile, so tiles are made to divide a side almost evenly."""
    return math.ceil(length / math.ceil(length / _LARGEST_TILE))


def _mean_of_four(rgb: Array) -> Array:
    return cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _any_of_four(mask: Array) -> Array:
    """So that the smallest lesion shows at every level."""
    pairs = np.bitwise_or(mask[::2], mask[1::2], order="C").view(np.uint16)
    return np.asarray(pairs != 0).view(np.uint8)


def _image(
    path: str, name: str, levels: list[Array], shuffle: _Shuffle, more: dict[str, Any]
) -> Iterator[tuple[str, bytes]]:
    """Each level is (y, x) or (y, x, channel)."""
    datasets = []
    for number, level in enumerate(levels):
        height, width, channels = np.atleast_3d(level).shape
        yield f"{path}{number}/zarr.json", _array((channels, height, width), shuffle)
        for key, chunk in _chunks(level, shuffle):
            yield f"{path}{number}/c.{key}", chunk
        step = 2.0**number
        transforms = [
            {"type": "scale", "scale": [1.0, step, step]},
            {"type": "translation", "translation": [0.0, (step - 1) / 2, (step - 1) / 2]},
        ]
        datasets.append({"path": str(number), "coordinateTransformations": transforms})
    multiscales = [{"name": name, "axes": _AXES, "datasets": datasets}]
    yield f"{path}zarr.json", _group({"multiscales": multiscales, **more})


def _chunks(level: Array, shuffle: _Shuffle) -> Iterator[tuple[str, bytes]]:
    """A label's empty chunks are left out, and read as 0."""
    height, width = map(_tile, level.shape[:2])
    for top, left in product(range(0, len(level), height), range(0, level.shape[1], width)):
        tile = level[top : top + height, left : left + width]
        if tile.ndim == 2 and not cv2.hasNonZero(tile):
            continue
        if tile.shape[:2] != (height, width):
            margins = 0, height - tile.shape[0], 0, width - tile.shape[1]
            tile = cv2.copyMakeBorder(tile, *margins, cv2.BORDER_CONSTANT)
        for channel, plane in enumerate(cv2.split(tile)):
            packed = imagecodecs.blosc_encode(
                plane, _EFFORT, compressor="lz4", shuffle=shuffle, numthreads=1
            )
            yield f"{channel}.{top // height}.{left // width}", bytes(packed)


def _group(ome: dict[str, Any]) -> bytes:
    attributes = {"ome": {"version": _VERSION, **ome}}
    return msgspec.json.encode({"zarr_format": 3, "node_type": "group", "attributes": attributes})


@lru_cache(maxsize=256)
def _array(shape: tuple[int, ...], shuffle: _Shuffle) -> bytes:
    files: dict[str, Any] = {}
    zarr.create_array(
        MemoryStore(files),
        shape=shape,
        dtype=np.uint8,
        chunks=(1, *map(_tile, shape[1:])),
        compressors=BloscCodec(cname="lz4", clevel=_EFFORT, shuffle=shuffle),
        # Without a folder for each row of chunks, there are half as many files to make.
        chunk_key_encoding={"name": "default", "separator": "."},
        dimension_names=[axis["name"] for axis in _AXES],
    )
    return bytes(files["zarr.json"].to_bytes())
