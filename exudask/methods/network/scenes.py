"""Scenes: labelled frames, or tiles of them, from which training cuts its patches.

The last axis of every truth and probability here follows `LESION_TYPES`.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.lesion_types import LESION_TYPES
from exudask.methods.network.detail import detail
from exudask.retina.frame import in_field

_UNIT, _ZERO = 1024, 32768  # Detail is kept as uint16, which OpenCV warps quickly.
_CELL = 16
_NOWHERE = np.empty((0, 2))
# Below this peak, the network has no idea which candidate a grader meant.
_LEAST_PROMOTED = 0.15


class Patch(NamedTuple):
    """(y, x, 3) detail `values`, and shares: (y, x, type) `truth` and (y, x) `inside`. float32."""

    values: Array
    truth: Array
    inside: Array

    @property
    def covered(self) -> Array:
        """The (y, x) share that lesions of any type cover."""
        return np.minimum(cv2.transform(self.truth, np.ones((1, len(LESION_TYPES)))), 1)


@dataclass
class Scene:
    """`levels` is (y, x, 3) detail in fixed point; `truth` and `inside` are uint8 shares.

    The `guessed` types have no outlines: their truth is what the network last saw. A grade may
    say that some of them are `present`. `lesions` (by type), `mistakes` and `highlights` (the
    brightest of the rest, usually the disc) list the places (x, y) most worth showing.
    """

    levels: Array
    truth: Array
    inside: Array
    guessed: Collection[str] = ()
    present: Collection[str] = ()
    reviewed: bool = False
    lesions: list[Array] = field(init=False)
    highlights: Array = field(init=False)
    mistakes: Array = field(init=False, default_factory=_NOWHERE.copy)

    def __post_init__(self) -> None:
        planes = cv2.split(self.truth)
        self.lesions = [_places(plane > 127) for plane in planes]
        glow = cv2.blur(_from_levels(self.levels[..., 1]) * (planes[0] == 0), (41, 41))
        self.highlights = _places(glow >= glow.max() - 0.3 * abs(glow.max()))

    @classmethod
    def of(cls, frame: Array, shares: Mapping[str, Array], present: Collection[str] = ()) -> Self:
        """A whole frame, with the share of each pixel that is lesion, for the types known."""
        levels = (cv2.merge(list(detail(frame))) * _UNIT + _ZERO).clip(0, 65535).round()
        inside = in_field(frame) * np.uint8(255)
        truth = cv2.merge(
            [np.rint(shares.get(name, 0) * inside).astype(np.uint8) for name in LESION_TYPES]
        )
        guessed = [name for name in LESION_TYPES if name not in shares]
        return cls(levels.astype(np.uint16), truth, inside, guessed, present)

    @property
    def values(self) -> Array:
        return _from_levels(self.levels)

    @property
    def is_usable(self) -> bool:
        return self.reviewed or not self.guessed

    def review(self, probability: Array) -> None:
        """Adopt the network's (type, y, x) `probability` where guessed, and note its mistakes."""
        planes, mistakes = list(cv2.split(self.truth)), [_NOWHERE]
        for index, (name, chances) in enumerate(zip(LESION_TYPES, probability, strict=False)):
            chances = chances * (self.inside > 0)
            if name in self.guessed:
                if name in self.present and _LEAST_PROMOTED < (peak := chances.max()) < 0.8:
                    chances *= 0.8 / peak
                planes[index] = cv2.convertScaleAbs(np.clip(1.5 * chances - 0.2, 0, 1), alpha=255)
                self.lesions[index] = _places(planes[index] > 127)
            else:
                alarms = chances * (cv2.dilate(planes[index], np.ones((9, 9), np.uint8)) == 0)
                mistakes.append(_places(alarms > max(0.05, 0.4 * alarms.max())))
        self.truth, self.mistakes = cv2.merge(planes), np.concatenate(mistakes)
        self.reviewed = True

    def tile(self, centre: Array, side: int) -> Scene:
        """A copy of the square that lies nearest to `centre` (x, y). Its guesses become truth."""
        x, y = np.clip(centre - side // 2, 0, len(self.truth) - side).astype(int)
        window = np.s_[y : y + side, x : x + side]
        return Scene(
            self.levels[window].copy(), self.truth[window].copy(), self.inside[window].copy()
        )

    def cut(self, centre: Array, side: int, linear: Array) -> Patch:
        """The patch round `centre` (x, y), turned and scaled by the 2 × 2 matrix `linear`."""
        matrix = np.column_stack([linear, side // 2 - linear @ centre.round()])
        levels = cv2.warpAffine(self.levels, matrix, (side, side), borderValue=(_ZERO,) * 3)
        truth, inside = (
            cv2.warpAffine(each, matrix, (side, side)) * np.float32(1 / 255)
            for each in (self.truth, self.inside)
        )
        return Patch(_from_levels(levels), truth, inside)


def _from_levels(levels: Array) -> Array:
    return (levels - np.float32(_ZERO)) * np.float32(1 / _UNIT)


def _places(mask: Array) -> Array:
    """The centres of the cells that `mask` touches, so that small lesions count beside large."""
    touched = cv2.dilate(mask.view(np.uint8), np.ones((_CELL, _CELL), np.uint8))
    middle = _CELL // 2
    return np.argwhere(touched[middle::_CELL, middle::_CELL])[:, ::-1] * _CELL + middle
