"""Erasing text and label boxes that a camera or viewer has burnt into the field.

Exudates can be bright and sharp too, so only hard-edged strokes are erased, and only where they
stand on one baseline or are drawn with an even pen. All is judged on luma, which JPEG keeps sharp
where it smears colour.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from exudask.arrays import Array

_JUMP = 42
_CELLS = 64
Window = tuple[slice, slice]


def erase_lettering(picture: Array, inside: Array, side: float) -> None:
    """Paint over lettering, in place, with the colour of the retina round it.

    `picture` is (y, x, 3) uint8 and must not have been enlarged, which would soften its edges.
    `inside` is its field, as 0 and 1, and `side` the field's diameter.
    """
    edge = max(1, round(side / 1100))
    for window in _sharp_windows(picture, inside, side, edge):
        patch, field = picture[window], inside[window]
        luma = cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY)
        ink = _boxes(luma, side) | _green_ink(patch, side) | _text(patch, luma, side, edge)
        ink |= _text(patch, luma, side, edge, black=True)
        if (ink & field).any():
            _paint_over(patch, ink, field, side)


def _square(radius: float) -> Array:
    return np.ones((2 * round(radius) + 1,) * 2, np.uint8)


def _greenness(rgb: Array) -> Array:
    return cv2.subtract(cv2.extractChannel(rgb, 1), cv2.extractChannel(rgb, 0))


def _green_ink(patch: Array, side: float) -> Array:
    """Green and cyan can be no lighter than retina, but nothing small in an eye has their hue."""
    excess = cv2.morphologyEx(_greenness(patch), cv2.MORPH_TOPHAT, _square(side / 60))
    return np.asarray((excess > 15) & (cv2.dilate(excess, _square(side / 150)) > 70), np.uint8)


def _sharp_windows(picture: Array, inside: Array, side: float, edge: int) -> Iterator[Window]:
    """Where brightness steps from one level straight to another, as optics seldom let it."""
    lag, skip, cell = edge + 1, max(1, int(side / 320)), max(side, *inside.shape) / _CELLS
    lines = np.ascontiguousarray(picture[::skip])
    luma = cv2.add(cv2.cvtColor(lines, cv2.COLOR_RGB2GRAY), _greenness(lines))
    if luma.shape[1] <= lag:
        return
    jumps = cv2.absdiff(luma[:, lag:], luma[:, :-lag])
    rows, columns = np.divmod(np.flatnonzero(jumps > _JUMP), jumps.shape[1])
    around = np.clip(columns + lag * np.arange(-2, 4)[:, None], 0, luma.shape[1] - 1)
    whole_step = jumps[rows, columns] > 0.8 * np.ptp(luma[rows, around], axis=0)
    kept = whole_step & inside[rows * skip, around[1:5]].all(0)
    counts = np.zeros((_CELLS + 1, _CELLS + 1), np.float32)
    np.add.at(counts, (np.intp(rows[kept] * skip / cell), np.intp(columns[kept] / cell)), 1)
    cells = ((cv2.blur(counts, (3, 3)) * 9 > 4.5) & (counts > 0)).view(np.uint8)
    # Wide enough to take in the rest of a word that runs out of the field.
    boxes = cv2.connectedComponentsWithStats(cv2.dilate(cells, np.ones((7, 13), np.uint8)))[2]
    for x, y, width, height in (boxes[1:, :4] * cell).astype(int).tolist():
        yield np.s_[y : y + height, x : x + width]


def _components(mask: Array, shortest: float) -> Iterator[tuple[Window, Array]]:
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(mask)
    for label in np.flatnonzero(boxes[1:, 3] >= shortest) + 1:
        x, y, width, height = boxes[label, :4]
        window = np.s_[y : y + height, x : x + width]
        yield window, labels[window] == label


class _Layers(NamedTuple):
    """Maps of what is lighter than its ground, or the same maps' values on one word's strokes."""

    colour: Array
    #: Luma above the ground, here and at the top of the nearest stroke.
    contrast: Array
    peak: Array
    #: How much of that is climbed within a pixel or two.
    climb: Array
    #: The distance to the stroke's edge, and 0 off the strokes.
    depth: Array


def _text(patch: Array, luma: Array, side: float, edge: int, *, black: bool = False) -> Array:
    """Light lettering, or black, as a mask of 0 and 1."""
    if black:
        patch, luma = ~patch, ~luma
    contrast = cv2.morphologyEx(luma, cv2.MORPH_TOPHAT, _square(side / 60))
    # Each stroke is cut at half its own height, which keeps faint and bold ones in shape.
    peak = cv2.dilate(contrast, _square(2 * edge + 1))
    marks = ((contrast > peak // 2) & (peak > _JUMP)).view(np.uint8)
    if black:  # Vessels are dark too, but red.
        marks &= cv2.dilate(cv2.extractChannel(patch, 0), _square(edge)) > 160
    climb = cv2.morphologyEx(contrast, cv2.MORPH_GRADIENT, _square(edge))
    maps = _Layers(patch, contrast, peak, climb, cv2.distanceTransform(marks, cv2.DIST_L1, 3))
    ink = np.zeros_like(marks)
    for gap in (side / 35, side / 120, 1):  # Lines, words, then single glyphs.
        joined = cv2.morphologyEx(marks, cv2.MORPH_CLOSE, np.ones((1, round(gap) | 1), np.uint8))
        for (rows, columns), word in _components(joined, max(5, side / 180)):
            strokes = word & (marks[rows, columns] > 0)
            values = _Layers(*(layer[rows, columns][strokes] for layer in maps))
            if gap == 1 and ink[rows, columns][strokes].mean() > 0.2:
                ink[rows, columns] |= strokes
            elif _is_written(strokes, values, black):
                # Dots, accents and the glyphs that touch a vessel or the disc lie close by.
                height = len(word)
                near = np.s_[
                    max(0, rows.start - height // 3) : rows.stop + height // 3,
                    max(0, columns.start - 2 * height) : columns.stop + 2 * height,
                ]
                ink[near] |= marks[near] & (peak[near] > 0.55 * np.median(values.peak))
                ink[rows, columns] |= strokes
    return ink


def _is_written(strokes: Array, values: _Layers, black: bool) -> bool:
    border = values.depth == 1
    if border.sum() < 20:
        return False
    softest, hardness = np.percentile(values.climb[border] / values.peak[border], (25, 50))
    if hardness < 0.65:
        return False
    strength = np.median(values.peak)
    colour = np.median(values.colour[values.contrast >= np.median(values.contrast)], axis=0)
    if black and colour.min() < 170:
        return False
    is_pure = ((colour > 235) | (colour < 40)).all()
    is_white = colour.min() > 180 and np.ptp(colour) < 40 and strength > 60
    # Area over squared half-width: about 3 for a spot. Yellow, like exudates, must be longer.
    length = len(border) / values.depth.max() ** 2
    if length < (24 if colour[1] - colour[2] > 40 else 8):
        return False
    is_crisp = softest > 0.72 and hardness > 0.85 and strength > 90
    if is_crisp or ((is_pure or is_white) and hardness > 0.78):
        return True
    return bool(is_pure or (hardness > 0.74 and strength > 55)) and _is_line(strokes)


def _is_line(strokes: Array) -> bool:
    """Whether many strokes stand on one baseline, and reach much the same height."""
    height, width = strokes.shape
    crossings = (strokes[:, 1:] & ~strokes[:, :-1]).sum(1)
    if width < 2.2 * height or np.percentile(crossings, 70) < max(4, 0.8 * width / height):
        return False
    pieces = np.logical_or.reduceat(strokes, np.arange(0, width, max(1, round(0.6 * height))), 1)
    pieces = pieces[:, pieces.sum(0) > 0.35 * height]
    if pieces.shape[1] < max(4, width / height):
        return False
    slack = max(1, 0.07 * height)
    feet, heads = pieces[::-1].argmax(0), pieces.argmax(0)
    on_baseline, level = ((abs(at - np.median(at)) <= slack).mean() for at in (feet, heads))
    return bool(on_baseline >= 0.65 and on_baseline + level >= 1.15)


def _boxes(luma: Array, side: float) -> Array:
    """White label boxes, whole with their text."""
    ink = np.zeros_like(luma)
    for window, box in _components((luma > 235).view(np.uint8), side / 60):
        if min(box.shape) < max(4, side / 60):
            continue
        if min(line.mean() for line in (box[1], box[-2], box[:, 1], box[:, -2])) > 0.8:
            ink[window] = 1
    return ink


def _paint_over(patch: Array, ink: Array, field: Array, side: float) -> None:
    # The margin takes in smoothed edges and JPEG's ringing.
    hole = cv2.dilate(ink, _square(max(2, side / 280)))
    known = (field & (1 - hole)).astype(np.float32)
    spread = _spread(np.dstack([patch * known[..., None], known]))
    colours = spread[..., :3] / np.maximum(spread[..., 3:], 1e-20)
    cv2.copyTo(cv2.convertScaleAbs(colours), hole, patch)


def _spread(layers: Array) -> Array:
    """Carry weighted colours (red, green, blue, weight) into holes, from the nearest scale up."""
    if max(layers.shape[:2]) <= 2:
        return np.asarray(layers + 1e-3 * layers.mean(axis=(0, 1)))
    wider = cv2.pyrUp(_spread(cv2.pyrDown(layers)), dstsize=layers.shape[1::-1])
    return np.asarray(layers + 0.1 * wider)
