"""Reading what a store holds of one photograph, as arrays. Tasks call these on the workers."""

import numpy as np

from exudask.arrays import Array
from exudask.errors import UsageError
from exudask.inputs.masks import decode_mask
from exudask.inputs.photos import decode
from exudask.retina.frame import Transform, frame_file
from exudask.retina.lesions import original_mask
from exudask.store import sections
from exudask.store.snapshot import Snapshot
from exudask.study.catalogue import Item


def photo_of(store: Snapshot, item: Item, *, min_side: int | None = None) -> Array:
    """The (height, width, 3) uint8 original, or a smaller one where `min_side` allows."""
    return decode(store.blob(item.photo), index=item.photo["page"], min_side=min_side).rgb


def frame_of(store: Snapshot, item: Item, side: int) -> tuple[Array, Transform]:
    return frame_file(store.blob(item.photo), side, index=item.photo["page"])


def is_outlined(item: Item) -> bool:
    """Whether every pixel's truth is known."""
    return bool(item.truth and (item.truth["length"] or item.truth["label"] == "no"))


def truth_of(store: Snapshot, item: Item) -> Array:
    """The (height, width) bool truth of an outlined photograph."""
    if not is_outlined(item):
        raise UsageError(f"{item.source} has no mask, and is not labelled as having no exudates.")
    if item.truth and item.truth["length"]:
        return decode_mask(store.blob(item.truth))
    return np.zeros((item.photo["height"], item.photo["width"]), bool)


def levels_of(store: Snapshot, item: Item) -> tuple[Array, Transform]:
    """An `ok` photograph's uint16 map at frame size, and where it lies in the original."""
    assert item.result
    levels = store.probability(item.result)
    place = [item.result[column] for column in sections.PLACEMENT]
    return levels, Transform(len(levels), item.photo["width"], item.photo["height"], *place)


def mask_of(store: Snapshot, item: Item) -> Array:
    """An `ok` photograph's (height, width) bool mask."""
    if not (item.result and item.result["mask_level"]):
        return np.zeros((item.photo["height"], item.photo["width"]), bool)
    levels, transform = levels_of(store, item)
    return original_mask(levels, item.result["mask_level"], transform)
