"""The steps of `screen` as a lazy graph over a stack, with one task to judge each photograph."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr
from dask.tokenize import tokenize

from exudask.arrays import Array
from exudask.errors import BadPhoto
from exudask.execution.faults import photograph_stage
from exudask.execution.stages import StageTracker
from exudask.execution.thread_limits import limit_threads
from exudask.lesion_types import LESION_TYPES, LEVEL_COLUMNS
from exudask.methods.base import Method
from exudask.methods.decision import Rule, decide
from exudask.methods.findings import examine
from exudask.retina.frame import frame_photo
from exudask.screening.judging import self_test
from exudask.screening.run_choice import run_of
from exudask.store import sections
from exudask.store.batch import Row
from exudask.study.dataset import column_type, column_values, column_variable, labelled_dataset
from exudask.study.maps import mask_map, probability_map, unknown_map
from exudask.study.results_table import FOUND_COLUMNS, RESULT_COLUMNS

_ROWS_PER_CHUNK = 256
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
_COLUMNS = [name for name in RESULT_COLUMNS if name in FOUND_COLUMNS - {"run", "screened_at"}]
_COLUMNS += ["width", "height", *sections.PLACEMENT]
_FINDINGS = sections.schema(sections.FINDINGS)
_FINDINGS = pa.schema([*_FINDINGS, ("width", pa.int64()), ("height", pa.int64())])


@dataclass(frozen=True)
class _Judged:
    row: Row
    frame: Array
    maps: dict[str, Array] = field(default_factory=dict)


def lazy_results(
    photos: da.Array, method: Method[Any], groups: Array, names: Sequence[Any] | None
) -> xr.Dataset:
    """`groups` is each photograph's text in the column that the model is calibrated by."""
    run, side = run_of(method), method.side
    assert run.rule
    texts = groups.tolist() if run.rule.by else []
    token = tokenize(run.name, photos.name, texts)
    judged = da.map_blocks(
        _judge,
        photos.rechunk((1, -1, -1, -1)),
        # Under keys of their own, so that they are in the graph once.
        dask.delayed(method, name=f"method-{run.name}", traverse=False),
        dask.delayed(texts, name=f"groups-{token}", traverse=False),
        name=f"predict-{token}",
        drop_axis=(1, 2, 3),
        meta=np.empty(0, object),
    )
    meta = np.empty((0, 0, 0, 0), np.uint8)
    frames = {"chunks": (judged.chunks[0], side, side, 3), "new_axis": (1, 2, 3), "meta": meta}
    maps = frames | {"chunks": (judged.chunks[0], (1,) * len(LESION_TYPES), side, side)}
    maps["meta"] = meta.astype(np.float32)
    pictures = {
        "frame": judged.map_blocks(_frame, side, **frames),
        "probability": judged.map_blocks(_map, side, False, **maps),
        "mask": judged.map_blocks(_map, side, True, **maps),
    }
    rows = judged.map_blocks(_row, meta=np.empty(0, object)).rechunk(_ROWS_PER_CHUNK)
    empty = decide(run.rule, _FINDINGS.empty_table())
    columns = {}
    for name in _COLUMNS:
        schema = pa.schema([empty.schema.field(name)])
        kind = _series(schema, []).dtype
        values = rows.map_blocks(_column, schema, meta=np.empty(0, column_type(kind)))
        columns[name] = column_variable(values, kind)
    return labelled_dataset(pictures, columns, names, {"run": run.name, "method": run.method})


def _judge(
    block: Array, method: Method[Any], groups: list[str], block_id: Sequence[int] = (0,)
) -> Array:
    group = groups[block_id[0]] if groups else ""
    with limit_threads():
        return np.array([_one(rgb, method, group) for rgb in block], object)


def _one(rgb: Array, method: Method[Any], group: str) -> _Judged:
    row: Row = {"height": rgb.shape[0], "width": rgb.shape[1]}
    tracker = StageTracker(lambda _: None)
    try:
        with photograph_stage("", "detect", tracker, partial(self_test, method)):
            frame, transform = frame_photo(np.ascontiguousarray(rgb), method.side)
            findings = examine(method, frame, transform)
    except BadPhoto as error:
        blank = np.zeros((method.side, method.side, 3), np.uint8)
        return _Judged(row | {"status": "failed", "reason": str(error)}, blank)
    row |= findings.row | dict(zip(sections.PLACEMENT, transform.placement, strict=True))
    rule, table = Rule.of(method), pa.Table.from_pylist([row], _FINDINGS)
    [row] = decide(rule, table, pa.array([group])).to_pylist()
    return _Judged(row, frame, findings.maps if row["status"] == "ok" else {})


def _frame(block: Array, side: int) -> Array:
    return block[0].frame[None] if len(block) else np.empty((0, side, side, 3), np.uint8)


def _map(block: Array, side: int, as_mask: bool, block_id: Sequence[int] = (0, 0)) -> Array:
    name, maps = LESION_TYPES[block_id[1]], np.empty((len(block), 1, side, side), np.float32)
    for judged, into in zip(block, maps, strict=True):
        if (levels := judged.maps.get(name)) is None:
            into[0] = unknown_map(side)
        elif as_mask:
            into[0] = mask_map(levels, judged.row[LEVEL_COLUMNS[name]])
        else:
            into[0] = probability_map(levels)
    return maps


def _row(block: Array) -> Array:
    """Without its pictures, since rows wait for each other."""
    return np.array([judged.row for judged in block], object)


def _series(schema: pa.Schema, rows: list[Row]) -> pd.Series:
    return pa.Table.from_pylist(rows, schema).to_pandas(types_mapper=_NULLABLE.get).iloc[:, 0]


def _column(rows: Array, schema: pa.Schema) -> Array:
    return column_values(_series(schema, rows.tolist()))
