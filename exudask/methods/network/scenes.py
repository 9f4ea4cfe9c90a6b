"""Scenes: labelled frames, or tiles of them, from which training cuts its patches."""

from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.methods.network.detail import detail
from exudask.retina.frame import in_field

_UNIT, _ZERO = 1024, 32768  # Detail is kept as uint16, which OpenCV warps quickly.
_CELL = 16


class Patch(NamedTuple):
    """`values` is (y, x, 3) detail; `truth` and `inside` are (y, x) shares. All are float32."""

    values: Array
    truth: Array
    inside: Array


@dataclass
class Scene:
    """`levels` is (y, x, 3) detail in fixed point, `truth` and `inside` are (y, x) uint8 shares.

    `lesions`, `mistakes` and `highlights` (the brightest of the rest, usually the disc) list the
    places (x, y) that are most worth showing the network.
    A `guessed` scene has no outlines: its truth is what the network itself last saw in it.
    """

    levels: Array
    truth: Array
    inside: Array
    guessed: bool = False
    lesions: Array = field(init=False)
    highlights: Array = field(init=False)
    mistakes: Array = field(init=False, default_factory=lambda: np.empty((0, 2)))

    def __post_init__(self) -> None:
        self.lesions = _places(self.truth > 127)
        glow = cv2.blur(_from_levels(self.levels[..., 1]) * (self.truth == 0), (41, 41))
        self.highlights = _places(glow >= glow.max() - 0.3 * abs(glow.max()))

    @classmethod
    def of(cls, frame: Array, truth: Array | None) -> Scene:
        """A whole frame, with the share of each pixel that is exudate, where known."""
        levels = (cv2.merge(list(detail(frame))) * _UNIT + _ZERO).clip(0, 65535).round()
        inside = in_field(frame) * np.uint8(255)
        shares = np.zeros_like(inside) if truth is None else np.rint(truth * inside)
        return cls(levels.astype(np.uint16), shares.astype(np.uint8), inside, truth is None)

    @property
    def values(self) -> Array:
        return _from_levels(self.levels)

    def review(self, probability: Array) -> None:
        """Note where the network's `probability` is wrong, or adopt it in a guessed scene."""
        probability = probability * (self.inside > 0)
        if self.guessed:
            self.truth = cv2.convertScaleAbs(np.clip(1.5 * probability - 0.2, 0, 1), alpha=255)
            self.lesions = _places(self.truth > 127)
            return
        far = cv2.dilate(self.truth, np.ones((9, 9), np.uint8)) == 0
        alarms = probability * far
        self.mistakes = _places(alarms > max(0.02, 0.4 * alarms.max()))

    def tile(self, centre: Array, side: int) -> Scene:
        """A copy of the square that lies nearest to `centre` (x, y)."""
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
