"""A store's tables, and its pictures as lazy dask arrays."""

import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from exudask.arrays import Array
from exudask.errors import UsageError
from exudask.lesion_types import COUNT_COLUMNS, EXUDATES, LESION_TYPES, lesion_type_named
from exudask.methods.registry import load_method
from exudask.retina.lesions import LEVELS
from exudask.store import sections
from exudask.store.runs import find_run
from exudask.store.snapshot import Snapshot
from exudask.study.catalogue import Catalogue, Item
from exudask.study.items import frame_of, mask_level_of, mask_of, photo_of, truth_of
from exudask.study.selection import Where
from exudask.study.summaries import by_eye, by_patient, by_visit

if TYPE_CHECKING:
    import dask.array as da
    import dask.dataframe as dd

LESION_COLUMNS = ["photo_id", "source", *sections.LESIONS.names[1:]]
_PHOTOS_PER_PART = 2048


class Study:
    """One run of a store, as it stood when it was opened. Nothing is read until it is used.

    Its maps, masks, lesions and ground truth are those of one `lesion_type`.

    >>> study = exudask.open("study.zarr", where={"referral_suggested": "yes"})
    >>> study.table["score"].max(), study.probabilities.mean(axis=0).compute().shape
    """

    def __init__(
        self,
        store: str | Path,
        *,
        method: str | None = None,
        run: str | None = None,
        where: Where | None = None,
        since: object = None,
        lesion_type: str = EXUDATES,
        patient_column: str | None = None,
    ) -> None:
        self.store = Snapshot.open(store)
        self.run = find_run(self.store, method=method, run=run)
        outlined = self.run.lesion_types if self.run else LESION_TYPES
        self.lesion_type = lesion_type_named(lesion_type, outlined)
        self._where, self._since = where, since
        self._patient_column = patient_column

    @cached_property
    def catalogue(self) -> Catalogue:
        run = self.run.name if self.run else None
        return Catalogue(self.store, run, patient_column=self._patient_column)

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row for every photograph given."""
        return self.catalogue.select(self._where, self._since)

    @cached_property
    def visits(self) -> pd.DataFrame:
        """One row for each patient and day. `where` and `since` choose rows, and change none."""
        return by_visit(self.catalogue.table, self.table.index)

    @cached_property
    def eyes(self) -> pd.DataFrame:
        """One row for each eye, as of its patient's latest visit."""
        return by_eye(self.catalogue.table, self.table.index)

    @cached_property
    def patients(self) -> pd.DataFrame:
        """One row for each patient, as of the latest visit."""
        return by_patient(self.catalogue.table, self.table.index)

    @cached_property
    def judged(self) -> pd.DataFrame:
        """The `ok` rows: the first axis of `probabilities` and `masks`."""
        return self.table[self.table["status"] == "ok"]

    @cached_property
    def readable(self) -> pd.DataFrame:
        """The rows whose photograph is stored, screened or not."""
        return self.table[(self.table["status"] != "failed") & (self.table["photo_id"] != "")]

    def frames(self, rows: pd.DataFrame | None = None, side: int | None = None) -> da.Array:
        """(image, side, side, 3) uint8, for some rows of `table`.

        By default they are `judged` at the run's side, or in a store with no run, `readable`.
        """
        side = side or (self.run.side if self.run else load_method().side)
        if rows is None:
            rows = self.judged if self.run else self.readable
        return self._stack(partial(_frame, side), rows, (side, side, 3), np.uint8)

    @property
    def probabilities(self) -> da.Array:
        """(image, side, side) float32."""
        return self._maps(partial(_probability, self.lesion_type), np.float32)

    @property
    def masks(self) -> da.Array:
        """(image, side, side) bool."""
        return self._maps(partial(_mask, self.lesion_type), bool)

    @property
    def lesions(self) -> dd.DataFrame:
        """One row for every lesion."""
        import dask.dataframe as dd

        read = partial(_lesions, self.store, self.lesion_type)
        return dd.from_map(read, list(self._flagged_parts()), meta=read([]))

    def lesion_parts(self) -> Iterator[pd.DataFrame]:
        """`lesions`, a part at a time, without Dask."""
        return (_lesions(self.store, self.lesion_type, items) for items in self._flagged_parts())

    def photo(self, source: str) -> Array:
        """One (height, width, 3) uint8 original."""
        return photo_of(self.store, self._item(source, self.readable, "readable"))

    def mask(self, source: str) -> Array:
        """One judged photograph's (height, width) bool mask."""
        return mask_of(self.store, self._item(source, self.judged, "judged"), self.lesion_type)

    def truth(self, source: str) -> Array:
        """One outlined photograph's (height, width) bool ground truth."""
        return truth_of(self.store, self._item(source, self.readable, "readable"), self.lesion_type)

    def _item(self, source: str, rows: pd.DataFrame, kind: str) -> Item:
        for item in self.catalogue.items(rows[rows["source"] == source]):
            return item
        raise UsageError(f"The store has no {kind} photograph {source!r}.")

    def _flagged_parts(self) -> Iterator[list[Item]]:
        flagged = self.judged[self.judged[COUNT_COLUMNS[self.lesion_type]] > 0]
        for start in range(0, max(1, len(flagged)), _PHOTOS_PER_PART):
            yield list(self.catalogue.items(flagged.iloc[start : start + _PHOTOS_PER_PART]))

    def _maps(self, read: Callable[[Snapshot, Item], Array], dtype: Any) -> da.Array:
        if self.run is None:
            raise UsageError("The store has no run yet: screen it first.")
        return self._stack(read, self.judged, (self.run.side, self.run.side), dtype)

    def _stack(
        self,
        read: Callable[[Snapshot, Item], Array],
        rows: pd.DataFrame,
        shape: tuple[int, ...],
        dtype: Any,
    ) -> da.Array:
        import dask.array as da

        if not rows.index.isin(self.readable.index).all():
            raise UsageError("Failed and unread photographs have no frame: choose from `readable`.")
        items = list(self.catalogue.items(rows))
        stack = _Stack(partial(read, self.store), items, (len(items), *shape), np.dtype(dtype))
        name, meta = f"read-store-{uuid.uuid4().hex}", np.empty((0,) * stack.ndim, dtype)
        return da.from_array(stack, (1, *shape), name, meta=meta, fancy=False)

    def __repr__(self) -> str:
        return f"<Study of {self.store.backend.url}, run {self.run and self.run.name}>"


