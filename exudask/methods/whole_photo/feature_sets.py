"""The named features of a lazy stack, and the sets of them that a model may choose from."""

import dask.array as da
import numpy as np

from exudask.arrays import Array
from exudask.features.stack import per_image
from exudask.methods.whole_photo import published, spots
from exudask.methods.whole_photo.stages import Stages

FEATURE_SETS = {
    "published": published.NAMES,
    "spots": spots.NAMES,
    "all": (*published.NAMES, *spots.NAMES),
}


def photo_features(found: Stages[da.Array], feature_set: str = "all") -> da.Array:
    """The lazy (image, feature) float64 values of one of `FEATURE_SETS`."""
    families = []
    if feature_set != "spots":
        inputs = found.enhanced, found.field, found.candidates, found.vessels
        shape = (len(published.NAMES),)
        families.append(per_image(published.published_features, *inputs, dtype=float, shape=shape))
    if feature_set != "published":
        inputs = found.green, found.field, found.searched, found.vessels
        shape = (len(spots.NAMES),)
        families.append(per_image(spots.spot_features, *inputs, dtype=float, shape=shape))
    return da.concatenate(families, axis=1).rechunk({1: -1})


def in_set(features: Array, feature_set: str) -> Array:
    """The columns of all (photograph, feature) values that belong to one set."""
    return features[:, np.isin(FEATURE_SETS["all"], FEATURE_SETS[feature_set])]
