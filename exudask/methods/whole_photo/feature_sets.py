"""The named features of a lazy stack, and the sets of them that a model may choose from."""

import dask.array as da
import numpy as np

from exudask.arrays import Array
from exudask.features.stack import per_image
from exudask.methods.whole_photo import published, spot_features
from exudask.methods.whole_photo.stages import Stages

FEATURE_SETS = {
    "published": published.NAMES,
    "spots": spot_features.SPOTS,
    "company": spot_features.COMPANY,
    "all": (*published.NAMES, *spot_features.NAMES),
}


def photo_features(found: Stages[da.Array], feature_set: str = "all") -> da.Array:
    """The lazy (image, feature) float64 values of one of `FEATURE_SETS`."""
    common = found.field, found.searched, found.vessels
    families = (
        (
            published.NAMES,
            published.published_features,
            (found.enhanced, found.field, found.candidates, found.vessels),
        ),
        (spot_features.NAMES, spot_features.spot_features, (found.green, *common)),
    )
    parts = [
        per_image(measure, *inputs, dtype=float, shape=(len(names),))[:, wanted]
        for names, measure, inputs in families
        if (wanted := np.isin(names, FEATURE_SETS[feature_set])).any()
    ]
    return da.concatenate(parts, axis=1).rechunk({1: -1})


def in_set(features: Array, feature_set: str) -> Array:
    """The columns of all (photograph, feature) values that belong to one set."""
    return features[:, np.isin(FEATURE_SETS["all"], FEATURE_SETS[feature_set])]
