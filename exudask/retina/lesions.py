"""From a frame's probability map to lesions in the original photograph's pixels."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.retina.frame import Transform

LEVELS = 65535
_CELL = 16

LESION = np.dtype(
    [("x", "f8"), ("y", "f8")]
    + [(name, "i8") for name in ("left", "top", "width", "height", "area_pixels")]
    + [("confidence", "f8"), ("fovea_distance", "f8")]
)


def mask_level(levels: Array, threshold: float) -> int:
    """The level at which a positive photograph's mask keeps at least its strongest lesion."""
    level, peak = max(1, round(threshold * LEVELS)), int(levels.max())
    return level if peak >= level else max(1, round(0.8 * peak))


def original_mask(levels: Array, level: int | None, transform: Transform) -> Array:
    """The (height, width) bool mask: where the resampled map reaches `level`. None gives none."""
    mask = np.zeros((transform.height, transform.width), bool)
    for left, top, values in _patches(levels, level, transform) if level else ():
        mask[top : top + values.shape[0], left : left + values.shape[1]] |= values >= level
    return mask


def find_lesions(
    levels: Array, level: int, transform: Transform, fovea: tuple[float, float] | None
) -> Array:
    """The 8-connected parts of `original_mask`, strongest first, as `LESION` records.

    `fovea` is in the original's pixels, as is the distance from it to a lesion's nearest pixel.
    """
    found, count = [], 0
    for left, top, patch in _patches(levels, level, transform):
        parts, labels, rows, starts, stops, peaks = _runs(patch, level)
        found.append((labels + count, rows + top, starts + left, stops + left, peaks))
        count += parts
    owner, *columns = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(owner, kind="stable")
    y, start, stop, peak = (column[order] for column in columns)
    firsts, length = np.searchsorted(owner[order], np.arange(count)), stop - start
    lesions = np.zeros(count, LESION)
    area = lesions["area_pixels"] = np.add.reduceat(length, firsts)
    for low, high, (centre, edge, extent) in (
        (start, stop, ("x", "left", "width")),
        (y, y + 1, ("y", "top", "height")),
    ):
        lesions[centre] = np.add.reduceat(length * (low + high - 1), firsts) / (2 * area)
        lesions[edge] = np.minimum.reduceat(low, firsts)
        lesions[extent] = np.maximum.reduceat(high, firsts) - lesions[edge]
    lesions["confidence"] = np.maximum.reduceat(peak, firsts) / LEVELS
    fovea_x, fovea_y = fovea or (np.nan, np.nan)
    squares = (np.clip(np.rint(fovea_x), start, stop - 1) - fovea_x) ** 2 + (y - fovea_y) ** 2
    lesions["fovea_distance"] = np.sqrt(np.minimum.reduceat(squares, firsts))
    return lesions[np.lexsort((-area, -lesions["confidence"]))]


def _runs(patch: Array, level: int) -> tuple[int, Array, Array, Array, Array, Array]:
    """The count of a patch's lesions, and each stretch of a row that reaches `level`.

    A stretch has its lesion, row, start, stop and peak. There are far fewer than pixels.
    """
    padded = cv2.copyMakeBorder(patch, 0, 0, 1, 1, cv2.BORDER_CONSTANT)
    mask = padded >= level
    parts, labels = cv2.connectedComponents(mask.view(np.uint8))
    flat = mask.ravel()
    edges = (flat[1:] != flat[:-1]).nonzero()[0]
    firsts = edges[::2] + 1
    rows, starts = np.divmod(edges[::2], mask.shape[1])
    stops, peaks = starts + edges[1::2] - edges[::2], np.maximum.reduceat(padded.ravel(), firsts)
    return parts - 1, labels.ravel()[firsts] - 1, rows, starts, stops, peaks


def _patches(levels: Array, level: int, transform: Transform) -> Iterator[tuple[int, int, Array]]:
    """The resampled map round each group of lesions. The rest, nearly all, is never resampled."""
    rows, columns = np.divmod(np.flatnonzero(levels >= level), transform.side)
    cells = np.zeros((-(-transform.side // _CELL),) * 2, np.uint8)
    cells[rows // _CELL, columns // _CELL] = 1
    count, groups, boxes, _ = cv2.connectedComponentsWithStats(cells)
    any_found = False
    for group in range(1, count):
        x, y, width, height = (boxes[group, :4] * _CELL).tolist()
        # A margin holds the faint pixels that resampling blends in. Other groups are blanked.
        right, bottom, x, y = x + width + 2, y + height + 2, max(0, x - 2), max(0, y - 2)
        values = levels[y:bottom, x:right]
        owners = groups[y // _CELL : bottom // _CELL + 1, x // _CELL : right // _CELL + 1]
        if not (own := (owners == 0) | (owners == group)).all():
            kept = own.repeat(_CELL, 0).repeat(_CELL, 1)[y % _CELL :, x % _CELL :]
            values = values * kept[: values.shape[0], : values.shape[1]]
        left, top, width, height = cv2.boundingRect((values >= level).view(np.uint8))
        x0, y0 = transform.point_to_original(x + left - 1, y + top - 1)
        x1, y1 = transform.point_to_original(x + left + width, y + top + height)
        x0, x1 = max(0, math.floor(x0)), min(transform.width, math.ceil(x1) + 1)
        y0, y1 = max(0, math.floor(y0)), min(transform.height, math.ceil(y1) + 1)
        if x1 > x0 and y1 > y0:
            box = (x0, y0, x1 - x0, y1 - y0)
            resampled = transform.window_to_original(values, (x, y), box)
            if resampled.max() >= level:
                any_found = True
                yield box[0], box[1], resampled
    if not any_found:  # The strongest lesion fell between the original's pixels.
        row, column = divmod(int(levels.argmax()), transform.side)
        peak = np.rint(transform.point_to_original(column, row))
        x, y = np.clip(peak, 0, (transform.width - 1, transform.height - 1)).astype(int).tolist()
        yield x, y, np.full((1, 1), max(level, levels[row, column]), np.uint16)
