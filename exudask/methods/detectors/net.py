"""The default detector: a compact U-Net on the detail of a 1280-pixel frame."""

from dataclasses import dataclass
from functools import partial

import dask.array as da
import numpy as np

from exudask.features.stack import per_image
from exudask.methods.abilities import TrainableMethod
from exudask.methods.base import Prediction
from exudask.methods.network.inference import exudate_probability
from exudask.methods.training import Cohort
from exudask.models.model import Model


@dataclass(frozen=True)
class Settings:
    """These steer fine-tuning only."""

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
        network = partial(exudate_probability, self.model)
        name = f"net-{self.model.digest}-{frames.name}"
        return Prediction(per_image(network, frames, dtype=np.float32, name=name))

    def fit(self, cohort: Cohort) -> Model:
        from exudask.methods.network.fine_tuning import fine_tune

        return fine_tune(self.model, cohort, **self.chosen_settings)


METHOD = Net
