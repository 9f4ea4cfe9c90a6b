"""One photograph's result in memory, which can draw itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pyarrow as pa

from exudask.arrays import Array
from exudask.lesion_types import EXUDATES, LEVEL_COLUMNS, lesion_type_named
from exudask.methods.base import Method
from exudask.methods.decision import Rule, decide
from exudask.methods.findings import Findings, examine
from exudask.rendering.overlay import OVERLAY_SIDE, draw_overlay
from exudask.rendering.pictures import encode, shrink
from exudask.retina.frame import Transform, frame_photo
from exudask.retina.lesions import LEVELS, original_mask
from exudask.store import sections

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True)
class Detection:
    """What `exudask.detect` gives: the table's columns as attributes, and pictures.

    Positions and sizes are in the photograph's pixels, `_da` is in disc areas, and `_dd` in disc
    diameters. Unless `status` is ok, it has no scores, decisions or pictures.

    >>> found.mask.shape, found.mask_of("haemorrhages").sum()
    """

    status: Literal["ok", "ungradable"]
    reason: str
    quality_score: float
    evidence: float | None
    score: float | None
    exudates_found: bool | None
    referral_score: float | None
    referral_suggested: bool | None
    exudate_pixels: int | None
    lesions: int | None
    haemorrhage_count: int | None
    microaneurysm_count: int | None
    soft_exudate_count: int | None
    disc_x: float | None
    disc_y: float | None
    disc_diameter: float | None
    fovea_x: float | None
    fovea_y: float | None
    laterality_seen: str | None
    exudate_area_da: float | None
    nearest_exudate_dd: float | None
    dme_grade: int | None
    rgb: Array = field(repr=False, compare=False)
    #: The frame that the method saw, and where it lies in `rgb`.
    frame: Array = field(repr=False, compare=False)
    transform: Transform = field(repr=False)
    #: By lesion type: the (side, side) uint16 map, and the level at which its mask starts, if any.
    maps: Mapping[str, Array] = field(repr=False, compare=False)
    mask_levels: Mapping[str, int | None] = field(repr=False)
    candidates: Mapping[str, Array] = field(repr=False, compare=False)

    def row(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self) if each.repr}

    @cached_property
    def mask(self) -> Array | None:
        """(height, width) bool, of exudates."""
        return self.mask_of(EXUDATES)

    @cached_property
    def probability(self) -> Array | None:
        """(height, width) float32, of exudates."""
        return self.probability_of(EXUDATES)

    @property
    def lesion_table(self) -> pd.DataFrame | None:
        """A row for each exudate."""
        return self.lesions_of(EXUDATES)

    def mask_of(self, lesion_type: str) -> Array | None:
        if not self.maps:
            return None
        name = lesion_type_named(lesion_type, list(self.maps))
        return original_mask(self.maps[name], self.mask_levels[name], self.transform)

    def probability_of(self, lesion_type: str) -> Array | None:
        if not self.maps:
            return None
        levels = self.maps[lesion_type_named(lesion_type, list(self.maps))]
        return self.transform.to_original(levels) / np.float32(LEVELS)

    def lesions_of(self, lesion_type: str) -> pd.DataFrame | None:
        import pandas as pd

        if not self.maps:
            return None
        name, table = lesion_type_named(lesion_type, list(self.maps)), pd.DataFrame(self.candidates)
        shown = (table.pop("lesion_type") == name) & bool(self.mask_levels[name])
        return table[shown].reset_index(drop=True)

    def overlay(self, longest_side: int = OVERLAY_SIDE) -> Array:
        """The photograph with the result drawn on it, as (y, x, 3) uint8 RGB."""
        masks = {name: mask for name in self.maps if (mask := self.mask_of(name)) is not None}
        return draw_overlay(shrink(self.rgb, longest_side), self.rgb.shape[1], masks, self.row())

    def _repr_png_(self) -> bytes:
        return encode(self.overlay(800), ".png")


def detection_of(rgb: Array, method: Method[Any], columns: Mapping[str, str]) -> Detection:
    """Take (height, width, 3) uint8 pixels through the steps that `screen` takes."""
    frame, transform = frame_photo(np.ascontiguousarray(rgb), method.side)
    findings = examine(method, frame, transform)
    known = {"width": transform.width, "height": transform.height}
    known |= {name.strip().lower(): value for name, value in columns.items()}  # type: ignore[misc]
    row = _decided(Rule.of(method), findings, known)
    return Detection(
        **{each.name: row[each.name] for each in fields(Detection) if each.repr},
        rgb=rgb,
        frame=frame,
        transform=transform,
        maps=findings.maps if row["status"] == "ok" else {},
        mask_levels={name: row[column] for name, column in LEVEL_COLUMNS.items()},
        candidates=findings.lesions,
    )


def _decided(rule: Rule, findings: Findings, columns: Mapping[str, Any]) -> dict[str, Any]:
    table = pa.Table.from_pylist([findings.row], sections.schema(sections.FINDINGS))
    row: dict[str, Any]
    [row] = decide(rule, table, pa.array([str(columns.get(rule.by or "", ""))])).to_pylist()
    return row
