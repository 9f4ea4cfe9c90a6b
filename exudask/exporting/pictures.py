"""The exports that give each judged photograph a picture: `folder/<source><extension>`."""

import shutil
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from exudask.atomic_files import Content, write_atomically
from exudask.execution.engine import Engine
from exudask.exporting.ome import ome_zarr_files
from exudask.exporting.outputs import file_in
from exudask.lesion_types import COUNT_COLUMNS
from exudask.rendering.overlay import COLOURS, OVERLAY_SIDE, TRUTH, draw_overlay
from exudask.rendering.pictures import encode, shrink
from exudask.store.snapshot import Snapshot
from exudask.study.catalogue import Item
from exudask.study.items import is_outlined, levels_of, mask_of, photo_of, truth_of
from exudask.study.study import Study


def _mask(store: Snapshot, item: Item) -> bytes:
    assert item.result
    if not item.result["mask_level"]:
        return _empty_mask(item.photo["height"], item.photo["width"])
    return encode(mask_of(store, item).view(np.uint8) * np.uint8(255), ".png")


@lru_cache(maxsize=16)
def _empty_mask(height: int, width: int) -> bytes:
    return encode(np.zeros((height, width), np.uint8), ".png")


def _probability(store: Snapshot, item: Item) -> bytes:
    levels, transform = levels_of(store, item)
    return encode(transform.to_original(levels), ".png")


def _overlay(store: Snapshot, item: Item) -> bytes:
    assert item.result
    rgb = shrink(photo_of(store, item, min_side=OVERLAY_SIDE // 2), OVERLAY_SIDE)
    types = [name for name, count in COUNT_COLUMNS.items() if item.result[count] is not None]
    masks = {name: mask_of(store, item, name) for name in types}
    return encode(draw_overlay(rgb, item.photo["width"], masks, item.result), ".jpg")


def _ome_zarr(store: Snapshot, item: Item) -> dict[str, bytes]:
    labels = {"exudates": (mask_of(store, item), COLOURS["exudates"])}
    if is_outlined(item):
        labels["truth"] = (truth_of(store, item), TRUTH)
    return ome_zarr_files(item.source, photo_of(store, item), labels)


class _Kind(NamedTuple):
    extension: str
    render: Callable[[Snapshot, Item], Content]


_KINDS = {
    "masks": _Kind(".png", _mask),
    "probabilities": _Kind(".png", _probability),
    "overlays": _Kind(".jpg", _overlay),
    "OME-Zarr pictures": _Kind(".ome.zarr", _ome_zarr),
}


def write_pictures(study: Study, engine: Engine, folders: dict[str, Path]) -> None:
    """`folders` says where each wanted kind goes."""

    def paths(source: str) -> Iterator[Path]:
        return (file_in(folder, source, _KINDS[kind].extension) for kind, folder in folders.items())

    # An earlier export's empty mask must not stand for a photograph that is now unjudged.
    for source in study.table["source"][study.table["status"].isin(["ungradable", "failed"])]:
        for path in paths(source):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    judged = study.judged
    items = study.catalogue.items(judged)
    tasks = (partial(_render, study.store, item, tuple(folders)) for item in items)
    # The files are written here, since workers need not share this machine's disk.
    rendered = engine.map(tasks, "export pictures", len(judged))
    for source, contents in zip(judged["source"], rendered, strict=True):
        for path, content in zip(paths(source), contents, strict=True):
            write_atomically(path, content)


def _render(store: Snapshot, item: Item, kinds: tuple[str, ...]) -> list[Content]:
    return [_KINDS[kind].render(store, item) for kind in kinds]
