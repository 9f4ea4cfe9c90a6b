"""`detect`: one photograph in memory, with no store and no scheduler."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from exudask.errors import UsageError
from exudask.methods.registry import load_method
from exudask.models.model import Model
from exudask.rendering.detection import Detection, detection_of


def detect(
    rgb: ArrayLike,
    *,
    method: str | None = None,
    model: Model | str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
) -> Detection:
    """Judge a (height, width, 3) uint8 photograph, in RGB order.

    `columns` are for a model that was calibrated by one, such as `{"camera": "A"}`.

    >>> found = exudask.detect(np.asarray(Image.open("eye.jpg")))
    >>> found.status, found.exudates_found, found.referral_suggested
    ('ok', True, True)
    """
    pixels = np.asarray(rgb)
    if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,) or not pixels.size:
        raise UsageError(
            f"detect takes (height, width, 3) uint8 RGB pixels, not {pixels.dtype} {pixels.shape}."
        )
    return detection_of(pixels, load_method(method, model, settings), columns or {})
