"""One photograph of a run, as every kind of picture in an export shares it."""

from dataclasses import dataclass, field

import numpy as np

from exudask.arrays import Array
from exudask.lesion_types import EXUDATES, LESION_TYPES
from exudask.retina.frame import Transform
from exudask.retina.lesions import original_mask
from exudask.store.runs import Run
from exudask.store.snapshot import Snapshot
from exudask.study.catalogue import Item
from exudask.study.items import levels_of, mask_level_of


@dataclass
class Photograph:
    """Each map is read once, and each mask built once. `lesion_type` is the one asked for."""

    store: Snapshot
    run: Run | None
    item: Item
    lesion_type: str = EXUDATES
    _levels: dict[str, tuple[Array, Transform]] = field(default_factory=dict)
    _masks: dict[str, Array] = field(default_factory=dict)

    @property
    def lesion_types(self) -> list[str]:
        """Those that the run outlines, exudates first."""
        return [name for name in LESION_TYPES if self.run and name in self.run.lesion_types]

    def levels(self, lesion_type: str) -> tuple[Array, Transform]:
        if lesion_type not in self._levels:
            self._levels[lesion_type] = levels_of(self.store, self.item, lesion_type)
        return self._levels[lesion_type]

    def mask(self, lesion_type: str) -> Array:
        if not (level := mask_level_of(self.item, lesion_type)):
            return np.zeros((self.item.photo["height"], self.item.photo["width"]), bool)
        if lesion_type not in self._masks:
            levels, transform = self.levels(lesion_type)
            self._masks[lesion_type] = original_mask(levels, level, transform)
        return self._masks[lesion_type]

    def masks(self) -> dict[str, Array]:
        return {name: self.mask(name) for name in self.lesion_types}


def is_judged(item: Item) -> bool:
    return bool(item.result and item.result["status"] == "ok" and not item.photo["error"])
