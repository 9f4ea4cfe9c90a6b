"""Whole photographs classified by their candidates and texture, with multimodel inference.

After Lee, Zee and Li, J. Biomedical Science and Engineering 6:298–307, 2013.
"""

import dask.array as da
import numpy as np

from exudask.arrays import Array
from exudask.features.stack import computed, computed_parts, stack_of
from exudask.methods.abilities import DescribingMethod, TrainableMethod
from exudask.methods.base import Prediction
from exudask.methods.training import Cohort
from exudask.methods.whole_photo.classifier import Classifier
from exudask.methods.whole_photo.feature_sets import FEATURE_SETS, photo_features
from exudask.methods.whole_photo.settings import Settings
from exudask.methods.whole_photo.stages import SIDE, Stages, stages
from exudask.models.model import Model


class MultimodelMethod(TrainableMethod[Settings], DescribingMethod[Settings]):
    name = "multimodel"
    side = SIDE
    revision = 2
    settings_type = Settings
    needs_outlines = False
    keeps_graph = True
    feature_names = FEATURE_SETS["all"]

    def predict(self, frames: da.Array) -> Prediction:
        self.check_settings()
        found = stages(frames)
        evidence = photo_features(found, self.settings.features).map_blocks(
            Classifier(**self.model.arrays).log_odds, drop_axis=1, meta=np.empty(0)
        )
        if self.settings.outline == "otsu":
            return Prediction(found.candidates.astype(np.float32) / 3, evidence)
        return Prediction(found.probability, evidence)

    def describe(self, frame: Array) -> Array:
        return computed(photo_features(stages(stack_of(frame))))[0]

    def is_fixed_by_training(self, setting: str) -> bool:
        return setting != "outline"

    def fit(self, cohort: Cohort) -> Model:
        from exudask.methods.whole_photo.fitting import fit_model

        return fit_model(self.name, cohort, self.settings)

    def stages(self, frame: Array) -> Stages[Array]:
        """Every step's picture for one frame."""
        return Stages(**computed_parts(vars(stages(stack_of(frame)))))


METHOD = MultimodelMethod
