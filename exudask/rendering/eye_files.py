"""The files behind one photograph's view: its pixels, a thumbnail, and its outlines as vectors."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.rendering.pictures import encode, shrink

THUMBNAIL_SIDE = 480
_LONGEST_JPEG = 65_500
# In pixels. Without their staircases, outlines are several times quicker to paint.
_SLACK = 0.8
_LANDMARKS = ("disc_x", "disc_y", "disc_diameter", "fovea_x", "fovea_y")


def full_picture(rgb: Array) -> bytes:
    """Encoded afresh, so no header of the original survives."""
    return encode(shrink(rgb, _LONGEST_JPEG), ".jpg")


def thumbnail(rgb: Array) -> bytes:
    return encode(shrink(rgb, THUMBNAIL_SIDE), ".jpg")


def drawing(
    photo: Mapping[str, Any],
    rgb: Array,
    masks: Iterable[tuple[str, Array]],
    result: Mapping[str, Any],
) -> bytes:
    """A script that gives the page a photograph's size, landmarks and layers of outlines.

    `masks` are (height, width) bool, by layer. `rgb` is the photograph at any size.
    """
    parts = {part: result.get(part) for part in _LANDMARKS} | {
        "width": photo["width"],
        "height": photo["height"],
        "green_gain": _green_gain(shrink(rgb, THUMBNAIL_SIDE)),
        "layers": {name: path for name, mask in masks if (path := svg_path(mask))},
    }
    return f"DRAWINGS.set({json.dumps(photo['photo_id'])}, {json.dumps(parts)});\n".encode()


def svg_path(mask: Array) -> str:
    """The borders of a bool mask's parts and of their holes, along the border pixels' centres."""
    contours = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    parts = []
    for contour in contours:
        points = cv2.approxPolyDP(contour, _SLACK, closed=True)[:, 0]
        # Browsers do not stroke a path of no length, which would hide a lesion of one pixel.
        steps = " ".join(map(str, np.diff(points, axis=0).ravel().tolist())) or ".01 0"
        parts.append(f"M{points[0, 0]} {points[0, 1]}l{steps}z")
    return "".join(parts)


def _green_gain(rgb: Array) -> float:
    """How much the red-free view may brighten the green channel, and not burn exudates out."""
    return round(float(np.clip(245 / max(int(rgb[..., 1].max()), 1), 1, 3)), 2)
