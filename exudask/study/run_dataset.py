"""A run as a Dataset: its pictures, its table, its frames' transforms and its stored metrics."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xarray as xr

from exudask.errors import ExudaskError
from exudask.store import sections
from exudask.study.catalogue import Catalogue
from exudask.study.dataset import labelled_dataset, unread_column
from exudask.study.photographs import aligned
from exudask.study.stacks import KINDS, Pictures

_METRICS = ("tp", "fp", "fn", "tn")
# For a user's own columns with the names of those that are added here.
_GIVEN = {name: f"given_{name}" for name in (*sections.PLACEMENT, *_METRICS)}


def run_dataset(
    pictures: Pictures,
    sources: pd.Index,
    shown: pd.DataFrame,
    load: Callable[[], tuple[Catalogue, pd.DataFrame]],
) -> xr.Dataset:
    """`shown` has the table's columns, with or without rows. `load` is called once one is used."""
    kinds = dict(shown.rename(columns=_GIVEN).dtypes) | dict.fromkeys(
        sections.PLACEMENT, np.dtype(float)
    )
    kinds |= dict.fromkeys(_METRICS, pd.Int64Dtype())
    table = _Table(load, pictures.photo_ids)
    columns = {
        name: unread_column(partial(table.column, name), kind, len(pictures))
        for name, kind in kinds.items()
    }
    store, run = pictures.finder.store, pictures.finder.run
    described = {"run": run.name, "method": run.method} if run else {}
    for row in store.table(sections.EVALUATIONS).to_pylist():
        if run and row["run"] == run.name:
            described["evaluation"] = row["summary"]
    stacks = {kind: pictures.stack(kind) for kind in KINDS}
    return labelled_dataset(stacks, columns, sources, described)


@dataclass
class _Table:
    load: Callable[[], tuple[Catalogue, pd.DataFrame]]
    photo_ids: pa.Array

    def column(self, name: str) -> pd.Series:
        return self._whole[name]

    @cached_property
    def _whole(self) -> pd.DataFrame:
        catalogue, table = self.load()
        if not pa.chunked_array([table["photo_id"]], pa.string()).equals(
            pa.chunked_array([self.photo_ids])
        ):
            raise ExudaskError("The store has changed since it was opened: open it again.")
        run, results = catalogue.run, catalogue.results
        stored = catalogue.store.table(f"{sections.METRICS}/{run.name if run else ''}")
        counts = aligned(stored, catalogue.photos["photo_id"])
        # Counts hold only for the mask that they were made against.
        masks = (
            pc.fill_null(each, -1) for each in (counts["mask_crc32"], catalogue.truth["crc32"])
        )
        current = pc.equal(*masks)
        more = {name: results[name] for name in sections.PLACEMENT}
        more |= {name: pc.if_else(current, counts[name], None) for name in _METRICS}
        added = pa.table(more).to_pandas().astype(float).reindex(table.index)
        return table.rename(columns=_GIVEN).assign(**dict(added.items()))
