"""A store's pictures as lazy dask arrays, whose graphs hold ids and no rows."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal

import numpy as np
import pyarrow as pa

from exudask.arrays import Array
from exudask.lesion_types import LESION_TYPES
from exudask.retina.frame import Transform
from exudask.store import sections
from exudask.study.catalogue import Item
from exudask.study.finder import Finder
from exudask.study.items import frame_of, is_outlined, mask_level_of, truth_of
from exudask.study.maps import mask_map, probability_map, unknown_map

if TYPE_CHECKING:
    import dask.array as da

type Kind = Literal["frame", "probability", "mask", "truth"]
KINDS: tuple[Kind, ...] = ("frame", "probability", "mask", "truth")


@dataclass(frozen=True)
class Pictures:
    """Those of some photographs, at one `side`. A file that is still unread has an empty id.

    `groups` has each one's text in the column that the run is calibrated by, if there is one.
    """

    finder: Finder
    side: int
    photo_ids: pa.Array
    groups: pa.Array | None = None

    def __len__(self) -> int:
        return len(self.photo_ids)

    def part(self, start: int, stop: int) -> Pictures:
        rows = np.arange(start, min(stop, len(self)))  # A slice would pickle the whole.
        return replace(
            self, photo_ids=self.photo_ids.take(rows), groups=self.groups and self.groups.take(rows)
        )

    def item(self, position: int, *, with_truth: bool = False) -> Item | None:
        """None unless the photograph's bytes are stored."""
        if not (photo_id := self.photo_ids[position].as_py()):
            return None
        group = self.groups[position].as_py() if self.groups else ""
        item = self.finder.item(photo_id, group, with_truth=with_truth)
        return None if item.photo["error"] else item

    def read(self, kind: Kind, item: Item | None, lesion_type: str | None) -> Array | None:
        """A (side, side, 3) frame or a (side, side) map, or None where there is none."""
        store, run = self.finder.store, self.finder.run
        status = item and item.result and item.result["status"]
        if item is None or status == "failed":
            return None
        if kind == "frame" or not lesion_type:
            return frame_of(store, item, self.side)[0]
        if kind == "truth":
            if not is_outlined(item, lesion_type):
                return None
            return self._transform(item).mask_to_frame(truth_of(store, item, lesion_type)) >= 0.5
        if not (run and item.result and status == "ok" and lesion_type in run.lesion_types):
            return None
        levels = store.probability(item.result, lesion_type)
        if kind == "probability":
            return probability_map(levels)
        return mask_map(levels, mask_level_of(item, lesion_type))

    def stack(self, kind: Kind, lesion_type: str | None = None) -> da.Array:
        """Frames, maps of one lesion type, or (image, lesion_type, y, x) maps with NaN."""
        import dask
        import dask.array as da

        lengths = (self.side, self.side, 3) if kind == "frame" else (self.side, self.side)
        dtype = {"frame": "u1", "probability": "f4"}.get(kind, "?")
        chunks = [self._one_each, *((length,) for length in lengths)]
        if kind != "frame" and lesion_type is None:
            chunks, dtype = [chunks[0], (1,) * len(LESION_TYPES), *chunks[1:]], "f4"
        return da.map_blocks(
            partial(_block, kind, lesion_type, dtype),
            # Under a key of its own, so that no task carries the other photographs' ids.
            dask.delayed(self, name=f"photographs-{self._digest}", traverse=False),
            name=f"read-{kind}-{lesion_type or 'all'}-{self._digest}",
            chunks=tuple(chunks),
            meta=np.empty((0,) * len(chunks), dtype),
        )

    @cached_property
    def _one_each(self) -> tuple[int, ...]:
        return (1,) * len(self) or (0,)

    @cached_property
    def _digest(self) -> str:
        finder = self.finder
        facts = finder.store.backend.url, finder.run_name, finder.version, self.side
        digest = hashlib.sha256(repr(facts).encode())
        for buffer in self.photo_ids.buffers()[1:]:
            digest.update(buffer or b"")
        return digest.hexdigest()[:32]

    def _transform(self, item: Item) -> Transform:
        place = [(item.result or {}).get(column) for column in sections.PLACEMENT]
        if None in place:
            return frame_of(self.finder.store, item, self.side)[1]
        return Transform(self.side, item.photo["width"], item.photo["height"], *place)  # type: ignore[arg-type]


def _block(
    kind: Kind, lesion_type: str | None, dtype: str, pictures: Pictures, block_id: tuple[int, ...]
) -> Array:
    side, by_type = pictures.side, kind != "frame" and lesion_type is None
    missing = np.zeros((side, side, 3), dtype) if kind == "frame" else unknown_map(side)
    picture = None
    if len(pictures):
        item = pictures.item(block_id[0], with_truth=kind == "truth")
        picture = pictures.read(kind, item, LESION_TYPES[block_id[1]] if by_type else lesion_type)
    block = np.array(missing if picture is None else picture, dtype)[None][: len(pictures)]
    return block[:, None] if by_type else block
