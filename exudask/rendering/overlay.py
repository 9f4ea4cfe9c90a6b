"""Drawing a result on its photograph."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.lesion_types import LESION_TYPES, MICROANEURYSMS

# Told apart with any colour vision, and from a red and yellow retina.
COLOURS = dict(
    zip(LESION_TYPES, ((0, 229, 255), (255, 160, 255), (240, 255, 0), (255, 255, 255)), strict=True)
)
TRUTH = (68, 80, 255)
LANDMARK = (200, 200, 200)
#: The longest side of an overlay, unless another is asked for.
OVERLAY_SIDE = 2400


def caption(result: Mapping[str, Any]) -> str:
    if result["status"] != "ok":
        return f"{result['status']}: {result['reason']}"
    finding = "exudates found" if result["exudates_found"] else "no exudates found"
    grade = "unknown" if result["dme_grade"] is None else result["dme_grade"]
    referral = ", referral suggested" if result["referral_suggested"] else ""
    return f"{finding}, score {result['score']:.2f}, grade {grade}{referral}"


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


def draw_overlay(
    rgb: Array, width: int, masks: Mapping[str, Array], result: Mapping[str, Any]
) -> Array:
    """Outline the lesions, and mark the disc, the fovea and the ring one disc diameter round it.

    `masks`, by lesion type, and the `result` row are in the pixels of an original of that `width`.
    `rgb` may be smaller.
    """
    picture = np.array(rgb, order="C")
    scale = picture.shape[1] / width
    line = max(1, round(picture.shape[1] / 1200))
    for name, mask in reversed(list(masks.items())):
        gap = (4 if name == MICROANEURYSMS else 2) * line + 1
        cv2.polylines(picture, outlines(mask, scale, gap), True, COLOURS[name], line, cv2.LINE_AA)
    diameter = (result["disc_diameter"] or 0) * scale
    for name, radius in (("disc", diameter / 2), ("fovea", diameter)):
        if result[f"{name}_x"] is not None:
            centre = round(result[f"{name}_x"] * scale), round(result[f"{name}_y"] * scale)
            cv2.circle(picture, centre, round(radius), LANDMARK, line, cv2.LINE_AA)
            if name == "fovea":
                cv2.drawMarker(picture, centre, LANDMARK, cv2.MARKER_CROSS, 14 * line, line)
    top = _write(picture, caption(result), 0, (255, 255, 255), 1500, line)
    for name in masks if len(masks) > 1 else ():
        top = _write(picture, name.replace("_", " "), top, COLOURS[name], 2200, line)
    return picture


def _write(
    picture: Array, text: str, top: int, colour: tuple[int, ...], unit: int, line: int
) -> int:
    """One line on black, at the left edge. Gives its lower edge."""
    font, size = cv2.FONT_HERSHEY_SIMPLEX, picture.shape[1] / unit
    (width, height), descent = cv2.getTextSize(text, font, size, line)
    bottom = top + height * 3 // 2 + descent
    picture[top:bottom, : width + 2 * height] = 0
    cv2.putText(
        picture, text, (height, top + height * 5 // 4), font, size, colour, line, cv2.LINE_AA
    )
    return int(bottom)
