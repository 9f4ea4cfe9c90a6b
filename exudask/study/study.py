"""A store's tables, and its pictures as lazy dask arrays."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from exudask.arrays import Array
from exudask.errors import UsageError
from exudask.lesion_types import COUNT_COLUMNS, EXUDATES, LESION_TYPES, lesion_type_named
from exudask.methods.registry import load_method
from exudask.store import sections
from exudask.store.runs import find_run
from exudask.store.snapshot import Snapshot
from exudask.study.catalogue import Catalogue, Item
from exudask.study.finder import Finder
from exudask.study.items import mask_of, photo_of, truth_of
from exudask.study.outline import Outline
from exudask.study.selection import Where, as_text
from exudask.study.stacks import Kind, Pictures
from exudask.study.summaries import by_eye, by_patient, by_visit

if TYPE_CHECKING:
    import dask.array as da
    import dask.dataframe as dd
    import xarray as xr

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

    def reopen(self) -> None:
        """Show the same run as the store has it now."""
        self.store = Snapshot.open(self.store.backend.url)
        for name, member in vars(Study).items():
            if isinstance(member, cached_property):
                vars(self).pop(name, None)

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
        if rows is None:
            rows = self.judged if self.run else self.readable
        elif not rows.index.isin(self.readable.index).all():
            raise UsageError("Failed and unread photographs have no frame: choose from `readable`.")
        return self.pictures(rows, side).stack("frame")

    @property
    def probabilities(self) -> da.Array:
        """(image, side, side) float32."""
        return self._maps("probability")

    @property
    def masks(self) -> da.Array:
        """(image, side, side) bool."""
        return self._maps("mask")

    @property
    def lesions(self) -> dd.DataFrame:
        """One row for every lesion."""
        import dask.dataframe as dd

        read = partial(_lesions, self.store, self.lesion_type)
        return dd.from_map(read, list(self._flagged_parts()), meta=read([]))

    def to_xarray(self) -> xr.Dataset:
        """Every row of `table` along `image`, which is labelled by source. All of it is lazy.

        `frame` is (image, y, x, rgb) uint8. `probability`, `mask` and `truth` are float32 of
        (image, lesion_type, y, x), and NaN wherever nothing was judged, or outlined.

        >>> study.to_xarray()["mask"].sel(lesion_type="exudates").mean(["y", "x"]).values
        array([0.0021, 0.    ,    nan], dtype=float32)
        """
        from exudask.study.run_dataset import run_dataset

        outline = Outline(self._finder)
        shown = outline.columns()
        needs_table = self._where or self._since or self._calibrated_by
        rows = None if needs_table else outline.rows()
        del outline
        pa.default_memory_pool().release_unused()
        named = self.table if rows is None else rows.to_pandas()
        sources = pd.Index(named["source"], name="image")
        opened = copy(self)  # The columns are read later, and this study may be reopened by then.
        return run_dataset(self.pictures(named), sources, shown, opened._loaded)

    def pictures(self, rows: pd.DataFrame, side: int | None = None) -> Pictures:
        """What tasks need to read the frames and maps of some rows of `table`."""
        groups = None
        if (by := self._calibrated_by) and by in self.table:
            groups = _texts(as_text(self.table.loc[rows.index, by]))
        return Pictures(self._finder, side or self.side, _texts(rows["photo_id"]), groups)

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

    def _loaded(self) -> tuple[Catalogue, pd.DataFrame]:
        return self.catalogue, self.table

    def _maps(self, kind: Kind) -> da.Array:
        if self.run is None:
            raise UsageError("The store has no run yet: screen it first.")
        return self.pictures(self.judged).stack(kind, self.lesion_type)

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self.store, self.run.name if self.run else None)

    @property
    def _calibrated_by(self) -> str | None:
        return self.run.rule.by if self.run and self.run.rule else None

    @property
    def side(self) -> int:
        """That of its frames, in pixels."""
        return self.run.side if self.run else load_method().side

    def __repr__(self) -> str:
        return f"<Study of {self.store.backend.url}, run {self.run and self.run.name}>"


def _texts(column: pd.Series) -> pa.Array:
    """In buffers of its own, with nothing but these values, since a graph's name hashes them."""
    return pa.concat_arrays(pa.chunked_array([column], pa.string()).chunks or [pa.array([], "str")])


def _lesions(store: Snapshot, lesion_type: str, items: list[Item]) -> pd.DataFrame:
    candidates = store.lesions([item.result for item in items if item.result])
    lesions = candidates.filter(pc.field("lesion_type") == lesion_type).to_pandas()
    sources = {item.photo["photo_id"]: item.source for item in items}
    lesions["source"] = lesions["photo_id"].map(sources).astype(lesions["photo_id"].dtype)
    return lesions.sort_values(["source", "lesion"], ignore_index=True)[LESION_COLUMNS]
