"""The named features of a lazy stack, and the sets of them that a model may choose from."""

from collections.abc import Callable
from functools import partial

import dask.array as da
import numpy as np

from exudask.arrays import Array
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
        families.append(_measure(published.published_features, len(published.NAMES), *inputs))
    if feature_set != "published":
        inputs = found.green, found.field, found.searched, found.vessels
        families.append(_measure(spots.spot_features, len(spots.NAMES), *inputs))
    return da.concatenate(families, axis=1).rechunk({1: -1})


def in_set(features: Array, feature_set: str) -> Array:
    """The columns of all (photograph, feature) values that belong to one set."""
    return features[:, np.isin(FEATURE_SETS["all"], FEATURE_SETS[feature_set])]


def _measure(function: Callable[..., Array], count: int, *stacks: da.Array) -> da.Array:
    return da.map_blocks(
        partial(_rows, function),
        *stacks,
        drop_axis=2,
        chunks=(stacks[0].chunks[0], (count,)),
        meta=np.empty((0, 0)),
    )


def _rows(function: Callable[..., Array], *blocks: Array) -> Array:
    return np.array([function(*pictures) for pictures in zip(*blocks, strict=True)])
