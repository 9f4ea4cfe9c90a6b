"""The baseline of `fcm`: the nearest training pixel, by the same four features."""

from dataclasses import dataclass

from exudask.arrays import Array
from exudask.features.stack import computed, stack_of
from exudask.methods.pixels.classifier import PixelClassifier
from exudask.methods.pixels.edge_features import SIDE, EdgeSettings, edge_features
from exudask.methods.pixels.learners import Neighbour, NeighbourSettings
from exudask.methods.pixels.tiles import Features, whole


@dataclass(frozen=True)
class NearestSettings(NeighbourSettings, EdgeSettings):
    pass


class NearestMethod(PixelClassifier[NearestSettings]):
    name = "nearest"
    side = SIDE
    peak_pixels = 72
    settings_type = NearestSettings

    def features(self, frame: Array) -> Features:
        found = edge_features(stack_of(frame), self.settings)
        planes, searched = computed(found.planes, found.searched)
        return Features(searched, iter([(whole(searched), planes)]))

    @property
    def clears(self) -> bool:
        """On other cameras its map alone is no better than chance."""
        return self.weighs_spots

    @property
    def learner(self) -> Neighbour:
        return Neighbour(self.settings)


METHOD = NearestMethod
