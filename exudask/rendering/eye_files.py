"""The files behind one photograph's view: its pixels, a thumbnail, and its outlines as vectors."""

import json
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.rendering.pictures import encode, shrink

_THUMBNAIL_SIDE = 480
_LONGEST_JPEG = 65_500
# In pixels. Without their staircases, outlines are several times quicker to paint.
_SLACK = 0.8
_LANDMARKS = ("disc_x", "disc_y", "disc_diameter", "fovea_x", "fovea_y")


def eye_files(
    rgb: Array, mask: Array, truth: Array | None, result: Mapping[str, Any]
) -> dict[str, bytes]:
    """Contents by file name. Pictures are encoded afresh, so no header of the original survives.

    `rgb` is the (height, width, 3) original, and the masks are (height, width) bool.
    """
    thumbnail, name = shrink(rgb, _THUMBNAIL_SIDE), result["photo_id"]
    drawing = {part: result[part] for part in _LANDMARKS} | {
        "width": rgb.shape[1],
        "height": rgb.shape[0],
        "green_gain": _green_gain(thumbnail),
        "exudates": svg_path(mask),
        "truth": "" if truth is None else svg_path(truth),
    }
    return {
        f"{name}.jpg": encode(shrink(rgb, _LONGEST_JPEG), ".jpg"),
        f"{name}.small.jpg": encode(thumbnail, ".jpg"),
        f"{name}.js": f"DRAWINGS.set({json.dumps(name)}, {json.dumps(drawing)});\n".encode(),
    }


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
