"""From a frame's probability map to lesions in the original photograph's pixels."""

from collections.abc import Iterator

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.retina.frame import Transform

LEVELS = 65535
_CELL = 16

_BOX = ("left", "top", "width", "height", "area_pixels")

LESION = np.dtype(
    [("x", "f8"), ("y", "f8")]
    + [(name, "i8") for name in _BOX]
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
    found = []
    for left, top, values in _patches(levels, level, transform):
        mask = values >= level
        count, labels, boxes, centres = cv2.connectedComponentsWithStats(mask.view(np.uint8))
        lesions = np.zeros(count - 1, LESION)
        lesions["x"], lesions["y"] = (centres[1:] + np.array([left, top])).T
        for name, column in zip(_BOX, (boxes[1:] + np.array([left, top, 0, 0, 0])).T, strict=True):
            lesions[name] = column
        pixels = np.flatnonzero(mask)
        owner = labels.ravel()[pixels].astype(np.intp) - 1
        peaks = np.zeros(count - 1, values.dtype)
        np.maximum.at(peaks, owner, values.ravel()[pixels])
        lesions["confidence"] = peaks / LEVELS
        nearest = np.full(count - 1, np.inf if fovea else np.nan)
        if fovea:
            rows, columns = np.divmod(pixels, mask.shape[1])
            np.minimum.at(
                nearest, owner, (columns + left - fovea[0]) ** 2 + (rows + top - fovea[1]) ** 2
            )
        lesions["fovea_distance"] = np.sqrt(nearest)
        found.append(lesions)
    every = np.concatenate(found)
    return every[np.lexsort((-every["area_pixels"], -every["confidence"]))]


def dme_grade(found: bool, fovea_in_view: bool, nearest_dd: float | None) -> int | None:
    """IDRiD's risk of macular oedema: 2 within a disc diameter of the fovea, 1 farther, else 0."""
    if not found:
        return 0 if fovea_in_view else None
    return None if nearest_dd is None else 2 if nearest_dd <= 1 else 1


def _patches(levels: Array, level: int, transform: Transform) -> Iterator[tuple[int, int, Array]]:
    """The resampled map round each group of lesions. The rest, nearly all, is never resampled."""
    rows, columns = np.divmod(np.flatnonzero(levels >= level), transform.side)
    cells = np.zeros((-(-transform.side // _CELL),) * 2, np.uint8)
    cells[rows // _CELL, columns // _CELL] = 1
    count, groups, boxes, _ = cv2.connectedComponentsWithStats(cells)
    any_found = False
    for group in range(1, count):
        x, y, width, height = (boxes[group, :4] * _CELL).tolist()
        window = np.s_[max(0, y - 2) : y + height + 2, max(0, x - 2) : x + width + 2]
        values = levels[window]
        owners = groups[y // _CELL : (y + height) // _CELL, x // _CELL : (x + width) // _CELL]
        if (strangers := (owners != 0) & (owners != group)).any():
            values = values.copy()
            own_box = values[min(y, 2) :, min(x, 2) :][:height, :width]
            hidden = strangers.repeat(_CELL, 0).repeat(_CELL, 1)
            own_box[hidden[: own_box.shape[0], : own_box.shape[1]]] = 0
        x, y = max(0, x - 2), max(0, y - 2)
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
