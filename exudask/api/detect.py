"""`detect`: one photograph in memory, with no store and no scheduler."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from exudask.arrays import Array
from exudask.errors import UsageError
from exudask.methods.registry import load_method
from exudask.methods.verdict import Verdict, judge
from exudask.rendering.overlay import OVERLAY_SIDE, draw_overlay
from exudask.rendering.pictures import encode, shrink
from exudask.retina.frame import Transform, frame_photo
from exudask.retina.lesions import LEVELS, original_mask

if TYPE_CHECKING:
    from pathlib import Path

    import pandas as pd

    from exudask.models.model import Model


@dataclass(frozen=True, kw_only=True)
class Detection(Verdict):
    """The table's columns as attributes, and the pictures, which are None unless `status` is ok."""

    rgb: Array = field(repr=False, compare=False)
    transform: Transform = field(repr=False)

    @cached_property
    def mask(self) -> Array | None:
        """(height, width) bool."""
        if self.levels is None:
            return None
        return original_mask(self.levels, self.mask_level, self.transform)

    @cached_property
    def probability(self) -> Array | None:
        """(height, width) float32."""
        if self.levels is None:
            return None
        return self.transform.to_original(self.levels) / np.float32(LEVELS)

    @property
    def lesion_table(self) -> pd.DataFrame | None:
        import pandas as pd

        return None if self.lesion_columns is None else pd.DataFrame(self.lesion_columns)

    def overlay(self, longest_side: int = OVERLAY_SIDE) -> Array:
        """The photograph with the result drawn on it, as RGB."""
        mask = np.zeros(self.rgb.shape[:2], bool) if self.mask is None else self.mask
        return draw_overlay(shrink(self.rgb, longest_side), mask, self.row())

    def _repr_png_(self) -> bytes:
        return encode(self.overlay(800), ".png")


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
    """
    pixels = np.asarray(rgb)
    if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,) or not pixels.size:
        raise UsageError(
            f"detect takes (height, width, 3) uint8 RGB pixels, not {pixels.dtype} {pixels.shape}."
        )
    detector = load_method(method, model, settings)
    frame, transform = frame_photo(np.ascontiguousarray(pixels), detector.side)
    verdict = judge(detector, frame, transform, columns or {})
    return Detection(**vars(verdict), rgb=pixels, transform=transform)
