"""What running and fitting a pixel classifier share: its first stage, and its parts' shapes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.errors import UsageError

type Arrays = Mapping[str, Array]
_LEAST_SAMPLES = 100


@dataclass(frozen=True)
class LearnerSettings:
    #: The most pixels that the learner is fitted on.
    samples: int = 10_000
    #: Without it, the learner sees every pixel and nothing is smoothed, as in the papers.
    first_stage: bool = True

    def __post_init__(self) -> None:
        if self.samples < _LEAST_SAMPLES:
            raise UsageError(f"The setting samples must be at least {_LEAST_SAMPLES}.")


class Learner(Protocol):
    """The second stage. Samples are (pixel, feature), already scaled."""

    @property
    def settings(self) -> LearnerSettings: ...

    def candidates(self) -> list[dict[str, float]]:
        """The parameters to choose between."""

    def fit(self, samples: Array, exudate: Array, parameters: Mapping[str, float]) -> Arrays:
        """The arrays that `margins` needs."""

    def margins(self, arrays: Arrays, samples: Array) -> Array:
        """A number for each pixel, higher for exudate."""


class Trainable(Protocol):
    """What fitting needs of a `PixelClassifier`."""

    name: ClassVar[str]

    @property
    def learner(self) -> Learner | None: ...

    @property
    def standardise(self) -> bool: ...

    @property
    def chosen_settings(self) -> dict[str, Any]: ...

    def frame_planes(self, frame: Array) -> tuple[Array, Array]: ...


def first_odds(arrays: Arrays, planes: Array) -> Array:
    """The first stage's log-odds of (feature, ...) unscaled features."""
    return np.asarray(np.tensordot(arrays["weights"], planes, 1) + arrays["bias"])


def scaled(arrays: Arrays, samples: Array) -> Array:
    return np.asarray((samples - arrays["centre"]) / arrays["spread"])


def sigmoid(odds: Array) -> Array:
    values = np.clip(odds, -30, 30)
    cv2.exp(values, values)
    return np.asarray(np.divide(values, values + 1, out=values))