@dataclass
class _Stack:
    """What Dask needs of an array to read it a photograph at a time."""

    read: Callable[[Item], Array]
    items: list[Item]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, index: tuple[Any, ...]) -> Array:
        if not isinstance(index[0], slice):
            return np.asarray(self.read(self.items[index[0]])[index[1:]])
        pictures = np.array([self.read(item) for item in self.items[index[0]]], self.dtype)
        return pictures.reshape(-1, *self.shape[1:])[:, *index[1:]]


def _frame(side: int, store: Snapshot, item: Item) -> Array:
    return frame_of(store, item, side)[0]


def _probability(lesion_type: str, store: Snapshot, item: Item) -> Array:
    return np.asarray(store.probability(item.result or {}, lesion_type) / np.float32(LEVELS))


def _mask(lesion_type: str, store: Snapshot, item: Item) -> Array:
    levels, level = (
        store.probability(item.result or {}, lesion_type),
        mask_level_of(item, lesion_type),
    )
    return levels >= level if level else np.zeros(levels.shape, bool)


def _lesions(store: Snapshot, lesion_type: str, items: list[Item]) -> pd.DataFrame:
    candidates = store.lesions([item.result for item in items if item.result])
    lesions = candidates.filter(pc.field("lesion_type") == lesion_type).to_pandas()
    sources = {item.photo["photo_id"]: item.source for item in items}
    lesions["source"] = lesions["photo_id"].map(sources).astype(lesions["photo_id"].dtype)
    return lesions.sort_values(["source", "lesion"], ignore_index=True)[LESION_COLUMNS]
