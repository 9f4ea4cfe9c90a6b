"""One photograph and its masks as a multiscale OME-Zarr 0.5 image, built in memory."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import cv2
import numpy as np
import zarr
from zarr.codecs import BloscCodec
from zarr.storage import MemoryStore

from exudask.arrays import Array

_VERSION = "0.5"
_LARGEST_TILE = 1280
_SMALLEST_SIDE = 512
_CHANNELS = {"red": "FF0000", "green": "00FF00", "blue": "0000FF"}
_AXES = [{"name": "c", "type": "channel"}, *({"name": name, "type": "space"} for name in "yx")]

#: A (height, width) bool mask, and the RGB colour in which a viewer shows it.
type Label = tuple[Array, tuple[int, int, int]]


def ome_zarr_files(name: str, rgb: Array, labels: Mapping[str, Label]) -> dict[str, bytes]:
    """The contents by path of an image of (c, y, x), with labels of (1, y, x) that are 0 or 1."""
    files: dict[str, Any] = {}
    root = zarr.create_group(MemoryStore(files))
    planes = [np.moveaxis(level, 2, 0) for level in _pyramid(rgb, _mean_of_four)]
    window = {"min": 0, "max": 255, "start": 0, "end": 255}
    channels = [
        {"label": label, "color": colour, "window": window, "active": True}
        for label, colour in _CHANNELS.items()
    ]
    omero = {"channels": channels, "rdefs": {"model": "color"}}
    _write_image(root, name, planes, {"omero": omero})

    listing = {"ome": {"version": _VERSION, "labels": list(labels)}}
    group = root.create_group("labels", attributes=listing)
    for title, (mask, colour) in labels.items():
        planes = [level[None] for level in _pyramid(mask.view(np.uint8), _any_of_four)]
        colours = [{"label-value": 1, "rgba": [*colour, 255]}]
        described = {"image-label": {"colors": colours, "source": {"image": "../../"}}}
        _write_image(group.create_group(title), title, planes, described)
    return {path: content.to_bytes() for path, content in files.items()}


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


def _write_image(group: zarr.Group, name: str, levels: list[Array], more: dict[str, Any]) -> None:
    datasets = []
    for number, level in enumerate(levels):
        group.create_array(
            str(number),
            data=np.ascontiguousarray(level),
            chunks=(1, *map(_tile, level.shape[1:])),
            compressors=BloscCodec(cname="lz4", shuffle="bitshuffle"),
            # Zarr's search for empty chunks takes longer than compressing them.
            config={"write_empty_chunks": True},
            dimension_names=[axis["name"] for axis in _AXES],
        )
        step = 2.0**number
        transforms = [
            {"type": "scale", "scale": [1.0, step, step]},
            {"type": "translation", "translation": [0.0, (step - 1) / 2, (step - 1) / 2]},
        ]
        datasets.append({"path": str(number), "coordinateTransformations": transforms})
    multiscales: Any = [{"name": name, "axes": _AXES, "datasets": datasets}]
    group.attrs["ome"] = {"version": _VERSION, "multiscales": multiscales, **more}
