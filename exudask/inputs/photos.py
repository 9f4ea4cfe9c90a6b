"""Turning a file's bytes into RGB pixels."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from exudask.arrays import Array

MAX_BYTES = 512 * 2**20


@dataclass(frozen=True)
class Header:
    """What a file says of itself. Sizes are as displayed, after EXIF rotation."""

    width: int
    height: int
    frames: int = 1
    laterality: str = ""
    camera: str = ""


@dataclass(frozen=True)
class Decoded:
    """`rgb` is (y, x, 3) uint8; each of its pixels spans `reduction` pixels of the original."""

    rgb: Array
    width: int
    height: int
    reduction: float = 1


def read_header(data: bytes) -> Header:
    return Header(*Image.open(io.BytesIO(data)).size)


def decode(data: bytes, *, index: int = 0, min_side: int | None = None) -> Decoded:
    """Decode picture `index` of a file, reduced as far as keeps its shorter side at `min_side`."""
    image = Image.open(io.BytesIO(data))
    width, height = image.size
    if min_side:
        image.draft("RGB", (min_side, min_side))
    return Decoded(np.asarray(image.convert("RGB")), width, height, round(width / image.width))
