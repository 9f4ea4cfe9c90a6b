"""Fuzzy C-means and morphological reconstruction.

After Sopharak, Uyyanonvara and Barman, Sensors 9(3):2148–2161, 2009.
"""

from functools import partial

import dask.array as da
import numpy as np
from dask.local import get_sync

from exudask.arrays import Array
from exudask.features.stack import per_image
from exudask.methods.base import Method, Prediction
from exudask.methods.pixels.clustering import ClusterSettings, Segmentation, segment
from exudask.methods.pixels.edge_features import SIDE, EdgeFeatures, edge_features
from exudask.methods.training import Cohort
from exudask.models.model import Model

_PEAK = 10


class ClusteringMethod(Method[ClusterSettings]):
    name = "fcm"
    side = SIDE
    settings_type = ClusterSettings
    needs_outlines = False

    def predict(self, frames: da.Array) -> Prediction:
        found = edge_features(frames, self.settings)
        inputs = found.planes, found.searched, found.rgb, found.intensity
        shape = (2, *frames.shape[1:3])
        maps = per_image(partial(_maps, self.settings), *inputs, dtype=np.float32, shape=shape)
        coarse, fine = maps[:, 0], maps[:, 1]
        if self.settings.stage == "fine":
            return Prediction(fine)
        # Every eye has candidate clusters, so only the fine result can judge a photograph.
        return Prediction(coarse, per_image(self.evidence, fine, dtype=float, shape=()))

    def evidence(self, probability: Array) -> float:
        """The log-odds of the few highest values: a sharp speck tells more than a broad sheen."""
        highest = np.sort(np.append(probability[probability > 0], np.zeros(_PEAK)))[-_PEAK:]
        mean = np.clip(highest.mean(), 1e-4, 1 - 1e-4)
        return float(np.log(mean / (1 - mean)))

    def fit(self, cohort: Cohort) -> Model:
        """There are no weights to learn: only the mask's threshold and the score."""
        model = Model(self.name, settings=self.chosen_settings)
        return cohort.calibrate(model, [(model, cohort.examples)])

    def stages(self, frame: Array) -> tuple[EdgeFeatures, Segmentation]:
        """Every step's result for one frame, as NumPy arrays without the `image` axis."""
        lazy = edge_features(da.from_array(frame[None], chunks=-1), self.settings)
        arrays, planes = da.compute(vars(lazy), lazy.planes, scheduler=get_sync)
        found = EdgeFeatures(**{name: stack[0] for name, stack in arrays.items()})
        return found, segment(planes[0], found.searched, found.rgb, found.intensity, self.settings)


def _maps(settings: ClusterSettings, *inputs: Array) -> Array:
    planes, searched, rgb, intensity = inputs
    result = segment(planes, searched, rgb, intensity, settings)
    return np.stack([result.candidates, result.probability])


METHOD = ClusteringMethod
