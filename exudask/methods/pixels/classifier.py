"""The pixel classifier that `fsvm`, `svm`, `logistic` and `nearest` share.

A logistic regression scores every pixel. Those that it cannot dismiss go on to the method's own
learner, whose margin is turned into log-odds by Platt's scaling. The map gives the outlines, and
is weighed with the photograph's spots for the score.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import dask.array as da
import numpy as np

from exudask.arrays import Array
from exudask.features.stack import per_image
from exudask.methods.abilities import TrainableMethod
from exudask.methods.base import Prediction
from exudask.methods.pixels.cascade import classify
from exudask.methods.pixels.evidence import clutter, spot_evidence, weighed
from exudask.methods.pixels.rounding import rounded_levels
from exudask.methods.pixels.tiles import Features, joined
from exudask.methods.pixels.two_stages import Learner, first_odds, sigmoid
from exudask.methods.training import Cohort
from exudask.models.model import Model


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
    revision = 2
    floor: ClassVar[float] = 1e-4
    keeps_graph = True

    @abstractmethod
    def features(self, frame: Array) -> Features: ...

    @property
    def learner(self) -> Learner | None:
        return None

    @property
    def standardise(self) -> bool:
        """Whether features are scaled over the training set, or come scaled already."""
        return True

    @property
    def weighs_spots(self) -> bool:
        """A model of format 1 was calibrated on its map alone."""
        return "spots_weight" in self.model.parameters

    def predict(self, frames: da.Array) -> Prediction:
        self.check_settings()
        maps = per_image(self.probability, frames, dtype=np.float32)
        return Prediction(
            maps, per_image(self._whole_evidence, frames, maps, dtype=float, shape=())
        )

    def probability(self, frame: Array) -> Array:
        lattice = self.model.parameters.get("lattice")
        return classify(self.model.arrays, self.learner, self.features(frame), lattice)

    def evidence(self, probability: Array) -> float:
        """The map's own part of the evidence."""
        weight: float = self.model.parameters.get("clutter_weight", 0)
        candidates = probability[probability >= self.floor]
        return super().evidence(candidates) - weight * clutter(candidates)

    def _whole_evidence(self, frame: Array, probability: Array) -> float:
        of_map = self.evidence(probability)
        if not self.weighs_spots:
            return of_map
        return weighed(self.model.parameters, of_map, spot_evidence(frame, probability > 0))

    def quantise(self, probability: Array) -> Array:
        return rounded_levels(probability, self.floor)

    def fit(self, cohort: Cohort) -> Model:
        from exudask.methods.pixels.fitting import fit_pixel_classifier

        # Workers need the method's settings, and not its old model.
        return fit_pixel_classifier(type(self)(Model(self.name), self.chosen_settings), cohort)

    def frame_planes(self, frame: Array) -> tuple[Array, Array]:
        """One frame's (feature, y, x) float32 features, and the (y, x) pixels to judge."""
        features = self.features(frame)
        return joined(features), features.searched

    def stages(self, frame: Array) -> PixelStages:
        self.check_settings()
        arrays, (planes, searched) = self.model.arrays, self.frame_planes(frame)
        odds = first_odds(arrays, planes)
        final = self.probability(frame)
        passed = searched & (odds > arrays["gate"])
        return PixelStages(planes, searched, sigmoid(odds) * searched, passed, final)

    def is_fixed_by_training(self, setting: str) -> bool:
        return True
