"""Pixel classifiers on the colour and texture features."""

from dataclasses import dataclass
from typing import ClassVar

from exudask.arrays import Array
from exudask.methods.pixels.classifier import PixelClassifier
from exudask.methods.pixels.learners import KernelSettings, SupportVectorLearner
from exudask.methods.pixels.texture_features import SIDE, TextureSettings, texture_features
from exudask.methods.pixels.tiles import Features


class TextureClassifier[SettingsT: TextureSettings](PixelClassifier[SettingsT]):
    side = SIDE

    def features(self, frame: Array) -> Features:
        return texture_features(frame, self.settings)

    @property
    def standardise(self) -> bool:
        return self.settings.scaling == "training"


@dataclass(frozen=True)
class SupportVectorSettings(KernelSettings, TextureSettings):
    pass


class SupportVectorClassifier(TextureClassifier[SupportVectorSettings]):
    settings_type = SupportVectorSettings
    fuzzy: ClassVar[bool]

    @property
    def learner(self) -> SupportVectorLearner:
        return SupportVectorLearner(self.settings, self.fuzzy)
