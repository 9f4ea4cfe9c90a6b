"""From a frame's probability map to lesions in the original photograph's pixels."""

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
    xs, ys, owners, values, count = [], [], [], [], 0
    for left, top, patch in _patches(levels, level, transform):
        mask = patch >= level
        parts, labels = cv2.connectedComponents(mask.view(np.uint8))
        pixels = np.flatnonzero(mask)
        rows, columns = np.divmod(pixels, mask.shape[1])
        xs.append(columns + left)
        ys.append(rows + top)
        owners.append(labels.ravel()[pixels] + (count - 1))
        values.append(patch.ravel()[pixels])
        count += parts - 1
    # Only the lesions' own pixels are measured, each lesion's in one stretch.
    owner: Array = np.concatenate(owners)
    order = np.argsort(owner, kind="stable")
    x, y, value = (np.concatenate(each)[order] for each in (xs, ys, values))
    lesions = np.zeros(count, LESION)
    area = lesions["area_pixels"] = np.bincount(owner)
    starts = np.cumsum(area) - area
    for along, (centre, start, length) in (
        (x, ("x", "left", "width")),
        (y, ("y", "top", "height")),
    ):
        lesions[centre] = np.add.reduceat(along, starts) / area
        lesions[start] = np.minimum.reduceat(along, starts)
        lesions[length] = np.maximum.reduceat(along, starts) - lesions[start] + 1
    lesions["confidence"] = np.maximum.reduceat(value, starts) / LEVELS
    fovea_x, fovea_y = fovea or (np.nan, np.nan)
    squares = (x - fovea_x) ** 2 + (y - fovea_y) ** 2
    lesions["fovea_distance"] = np.sqrt(np.minimum.reduceat(squares, starts))
    return lesions[np.lexsort((-area, -lesions["confidence"]))]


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
        start = np.floor(transform.point_to_original(x + left - 1, y + top - 1))
        end = np.ceil(transform.point_to_original(x + left + width, y + top + height)) + 1
        start, end = np.clip([start, end], 0, (transform.width, transform.height)).astype(int)
        if (end > start).all():
            box = (*start.tolist(), *(end - start).tolist())
            resampled = transform.window_to_original(values, (x, y), box)
            if resampled.max() >= level:
                any_found = True
                yield box[0], box[1], resampled
    if not any_found:  # The strongest lesion fell between the original's pixels.
        row, column = divmod(int(levels.argmax()), transform.side)
        peak = np.rint(transform.point_to_original(column, row))
        x, y = np.clip(peak, 0, (transform.width - 1, transform.height - 1)).astype(int).tolist()
        yield x, y, np.full((1, 1), max(level, levels[row, column]), np.uint16)
