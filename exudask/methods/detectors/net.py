"""The default detector: a compact U-Net on the detail of a 1280-pixel frame."""

from dataclasses import dataclass
from functools import partial

import dask.array as da
import numpy as np

from exudask.arrays import Array
from exudask.features.stack import per_image
from exudask.lesion_types import EXUDATES
from exudask.methods.abilities import TrainableMethod
from exudask.methods.base import Prediction, Reading
from exudask.methods.network.evidence import cell_peaks, signs, weighed
from exudask.methods.network.inference import lesion_logits
from exudask.methods.training import Cohort
from exudask.models.model import Model
from exudask.retina.lesions import LEVELS


@dataclass(frozen=True)
class Settings:
    steps: int = 2000
    learning_rate: float = 3e-4
    tiles: int = 400


class Net(TrainableMethod[Settings]):
    name = "net"
    side = 1280
    settings_type = Settings
    training_settings = ("steps", "learning_rate", "tiles")
    fine_tunes = True

    def predict(self, frames: da.Array) -> Prediction:
        stack = per_image(
            partial(_probabilities, self.model),
            frames,
            dtype=np.float32,
            shape=(len(self.lesion_types), *frames.shape[1:3]),
            name=f"net-{self.model.findings_digest}-{frames.name}",
        )
        maps = {name: stack[:, index] for index, name in enumerate(self.lesion_types)}
        return Prediction(maps.pop(EXUDATES), others=maps)

    def run(self, frame: Array) -> Reading:
        """What `predict` gives, without whole maps of floats."""
        logits = lesion_logits(self.model, frame)
        levels = np.rint(logits.chances * LEVELS).astype(np.uint16)
        maps = dict(zip(self.lesion_types, logits.spread(levels), strict=True))
        if "evidence" not in self.model.parameters:  # It sees no red lesions.
            return Reading(maps, self.evidence(levels[logits.types == 0] * np.float32(1 / LEVELS)))
        found, weights = signs(cell_peaks(logits, frame)), self.model.parameters["evidence"]
        return Reading(maps, weighed(found, weights[EXUDATES]), weighed(found, weights["referral"]))

    def fit(self, cohort: Cohort) -> Model:
        from exudask.methods.network.fine_tuning import fine_tune

        return fine_tune(self.model, cohort, **self.chosen_settings)


def _probabilities(model: Model, frame: Array) -> Array:
    logits = lesion_logits(model, frame)
    return logits.spread(logits.chances)


METHOD = Net
