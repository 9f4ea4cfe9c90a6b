"""Judging one frame: the same steps, and the same promises, whatever the method."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

import numpy as np

from exudask.arrays import Array
from exudask.methods.base import Method
from exudask.retina.frame import Transform
from exudask.retina.gradability import assess
from exudask.retina.landmarks import Landmarks, find_landmarks
from exudask.retina.lesions import LESION, dme_grade, find_lesions, mask_level

#: Raised whenever framing, gradability, landmarks or this file would give other results.
SHARED_REVISION = 1
#: A flawed photograph is still flagged from this score up.
PLAIN_SCORE = 0.9


@dataclass(frozen=True)
class Verdict:
    """One photograph's result. The plain fields are the table's columns of the same names."""

    status: Literal["ok", "ungradable"]
    reason: str = ""
    evidence: float | None = None
    score: float | None = None
    exudates_found: bool | None = None
    exudate_pixels: int | None = None
    lesions: int | None = None
    disc_x: float | None = None
    disc_y: float | None = None
    disc_diameter: float | None = None
    fovea_x: float | None = None
    fovea_y: float | None = None
    exudate_area_da: float | None = None
    nearest_exudate_dd: float | None = None
    dme_grade: int | None = None
    mask_level: int | None = None
    #: The uint16 map at frame size, and the lesion table by column. None unless `ok`.
    levels: Array | None = field(default=None, repr=False, compare=False)
    lesion_columns: dict[str, Array] | None = field(default=None, repr=False, compare=False)

    def row(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(Verdict) if each.repr}


def judge(
    method: Method[Any], frame: Array, transform: Transform, columns: Mapping[str, str]
) -> Verdict:
    """`columns` are the photograph's own, for a model that is calibrated by one of them."""
    flaw = assess(frame, transform)
    if flaw and not (flaw.fundus and flaw.detail):
        return Verdict("ungradable", flaw.reason)
    levels, evidence = method.run(frame)
    calibration = method.model.calibration_for(columns)
    score = calibration.score(evidence)
    found = score >= calibration.threshold
    landmarks = find_landmarks(frame)
    if flaw and not (found and score >= PLAIN_SCORE and not _peaks_on_disc(levels, landmarks)):
        return Verdict("ungradable", flaw.reason)
    if found and not levels.any():
        return Verdict("ungradable", "the model scores it as positive, yet can point to no lesion")

    disc = landmarks.disc and transform.point_to_original(*landmarks.disc)
    fovea = landmarks.fovea and transform.point_to_original(*landmarks.fovea)
    diameter = (landmarks.disc_diameter or np.nan) * transform.step
    level = mask_level(levels, method.model.mask_threshold) if found else None
    lesions = find_lesions(levels, level, transform, fovea) if level else np.zeros(0, LESION)
    table = {name: lesions[name] for name in LESION.names or ()}
    disc_area = np.pi * diameter**2 / 4
    table["area_da"] = table["area_pixels"] / disc_area
    table["fovea_distance_dd"] = table.pop("fovea_distance") / diameter
    nearest = _known(table["fovea_distance_dd"].min()) if found else None
    pixels = int(lesions["area_pixels"].sum())
    (disc_x, disc_y), (fovea_x, fovea_y) = disc or (None, None), fovea or (None, None)
    return Verdict(
        status="ok",
        reason=flaw.reason if flaw else "",
        evidence=evidence,
        score=score,
        exudates_found=found,
        exudate_pixels=pixels,
        lesions=len(lesions),
        disc_x=disc_x,
        disc_y=disc_y,
        disc_diameter=_known(diameter),
        fovea_x=fovea_x,
        fovea_y=fovea_y,
        exudate_area_da=_known(pixels / disc_area),
        nearest_exudate_dd=nearest,
        dme_grade=dme_grade(found, fovea is not None, nearest),
        mask_level=level,
        levels=levels,
        lesion_columns={"lesion": np.arange(1, len(lesions) + 1), **table},
    )


def _peaks_on_disc(levels: Array, landmarks: Landmarks) -> bool:
    """A blurred disc can pass for a plaque."""
    if landmarks.disc is None or landmarks.disc_diameter is None:
        return False
    peak = divmod(int(levels.argmax()), len(levels))[::-1]
    return math.dist(peak, landmarks.disc) < 0.75 * landmarks.disc_diameter


def _known(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
