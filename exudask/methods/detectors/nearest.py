"""The baseline of `fcm`: the nearest training pixel, by the same four features."""

from dataclasses import dataclass

import dask.array as da

from exudask.methods.pixels.classifier import PixelClassifier
from exudask.methods.pixels.edge_features import SIDE, EdgeSettings, edge_features
from exudask.methods.pixels.learners import Neighbour, NeighbourSettings


@dataclass(frozen=True)
class NearestSettings(NeighbourSettings, EdgeSettings):
    pass


class NearestMethod(PixelClassifier[NearestSettings]):
    name = "nearest"
    side = SIDE
    peak_pixels = 72
    settings_type = NearestSettings

    def planes(self, frames: da.Array) -> tuple[da.Array, da.Array]:
        found = edge_features(frames, self.settings)
        return found.planes, found.searched

    @property
    def learner(self) -> Neighbour:
        return Neighbour(self.settings)


METHOD = NearestMethod
