"""Counting lesions found, and false detections."""

import cv2
import numpy as np

from exudask.arrays import Array


def without_gaps(marked: Array, *maps: Array) -> list[Array]:
    """`maps` less the rows and columns that neither join nor part any of `marked`'s lesions."""
    rows, columns = (np.convolve(marked.any(axis), [1, 1])[:-1] > 0 for axis in (1, 0))
    return [each[rows].compress(columns, axis=1) for each in maps]


def lesion_counts(mask: Array, truth: Array) -> tuple[int, int, int]:
    """True lesions, those of them that the mask touches, and the mask's lesions that touch none.

    Both are bool, and a lesion is 8-connected.
    """
    if not (mask.any() or truth.any()):
        return 0, 0, 0
    mask, truth = without_gaps(mask | truth, mask, truth)
    true_count, true_labels = cv2.connectedComponents(truth.view(np.uint8))
    mask_count, mask_labels = cv2.connectedComponents(mask.view(np.uint8))
    both = np.flatnonzero(mask & truth)
    found, right = (len(np.unique(labels.ravel()[both])) for labels in (true_labels, mask_labels))
    return true_count - 1, found, mask_count - 1 - right
