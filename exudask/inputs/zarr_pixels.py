"""Reading the images of a zarr array as if each were a file, whose uri is `<array>#image=<n>`."""

import math
import re
import zlib
from collections.abc import Iterable
from contextlib import suppress
from gzip import BadGzipFile
from pathlib import Path
from typing import Any

import numpy as np

from exudask.arrays import Array
from exudask.errors import BadPhoto
from exudask.inputs.locations import is_url, read_bytes, read_head, to_address
from exudask.inputs.plain_pixels import pack

UNWRITTEN = "unwritten images"
_IMAGE = re.compile(r"(.*)#image=(\d+)", re.DOTALL)
# Where chunks join more images than this, they are read again for each part.
_MOST_BYTES, _MOST_IMAGES = 2**30, 1024


class Unwritten(BadPhoto):
    """The image holds only its array's fill value, so it is no photograph yet."""


class Images:
    """An array of (image, y, x, 3), or one of OME-Zarr's, with 3 channels before (y, x)."""

    def __init__(self, array: Any) -> None:
        self.array = array
        self._interleaved = array.ndim == 4 and array.shape[3] == 3
        self.height, self.width = array.shape[1:3] if self._interleaved else array.shape[-2:]
        self.is_stack = self._interleaved or math.prod(array.shape[:-2]) != 3
        self.count: int = array.shape[0] if self.is_stack else 1
        self.size: int = 3 * self.height * self.width

    def sharing_chunks(self, index: int) -> range:
        """The images that are read together with this one."""
        length = self.array.chunks[0] if self.is_stack else 1
        part = max(1, min(_MOST_IMAGES, _MOST_BYTES // self.size))
        first = index - index % length
        start = index - (index - first) % part
        return range(start, min(start + part, first + length, self.count))

    def read(self, images: range) -> Array:
        """(image, y, x, 3)."""
        block: Array = self.array[images.start : images.stop] if self.is_stack else self.array[...]
        if self._interleaved:
            return block
        return np.moveaxis(block.reshape(-1, 3, self.height, self.width), 1, 3)


def open_zarr(address: str) -> Any:
    """An array or a group. Consolidated metadata may predate its growth, and is not read."""
    import zarr

    place = address if is_url(address) else Path(address)
    with suppress(zarr.errors.NodeTypeValidationError, zarr.errors.ArrayNotFoundError):
        return zarr.open_array(place, mode="r")
    return zarr.open_group(place, mode="r", use_consolidated=False)


def image_uri(array_uri: str, index: int) -> str:
    return f"{array_uri}#image={index}"


class Originals:
    """The bytes behind one batch's uris, in their order. Images that share chunks share a read."""

    def __init__(self, uris: Iterable[str]) -> None:
        self._wanted = set(uris)
        self._opened: tuple[str, Images] | None = None
        self._held: dict[str, Array | None] = {}

    def read(self, uri: str) -> bytes:
        """Raises `BadPhoto` or `OSError`."""
        if not (image := _IMAGE.fullmatch(uri)):
            return read_bytes(uri)
        if not self._opened or self._opened[0] != image[1]:
            self._opened = image[1], Images(open_zarr(to_address(image[1])))
        images = self._opened[1]
        if uri not in self._held:
            self._hold(image[1], images, int(image[2]))
        if (rgb := self._held.pop(uri)) is None:
            raise BadPhoto("a chunk of the array is damaged: write the image again")
        fill = images.array.fill_value or 0
        if rgb[len(rgb) // 2].max() == fill and rgb.min() == rgb.max():
            raise Unwritten("nothing is written in this image")
        return pack(rgb)

    def _hold(self, array_uri: str, images: Images, index: int) -> None:
        if index >= images.count:
            raise FileNotFoundError(array_uri)
        self._held = {}
        later = range(index, images.sharing_chunks(index).stop)
        last = max(each for each in later if image_uri(array_uri, each) in self._wanted)
        span = range(index, last + 1)
        block: Iterable[Array | None]
        try:
            block = images.read(span)
        except ValueError, RuntimeError, EOFError, zlib.error, BadGzipFile:  # From the codecs.
            block = [None] * len(span)
        self._held = {image_uri(array_uri, n): rgb for n, rgb in zip(span, block, strict=True)}


def read_original(uri: str) -> bytes:
    """A file's bytes, or those that stand for an image of an array."""
    return Originals([uri]).read(uri)


def try_reading(uri: str) -> None:
    """Raise the `OSError` that reading would."""
    if not _IMAGE.fullmatch(uri):
        read_head(to_address(uri), 1)
        return
    with suppress(BadPhoto):
        read_original(uri)
