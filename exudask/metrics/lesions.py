"""Counting lesions found, and false detections."""

import cv2
import numpy as np

from exudask.arrays import Array


def lesion_counts(mask: Array, truth: Array) -> tuple[int, int, int]:
    """True lesions, those of them that the mask touches, and the mask's lesions that touch none.

    Both are bool, and a lesion is 8-connected.
    """
    # Rows and columns that are empty, and follow an empty one, join or part nothing.
    either = mask | truth
    rows, columns = (np.convolve(either.any(axis), [1, 1])[:-1] > 0 for axis in (1, 0))
    if not rows.any():
        return 0, 0, 0
    mask, truth = (each[rows].compress(columns, axis=1) for each in (mask, truth))
    true_count, true_labels = cv2.connectedComponents(truth.view(np.uint8))
    mask_count, mask_labels = cv2.connectedComponents(mask.view(np.uint8))
    both = np.flatnonzero(mask & truth)
    found, right = (len(np.unique(labels.ravel()[both])) for labels in (true_labels, mask_labels))
    return true_count - 1, found, mask_count - 1 - right
