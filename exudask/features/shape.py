"""The size and shape of each region of a mask."""

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.features.jit import kernel

NAMES = ("area", "compactness", "eccentricity", "aspect_ratio")


def region_shapes(mask: Array) -> Array:
    """`NAMES` of each 8-connected region of a (y, x) bool mask, as (region, 4).

    Compactness is perimeter² / (4π area), 1 for a disc, with Crofton's perimeter from four
    directions. Eccentricity is that of the ellipse with the same second moments, and the aspect
    ratio is the bounding box's width over its height.
    """
    count, labels = cv2.connectedComponents(np.pad(mask, 1).view(np.uint8))
    sums, boxes = _measure(labels, count)
    area, x, y, xx, yy, xy, straight, slanted = sums[1:].T
    x, y = x / area, y / area
    xx, yy, xy = xx / area - x * x, yy / area - y * y, xy / area - x * y
    gap = np.hypot(xx - yy, 2 * xy)
    eccentricity = np.sqrt(np.minimum(2 * gap / np.maximum(xx + yy + gap, 1e-9), 1))
    perimeter = np.pi / 4 * (straight + slanted / np.sqrt(2))
    left, top, right, bottom = boxes[1:].T
    aspect = (right - left + 1) / (bottom - top + 1)
    return np.column_stack([area, perimeter**2 / (4 * np.pi * area), eccentricity, aspect])


@kernel()
def _measure(labels: Array, count: int) -> tuple[Array, Array]:
    """Each region's raw moments, how often lines enter it, and its bounding box."""
    sums, boxes = np.zeros((count, 8)), np.zeros((count, 4), np.int64)
    for y in range(1, labels.shape[0] - 1):
        for x in range(1, labels.shape[1] - 1):
            label = labels[y, x]
            if label != 0:
                total, box = sums[label], boxes[label]
                if total[0] == 0:
                    box[0], box[1] = x, y
                box[0], box[2], box[3] = min(box[0], x), max(box[2], x), y
                for index, value in enumerate((1, x, y, x * x, y * y, x * y)):
                    total[index] += value
                total[6] += int(labels[y, x - 1] == 0) + int(labels[y - 1, x] == 0)
                total[7] += int(labels[y - 1, x - 1] == 0) + int(labels[y - 1, x + 1] == 0)
    return sums, boxes
