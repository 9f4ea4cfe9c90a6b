"""Fuzzy C-means and morphological reconstruction.

After Sopharak, Uyyanonvara and Barman, Sensors 9(3):2148–2161, 2009.
"""

from functools import partial

import dask.array as da
import numpy as np

from exudask.arrays import Array
from exudask.features.stack import computed_parts, per_image, stack_of
from exudask.methods.abilities import TrainableMethod
from exudask.methods.base import Prediction
from exudask.methods.pixels.clustering import ClusterSettings, Segmentation, segment
from exudask.methods.pixels.edge_features import SIDE, EdgeFeatures, edge_features
from exudask.methods.pixels.evidence import spot_evidence
from exudask.methods.training import Cohort
from exudask.models.model import Model

# The map's peaks follow a camera's sharpness, so the spots count for far more.
_MAP_WEIGHT = 0.1


class ClusteringMethod(TrainableMethod[ClusterSettings]):
    name = "fcm"
    side = SIDE
    revision = 2
    settings_type = ClusterSettings
    needs_outlines = False
    keeps_graph = True
    peak_pixels = 10  # A sharp speck tells more than a broad sheen.

    def predict(self, frames: da.Array) -> Prediction:
        found = edge_features(frames, self.settings)
        inputs = found.planes, found.searched, found.rgb, found.intensity
        shape = (2, *frames.shape[1:3])
        maps = per_image(partial(_maps, self.settings), *inputs, dtype=np.float32, shape=shape)
        coarse, fine = maps[:, 0], maps[:, 1]
        # Every eye has candidate clusters, so only the fine result can judge a photograph.
        evidence = per_image(self._judge, frames, found.searched, fine, dtype=float, shape=())
        return Prediction(fine if self.settings.stage == "fine" else coarse, evidence)

    def _judge(self, frame: Array, searched: Array, fine: Array) -> float:
        weight: float | None = self.model.parameters.get("map_weight")
        if weight is None:  # A model of format 1 was calibrated on its map alone.
            return self.evidence(fine)
        return spot_evidence(frame, searched) + weight * self.evidence(fine)

    def fit(self, cohort: Cohort) -> Model:
        """There are no weights to learn: only the mask's threshold and the score."""
        parameters = {"map_weight": _MAP_WEIGHT}
        model = Model(self.name, parameters=parameters, settings=self.chosen_settings)
        return cohort.calibrate(model, [(model, cohort.examples)])

    def stages(self, frame: Array) -> tuple[EdgeFeatures, Segmentation]:
        """Every step's result for one frame, as NumPy arrays without the `image` axis."""
        lazy = edge_features(stack_of(frame), self.settings)
        arrays = computed_parts(vars(lazy) | {"planes": lazy.planes})
        planes, found = arrays.pop("planes"), EdgeFeatures(**arrays)
        return found, segment(planes, found.searched, found.rgb, found.intensity, self.settings)


def _maps(settings: ClusterSettings, *inputs: Array) -> Array:
    planes, searched, rgb, intensity = inputs
    result = segment(planes, searched, rgb, intensity, settings)
    return np.stack([result.candidates, result.probability])


METHOD = ClusteringMethod
