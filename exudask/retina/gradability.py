"""Whether a frame is a colour fundus photograph, good enough to rule exudates out."""

from dataclasses import dataclass

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.retina.frame import Transform, in_field


@dataclass(frozen=True)
class Flaw:
    """Why a picture cannot be cleared. Where `fundus` is false, it cannot be flagged either."""

    reason: str
    fundus: bool


def assess(frame: Array, transform: Transform) -> Flaw | None:
    """Judge a (side, side, 3) frame. None means gradable."""
    small = cv2.resize(frame, (128, 128), interpolation=cv2.INTER_NEAREST)
    pixels = small[in_field(small)]
    if not len(pixels) or np.ptp(pixels, axis=0).max() < 8:
        return Flaw("the picture is blank", fundus=False)
    if np.ptp(pixels, axis=1).mean() < 3:
        return Flaw("not a colour photograph: red-free or an angiogram", fundus=False)
    if transform.side * transform.step < 300:
        return Flaw("too small to rule exudates out", fundus=True)
    return None
