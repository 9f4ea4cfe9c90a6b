"""Scaling pictures down, and encoding them as files."""

import cv2

from exudask.arrays import Array
from exudask.retina.frame import resize


def shrink(rgb: Array, longest: int) -> Array:
    scale = longest / max(rgb.shape[:2])
    width, height = (max(1, round(length * scale)) for length in rgb.shape[1::-1])
    return rgb if scale >= 1 else resize(rgb, width, height)


def encode(picture: Array, extension: str) -> bytes:
    """A grey or RGB picture as the bytes of a `.png` or `.jpg` file."""
    if picture.ndim == 3:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    quality = [cv2.IMWRITE_JPEG_QUALITY, 90] if extension == ".jpg" else []
    return bytes(cv2.imencode(extension, picture, quality)[1])
