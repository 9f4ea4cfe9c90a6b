"""Reading what a store holds of one photograph, as arrays. Tasks call these on the workers."""

import numpy as np

from exudask.arrays import Array
from exudask.errors import UsageError
from exudask.inputs.masks import decode_mask
from exudask.inputs.photos import decode
from exudask.lesion_types import EXUDATES, LEVEL_COLUMNS
from exudask.retina.frame import Transform, frame_file, in_field
from exudask.retina.lesions import original_mask
from exudask.store import sections
from exudask.store.batch import Row
from exudask.store.maps import unpack_field
from exudask.store.snapshot import Snapshot
from exudask.study.catalogue import Item


def photo_of(store: Snapshot, item: Item, *, min_side: int | None = None) -> Array:
    """The (height, width, 3) uint8 original, or a smaller one where `min_side` allows."""
    # Unchecked, since a store of format 1 may hold a result for a damaged file.
    data = store.blob(item.photo)
    return decode(data, index=item.photo["page"], min_side=min_side, check=False).rgb


def frame_of(
    store: Snapshot, item: Item, side: int, *, check: bool = False
) -> tuple[Array, Transform]:
    """Unchecked like `photo_of`. With `check`, such a damaged file raises `BadPhoto`."""
    return frame_file(store.blob(item.photo), side, index=item.photo["page"], check=check)


def field_of(store: Snapshot, item: Item, side: int) -> Array:
    """Which pixels of an `ok` photograph's frame show retina."""
    assert item.result
    stored = unpack_field(store.blob(item.result)) if item.result["length"] else None
    return in_field(frame_of(store, item, side)[0]) if stored is None else stored


def truth_row(item: Item, lesion_type: str = EXUDATES) -> Row | None:
    """The row of a mask that the photograph was given, if there is one."""
    row = item.truth if lesion_type == EXUDATES else item.masks.get(lesion_type)
    return row if row and row["length"] else None


def is_outlined(item: Item, lesion_type: str = EXUDATES) -> bool:
    """Whether every pixel's truth is known. A mask that a label has overruled does not count."""
    truth = item.truth or {}
    if lesion_type != EXUDATES:
        return bool(truth_row(item, lesion_type)) or truth.get("retinopathy") == 0
    return not truth.get("overruled") and bool(truth_row(item) or truth.get("label") == "no")


def truth_of(store: Snapshot, item: Item, lesion_type: str = EXUDATES) -> Array:
    """The (height, width) bool truth of a photograph that is outlined, or has a mask."""
    if row := truth_row(item, lesion_type):
        return decode_mask(store.blob(row))
    if not is_outlined(item, lesion_type):
        raise UsageError(
            f"{item.source} has no mask, and is not labelled as having no {lesion_type}."
        )
    return np.zeros((item.photo["height"], item.photo["width"]), bool)


def levels_of(store: Snapshot, item: Item, lesion_type: str = EXUDATES) -> tuple[Array, Transform]:
    """An `ok` photograph's uint16 map at frame size, and where it lies in the original."""
    assert item.result
    levels = store.probability(item.result, lesion_type)
    place = [item.result[column] for column in sections.PLACEMENT]
    return levels, Transform(len(levels), item.photo["width"], item.photo["height"], *place)


def mask_level_of(item: Item, lesion_type: str = EXUDATES) -> int | None:
    """The level at which a photograph's mask starts, or None if that is empty."""
    return item.result[LEVEL_COLUMNS[lesion_type]] if item.result else None


def mask_of(store: Snapshot, item: Item, lesion_type: str = EXUDATES) -> Array:
    """An `ok` photograph's (height, width) bool mask."""
    if not (level := mask_level_of(item, lesion_type)):
        return np.zeros((item.photo["height"], item.photo["width"]), bool)
    levels, transform = levels_of(store, item, lesion_type)
    return original_mask(levels, level, transform)
