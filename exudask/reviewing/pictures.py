"""Drawing a stored photograph's files: for a report all at once, and for the server on demand."""

from collections.abc import Iterator, Sequence

from exudask.arrays import Array
from exudask.rendering import eye_files
from exudask.store.snapshot import Snapshot
from exudask.study.catalogue import Item
from exudask.study.items import mask_level_of, mask_of, photo_of, truth_of, truth_row

FULL, SMALL, DRAWING = ENDINGS = (".jpg", ".small.jpg", ".js")


def files_of(
    store: Snapshot,
    item: Item,
    lesion_types: Sequence[str],
    endings: Sequence[str] = ENDINGS,
    *,
    bare: bool = False,
) -> dict[str, bytes]:
    """Contents by file name. A `bare` drawing has neither outlines nor landmarks."""
    rgb = photo_of(store, item, min_side=None if FULL in endings else eye_files.THUMBNAIL_SIDE)
    masks, result = ((), {}) if bare else (_masks(store, item, lesion_types), item.result or {})
    draw = {
        FULL: lambda: eye_files.full_picture(rgb),
        SMALL: lambda: eye_files.thumbnail(rgb),
        DRAWING: lambda: eye_files.drawing(item.photo, rgb, masks, result),
    }
    return {item.photo["photo_id"] + ending: draw[ending]() for ending in endings}


def _masks(store: Snapshot, item: Item, types: Sequence[str]) -> Iterator[tuple[str, Array]]:
    for name in types:
        if mask_level_of(item, name):
            yield name, mask_of(store, item, name)
    if (truth := truth_row(item)) and not truth["overruled"]:
        yield "truth", truth_of(store, item)
