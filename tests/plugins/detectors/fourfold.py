"""`probe`, with further lesion types: its exudates' map, moved right by another step for each."""

import numpy as np
from exudask.methods.detectors.probe import Probe

from exudask.methods.base import Prediction


class Fourfold(Probe):
    name = "fourfold"

    def predict(self, frames):
        exudates = super().predict(frames).probability
        others = {
            name: exudates.map_blocks(np.roll, 10 * steps, 2, meta=np.empty((0, 0, 0), "f4"))
            for steps, name in enumerate(self.lesion_types[1:], 1)
        }
        return Prediction(exudates, others=others)


METHOD = Fourfold
