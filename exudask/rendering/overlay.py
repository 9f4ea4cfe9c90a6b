"""Drawing a result on its photograph."""

from collections.abc import Mapping
from textwrap import wrap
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
_WHITE = (255, 255, 255)
#: The longest side of an overlay, unless another is asked for.
OVERLAY_SIDE = 2400
_FINDINGS = {True: "exudates found", False: "no exudates found", None: "outlined, not cleared"}


def caption(result: Mapping[str, Any]) -> list[str]:
    """Lines short enough for the corner beside a round field."""
    if result["status"] != "ok":
        return wrap(f"{result['status']}: {result['reason']}", 24)
    finding = _FINDINGS[result["exudates_found"]]
    grade = "?" if result["dme_grade"] is None else result["dme_grade"]
    referral = ["referral suggested"] if result["referral_suggested"] else []
    return [finding, f"score {result['score']:.2f}, grade {grade}", *referral]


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
    contours = {
        name: outlines(mask, scale, (4 if name == MICROANEURYSMS else 2) * line + 1)
        for name, mask in masks.items()
    }
    _write(picture, [(text, _WHITE) for text in caption(result)], line, at_top=True)
    if len(masks) > 1:
        _write(picture, [(n.replace("_", " "), COLOURS[n]) for n in masks], line, at_top=False)
    # Where the retina reaches into a corner, lesions show through the text.
    lesions = np.zeros(picture.shape[:2], np.uint8)
    for each in contours.values():
        cv2.drawContours(lesions, each, -1, (1,), cv2.FILLED)
    cv2.copyTo(rgb, lesions, picture)
    for name in reversed(contours):
        cv2.polylines(picture, contours[name], True, COLOURS[name], line, cv2.LINE_AA)
    diameter = (result["disc_diameter"] or 0) * scale
    for name, radius in (("disc", diameter / 2), ("fovea", diameter)):
        if result[f"{name}_x"] is not None:
            centre = round(result[f"{name}_x"] * scale), round(result[f"{name}_y"] * scale)
            cv2.circle(picture, centre, round(radius), LANDMARK, line, cv2.LINE_AA)
            if name == "fovea":
                cv2.drawMarker(picture, centre, LANDMARK, cv2.MARKER_CROSS, 14 * line, line)
    return picture


def _write(
    picture: Array, lines: list[tuple[str, tuple[int, ...]]], thickness: int, *, at_top: bool
) -> None:
    """Coloured lines on black, in a corner on the left."""
    font, size = cv2.FONT_HERSHEY_SIMPLEX, picture.shape[1] / 2000
    (_, height), _ = cv2.getTextSize("0", font, size, thickness)
    step = height * 3 // 2
    start = 0 if at_top else max(0, len(picture) - step * len(lines))
    for number, (text, colour) in enumerate(lines):
        top, ((width, _), _) = start + number * step, cv2.getTextSize(text, font, size, thickness)
        picture[top : top + step, : width + height] = 0
        corner = height // 2, top + height * 9 // 8
        cv2.putText(picture, text, corner, font, size, colour, thickness, cv2.LINE_AA)
