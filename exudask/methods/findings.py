"""Examining one frame: all that can be known of it before any threshold is applied."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from exudask.arrays import Array
from exudask.lesion_types import COUNT_COLUMNS, EXUDATES, LEVEL_COLUMNS
from exudask.methods.base import Method
from exudask.retina.frame import Transform
from exudask.retina.landmarks import Landmarks, find_landmarks
from exudask.retina.lesions import LESION, LEVELS, find_lesions, mask_level
from exudask.retina.quality import measure_quality

#: Raised whenever framing, quality, landmarks or this file would give other results.
SHARED_REVISION = 2


@dataclass(frozen=True)
class Findings:
    """`row` has the columns of a store's findings. Unless its status is ok, there is no more.

    `maps` are (side, side) uint16 by lesion type. `lesions` is a table by column, of the candidates
    of every type: a decision says whether those of exudates show.
    """

    row: dict[str, Any]
    maps: dict[str, Array] = field(default_factory=dict)
    lesions: dict[str, Array] = field(default_factory=dict)


def examine(method: Method[Any], frame: Array, transform: Transform) -> Findings:
    landmarks = find_landmarks(frame)
    quality = measure_quality(frame, transform, landmarks)
    row: dict[str, Any] = {"reason": quality.flaw, "quality_score": quality.score}
    row["fundus"] = quality.fundus
    if not quality.usable:
        return Findings(row | {"status": "ungradable"})
    reading = method.run(frame)
    row |= {"status": "ok", "laterality_seen": landmarks.laterality}
    row |= {"evidence": reading.evidence, "referral_evidence": reading.referral_evidence}
    row["peaks_on_disc"] = _peaks_on_disc(reading.exudates, landmarks)

    disc = landmarks.disc and transform.point_to_original(*landmarks.disc)
    fovea = landmarks.fovea and transform.point_to_original(*landmarks.fovea)
    diameter = (landmarks.disc_diameter or np.nan) * transform.step
    row["disc_x"], row["disc_y"] = disc or (None, None)
    row["fovea_x"], row["fovea_y"] = fovea or (None, None)
    row["disc_diameter"] = _known(diameter)

    found = {}
    for name, levels in reading.maps.items():
        level = _level(levels, method.model.threshold_of(name), name)
        found[name] = (
            find_lesions(levels, level, transform, fovea) if level else np.zeros(0, LESION)
        )
        row |= {LEVEL_COLUMNS[name]: level, COUNT_COLUMNS[name]: len(found[name])}
    exudates = found[EXUDATES]
    row["exudate_pixels"] = int(exudates["area_pixels"].sum())
    row["exudate_area_da"] = _known(row["exudate_pixels"] / _disc_area(diameter))
    if len(exudates):
        row["nearest_exudate_dd"] = _known(exudates["fovea_distance"].min() / diameter)
    return Findings(row, reading.maps, _lesion_table(found, diameter))


def _level(levels: Array, threshold: float, lesion_type: str) -> int | None:
    """Exudates keep their strongest candidate, since a decision may yet call for one."""
    peak = int(levels.max())
    if not peak or (lesion_type != EXUDATES and peak < round(threshold * LEVELS)):
        return None
    return mask_level(levels, threshold)


def _lesion_table(found: dict[str, Array], diameter: float) -> dict[str, Array]:
    lesions = np.concatenate(list(found.values()))
    table = {"lesion": np.concatenate([np.arange(1, len(each) + 1) for each in found.values()])}
    table |= {name: lesions[name] for name in LESION.names or ()}
    table["area_da"] = table["area_pixels"] / _disc_area(diameter)
    table["fovea_distance_dd"] = table.pop("fovea_distance") / diameter
    table["lesion_type"] = np.repeat(list(found), [len(each) for each in found.values()])
    return table


def _disc_area(diameter: float) -> float:
    return math.pi * diameter**2 / 4


def _peaks_on_disc(levels: Array, landmarks: Landmarks) -> bool:
    """A blurred disc can pass for a plaque."""
    if landmarks.disc is None or landmarks.disc_diameter is None:
        return False
    peak = divmod(int(levels.argmax()), len(levels))[::-1]
    return math.dist(peak, landmarks.disc) < 0.75 * landmarks.disc_diameter


def _known(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
