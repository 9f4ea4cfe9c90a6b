"""Drawing a result on its photograph."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from exudask.arrays import Array

# Told apart with any colour vision, and from a red and yellow retina.
EXUDATE = (0, 229, 255)
TRUTH = (68, 80, 255)
LANDMARK = (255, 255, 255)
#: The longest side of an overlay, unless another is asked for.
OVERLAY_SIDE = 2400


def caption(result: Mapping[str, Any]) -> str:
    if result["status"] != "ok":
        return f"{result['status']}: {result['reason']}"
    finding = "exudates found" if result["exudates_found"] else "no exudates found"
    grade = "unknown" if result["dme_grade"] is None else result["dme_grade"]
    return f"{finding}, score {result['score']:.2f}, grade {grade}"


def outlines(mask: Array, scale: float, gap: int) -> list[Array]:
    """Contours, in a picture `scale` times the mask's size, that stand `gap` pixels off lesions."""
    height, width = (max(1, round(length * scale)) for length in mask.shape)
    rows, columns = np.divmod(np.flatnonzero(mask), mask.shape[1])
    small = np.zeros((height, width), np.uint8)
    small[
        np.minimum(rows * scale, height - 1).astype(int),
        np.minimum(columns * scale, width - 1).astype(int),
    ] = 1
    grown = cv2.dilate(small, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * gap + 1,) * 2))
    return list(cv2.findContours(grown, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0])


def draw_overlay(rgb: Array, mask: Array, result: Mapping[str, Any]) -> Array:
    """Outline the lesions, and mark the disc, the fovea and the ring one disc diameter round it.

    `rgb` may be smaller than the original, in whose pixels `mask` and the `result` row are.
    """
    picture = np.array(rgb, order="C")
    scale = picture.shape[1] / mask.shape[1]
    line = max(1, round(picture.shape[1] / 1200))
    cv2.polylines(picture, outlines(mask, scale, 2 * line + 1), True, EXUDATE, line, cv2.LINE_AA)
    diameter = (result["disc_diameter"] or 0) * scale
    for name, radius in (("disc", diameter / 2), ("fovea", diameter)):
        if result[f"{name}_x"] is not None:
            centre = round(result[f"{name}_x"] * scale), round(result[f"{name}_y"] * scale)
            cv2.circle(picture, centre, round(radius), LANDMARK, line, cv2.LINE_AA)
            if name == "fovea":
                cv2.drawMarker(picture, centre, LANDMARK, cv2.MARKER_CROSS, 14 * line, line)
    size = picture.shape[1] / 1500
    text = caption(result)
    (width, height), descent = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, line)
    picture[: 2 * height + descent, : width + 2 * height] = 0
    origin = (height, height * 3 // 2)
    cv2.putText(picture, text, origin, cv2.FONT_HERSHEY_SIMPLEX, size, LANDMARK, line, cv2.LINE_AA)
    return picture
