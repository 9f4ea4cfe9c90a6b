"""One frame through the network."""

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.methods.network.detail import detail
from exudask.models.model import Model
from exudask.models.runtime import run_network
from exudask.retina.frame import in_field

_STRIDE = 32  # Of the network's coarsest level.
_LEAST_LOGIT = -7.0  # A probability below 0.001, which is given as 0.


def retina_rows(frame: Array) -> slice:
    """The rows that show retina, and as few more as make a height that the network takes."""
    _, top, _, height = cv2.boundingRect(cv2.extractChannel(frame, 0))
    needed = -(-height // _STRIDE) * _STRIDE
    top = min(top, len(frame) - needed)
    return slice(top, top + needed)


def exudate_probability(model: Model, frame: Array) -> Array:
    """(side, side) float32 for a (side, side, 3) frame. Rows without retina are not computed."""
    probability = np.zeros(frame.shape[:2], np.float32)
    rows = retina_rows(frame)
    if rows.start == rows.stop:
        return probability
    logits = run_network(model, detail(frame, rows)[None]).ravel()
    kept = np.flatnonzero(~(logits < _LEAST_LOGIT))  # NaN is kept, for the caller to refuse.
    kept = kept[in_field(frame[rows].reshape(-1, 3)[kept])]
    probability[rows].ravel()[kept] = 1 / (1 + np.exp(-logits[kept]))
    return probability
