"""The pixel classifier that `fsvm`, `svm`, `logistic` and `nearest` share.

A logistic regression scores every pixel. Those that it cannot dismiss go on to the method's own
learner, whose margin is turned into log-odds by Platt's scaling.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import dask.array as da
import numpy as np

from exudask.arrays import Array
from exudask.features.stack import computed, per_image, stack_of
from exudask.methods.abilities import TrainableMethod
from exudask.methods.base import Prediction
from exudask.methods.pixels.two_stages import Arrays, Learner, first_odds, scaled, sigmoid
from exudask.methods.training import Cohort
from exudask.models.model import Model

# Bounds the copy of the features that a learner is given.
_PIXELS_AT_ONCE = 1 << 15
#: Pixels of these probabilities are clutter: sheen, texture and noise that half look like exudate.
_CLUTTER = (0.005, 0.1)
_USUAL_CLUTTER = 10_000


@dataclass(frozen=True)
class PixelStages:
    """Every step's result for one frame: (feature, y, x) `planes`, and (y, x) maps."""

    planes: Array
    #: The field of view without the disc.
    searched: Array
    first_probability: Array
    #: The pixels that went on to the learner.
    passed: Array
    probability: Array


class PixelClassifier[SettingsT](TrainableMethod[SettingsT]):
    floor: ClassVar[float] = 1e-4

    @abstractmethod
    def planes(self, frames: da.Array) -> tuple[da.Array, da.Array]:
        """Lazy (image, feature, y, x) float32 features, and the (image, y, x) pixels to judge."""

    @property
    def learner(self) -> Learner | None:
        return None

    @property
    def standardise(self) -> bool:
        """Whether features are scaled over the training set, or come scaled already."""
        return True

    def predict(self, frames: da.Array) -> Prediction:
        self.check_settings()
        # One photograph's planes take up to 250 MB, so a task never holds more.
        planes, searched = self.planes(frames.rechunk({0: 1}))
        classify = partial(_probability, self.model.arrays, self.learner)
        maps = per_image(classify, planes, searched, dtype=np.float32, shape=frames.shape[1:3])
        return Prediction(maps.rechunk({0: frames.chunks[0]}))

    def evidence(self, probability: Array) -> float:
        """A peak counts for less in a cluttered map, where chance alone makes high ones."""
        clutter = np.count_nonzero((probability > _CLUTTER[0]) & (probability < _CLUTTER[1]))
        excess = math.log((clutter + 100) / _USUAL_CLUTTER)
        weight: float = self.model.parameters.get("clutter_weight", 0)
        return super().evidence(probability) - weight * excess

    def fit(self, cohort: Cohort) -> Model:
        from exudask.methods.pixels.fitting import fit_pixel_classifier

        # Workers need the method's settings, and not its old model.
        return fit_pixel_classifier(type(self)(Model(self.name), self.chosen_settings), cohort)

    def frame_planes(self, frame: Array) -> tuple[Array, Array]:
        """`planes` of one frame, computed in this thread."""
        planes, searched = computed(*self.planes(stack_of(frame)))
        return planes, searched

    def stages(self, frame: Array) -> PixelStages:
        self.check_settings()
        arrays, (planes, searched) = self.model.arrays, self.frame_planes(frame)
        odds = first_odds(arrays, planes)
        final = _probability(arrays, self.learner, planes, searched)
        passed = searched & (odds > arrays["gate"])
        return PixelStages(planes, searched, sigmoid(odds) * searched, passed, final)

    def is_fixed_by_training(self, setting: str) -> bool:
        return True


def _probability(arrays: Arrays, learner: Learner | None, planes: Array, searched: Array) -> Array:
    odds = first_odds(arrays, planes)
    if learner is not None:
        passed = np.flatnonzero(searched & (odds > arrays["gate"]))
        slope, intercept = arrays["platt"]
        for start in range(0, len(passed), _PIXELS_AT_ONCE):
            pixels = passed[start : start + _PIXELS_AT_ONCE]
            samples = scaled(arrays, planes.reshape(len(planes), -1).take(pixels, axis=1).T)
            odds.ravel()[pixels] = slope * learner.margins(arrays, samples) + intercept
    return np.asarray(sigmoid(odds) * searched)
