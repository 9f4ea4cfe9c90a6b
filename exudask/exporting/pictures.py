"""The kinds of export that give each photograph files of its own: `<source><extension>`."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from exudask.atomic_files import Content
from exudask.exporting.ome import ome_zarr_files
from exudask.exporting.photograph import Photograph
from exudask.lesion_types import EXUDATES
from exudask.rendering.overlay import COLOURS, OVERLAY_SIDE, TRUTH, draw_overlay
from exudask.rendering.pictures import encode, shrink
from exudask.study.items import is_outlined, mask_level_of, photo_of, truth_of

#: A photograph's files by extension, or the reason why it has none.
type Rendered = Mapping[str, Content] | str


class Kind(NamedTuple):
    """A judged photograph gets `extensions`, and any other only those in `for_unjudged`."""

    title: str
    extensions: tuple[str, ...]
    render: Callable[[Photograph], Rendered]
    of_one_type: bool = False
    for_unjudged: tuple[str, ...] = ()


def _mask(photograph: Photograph) -> Rendered:
    item, lesion_type = photograph.item, photograph.lesion_type
    if not mask_level_of(item, lesion_type):
        return {".png": _empty_mask(item.photo["height"], item.photo["width"])}
    return {".png": encode(photograph.mask(lesion_type).view(np.uint8) * np.uint8(255), ".png")}


@lru_cache(maxsize=16)
def _empty_mask(height: int, width: int) -> bytes:
    return encode(np.zeros((height, width), np.uint8), ".png")


def _probability(photograph: Photograph) -> Rendered:
    levels, transform = photograph.levels(photograph.lesion_type)
    return {".png": encode(transform.to_original(levels), ".png")}


def _overlay(photograph: Photograph) -> Rendered:
    item = photograph.item
    assert item.result
    rgb = shrink(photo_of(photograph.store, item, min_side=OVERLAY_SIDE // 2), OVERLAY_SIDE)
    drawn = draw_overlay(rgb, item.photo["width"], photograph.masks(), item.result)
    return {".jpg": encode(drawn, ".jpg")}


def _ome_zarr(photograph: Photograph) -> Rendered:
    store, item = photograph.store, photograph.item
    labels = {name: (mask, COLOURS[name]) for name, mask in photograph.masks().items()}
    for name in list(labels):
        if is_outlined(item, name):
            title = "truth" if name == EXUDATES else f"truth_{name}"
            labels[title] = (truth_of(store, item, name), TRUTH)
    return {".ome.zarr": ome_zarr_files(item.source, photo_of(store, item), labels)}


def _dicom(photograph: Photograph) -> Rendered:
    from exudask.exporting.dicom import dicom_files

    return dicom_files(photograph)


MASKS = Kind("masks", (".png",), _mask, of_one_type=True)
PROBABILITIES = Kind("probabilities", (".png",), _probability, of_one_type=True)
OVERLAYS = Kind("overlays", (".jpg",), _overlay)
OME_ZARR = Kind("OME-Zarr pictures", (".ome.zarr",), _ome_zarr)
DICOM = Kind("DICOM objects", (".seg.dcm", ".sr.dcm"), _dicom, for_unjudged=(".sr.dcm",))
