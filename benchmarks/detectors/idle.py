"""A method that does no work, so that all else shows."""

import dask.array as da
import numpy as np

from exudask.methods.base import Method, NoSettings, Prediction


class Idle(Method[NoSettings]):
    name = "idle"
    side = 256

    def predict(self, frames: da.Array) -> Prediction:
        return Prediction(da.zeros(frames.shape[:3], dtype=np.float32))


METHOD = Idle
