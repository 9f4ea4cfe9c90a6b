"""One photograph and its masks as a multiscale OME-Zarr 0.5 image, built in memory.

Zarr writes the metadata, once for each size of picture. The chunks are compressed here, since its
arrays spend longer on bookkeeping than on that.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import Any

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
_CODEC = BloscCodec(cname="lz4", shuffle="bitshuffle")
_CHANNELS = {"red": "FF0000", "green": "00FF00", "blue": "0000FF"}
_AXES = [{"name": "c", "type": "channel"}, *({"name": name, "type": "space"} for name in "yx")]

#: A (height, width) bool mask, and the RGB colour in which a viewer shows it.
type Label = tuple[Array, tuple[int, int, int]]


def ome_zarr_files(name: str, rgb: Array, labels: Mapping[str, Label]) -> dict[str, bytes]:
    """The contents by path of an image of (c, y, x), with labels of (1, y, x) that are 0 or 1."""
    window = {"min": 0, "max": 255, "start": 0, "end": 255}
    channels = [
        {"label": label, "color": colour, "window": window, "active": True}
        for label, colour in _CHANNELS.items()
    ]
    omero = {"channels": channels, "rdefs": {"model": "color"}}
    levels = [cv2.split(level) for level in _pyramid(rgb, _mean_of_four)]
    files = dict(_image("", name, levels, {"omero": omero}))

    files["labels/zarr.json"] = _group({"labels": list(labels)})
    for title, (mask, colour) in labels.items():
        levels = [[level] for level in _pyramid(mask.view(np.uint8), _any_of_four)]
        colours = [{"label-value": 1, "rgba": [*colour, 255]}]
        described = {"image-label": {"colors": colours, "source": {"image": "../../"}}}
        files.update(_image(f"labels/{title}/", title, levels, described))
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
    rows = np.maximum(mask[::2], mask[1::2])
    return np.asarray(np.maximum(rows[:, ::2], rows[:, 1::2]))


def _image(
    path: str, name: str, levels: list[Sequence[Array]], more: dict[str, Any]
) -> Iterator[tuple[str, bytes]]:
    """Each level is a (y, x) plane for each channel."""
    datasets = []
    for number, planes in enumerate(levels):
        yield f"{path}{number}/zarr.json", _array(len(planes), *planes[0].shape)
        for channel, plane in enumerate(planes):
            for key, chunk in _chunks(plane):
                yield f"{path}{number}/c.{channel}.{key}", chunk
        step = 2.0**number
        transforms = [
            {"type": "scale", "scale": [1.0, step, step]},
            {"type": "translation", "translation": [0.0, (step - 1) / 2, (step - 1) / 2]},
        ]
        datasets.append({"path": str(number), "coordinateTransformations": transforms})
    multiscales = [{"name": name, "axes": _AXES, "datasets": datasets}]
    yield f"{path}zarr.json", _group({"multiscales": multiscales, **more})


def _chunks(plane: Array) -> Iterator[tuple[str, bytes]]:
    """Those that are not all 0, which is most of a label."""
    height, width = map(_tile, plane.shape)
    for top, left in product(range(0, len(plane), height), range(0, plane.shape[1], width)):
        tile = plane[top : top + height, left : left + width]
        if cv2.hasNonZero(tile):
            margins = 0, height - tile.shape[0], 0, width - tile.shape[1]
            whole = cv2.copyMakeBorder(tile, *margins, cv2.BORDER_CONSTANT)
            packed = imagecodecs.blosc_encode(
                whole, _CODEC.clevel, compressor="lz4", shuffle="bitshuffle", numthreads=1
            )
            yield f"{top // height}.{left // width}", bytes(packed)


def _group(ome: dict[str, Any]) -> bytes:
    attributes = {"ome": {"version": _VERSION, **ome}}
    return msgspec.json.encode({"zarr_format": 3, "node_type": "group", "attributes": attributes})


@lru_cache(maxsize=256)
def _array(*shape: int) -> bytes:
    files: dict[str, Any] = {}
    zarr.create_array(
        MemoryStore(files),
        shape=shape,
        dtype=np.uint8,
        chunks=(1, *map(_tile, shape[1:])),
        compressors=_CODEC,
        # Without a folder for each row of chunks, there are half as many files to make.
        chunk_key_encoding={"name": "default", "separator": "."},
        dimension_names=[axis["name"] for axis in _AXES],
    )
    return bytes(files["zarr.json"].to_bytes())
