"""A row for each photograph, with the area of its lesions in the nine ETDRS subfields."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd

from exudask.errors import BadPhoto
from exudask.execution.engine import Engine
from exudask.exporting.measured_tables import measured_parts
from exudask.retina.frame import in_field
from exudask.retina.subfields import SUBFIELDS, Grid
from exudask.store.batch import Row
from exudask.store.snapshot import Snapshot
from exudask.study.catalogue import Item
from exudask.study.items import frame_of, mask_of
from exudask.study.scales import choose_scale, scale_columns
from exudask.study.study import Study

_AREAS = (*SUBFIELDS, "total")
_COLUMNS = {"reason": "str", "scale_from": "str", "mm_per_pixel": "float64"}
_COLUMNS |= {f"{name}_{unit}": "float64" for unit in ("da", "mm2") for name in _AREAS}
_FIELD_SIDE = 320


def subfield_parts(study: Study, engine: Callable[[], Engine]) -> Iterator[pd.DataFrame]:
    """The table of `export --subfields`, a part at a time."""
    table = study.table
    known = table[["photo_id", "source", "patient", "eye", "taken_at", "status"]]
    known = known.assign(lesion_type=pd.Series(study.lesion_type, known.index, "str"))
    names = scale_columns(table.columns)

    def measurements() -> Iterator[Callable[[], Row] | Row]:
        items = study.catalogue.items(study.judged)
        for status, reason, *cells in table[["status", "reason", *names]].itertuples(index=False):
            if status == "ok":
                given = dict(zip(names, cells, strict=True))
                yield partial(_measure, study.store, next(items), study.lesion_type, given, reason)
            else:
                yield {"reason": reason or "not screened yet"}

    return measured_parts(known, _COLUMNS, measurements(), engine, "export subfields")


def _measure(
    store: Snapshot, item: Item, lesion_type: str, cells: Mapping[str, str], reason: str
) -> Row:
    assert item.result
    found, disc = item.result, item.result["disc_diameter"]
    try:
        frame, transform = frame_of(store, item, _FIELD_SIDE, check=True)
    except BadPhoto as error:  # A store of format 1 may hold a result for a damaged file.
        return {"reason": str(error)}
    scale = choose_scale(cells, item.photo["mm_per_pixel"], disc, transform.side * transform.step)
    notes = [reason, *scale.doubts]
    if not disc:
        notes.append("the disc was not found")
    mask = mask_of(store, item, lesion_type)
    pixels = np.append(np.full(len(SUBFIELDS), np.nan), np.count_nonzero(mask))
    if found["fovea_x"] is not None and scale.mm_per_pixel:
        fovea = found["fovea_x"], found["fovea_y"]
        across, down = np.subtract((found["disc_x"], found["disc_y"]), fovea) if disc else (0, 0)
        grid = Grid(fovea, scale.mm_per_pixel, across > 0)
        in_view = grid.in_view(in_field(frame), transform)
        pixels[:-1] = np.where(in_view, grid.count(mask), np.nan)
        if abs(across) <= abs(down):
            pixels[1:-1] = np.nan
            notes.append("the quadrants are not known without a disc to one side of the fovea")
        elif hidden := [name for name, seen in zip(SUBFIELDS, in_view, strict=True) if not seen]:
            notes.append(f"not wholly in view: {', '.join(hidden)}")
    if found["reason"]:  # It is poor or lacks the macula, and so cannot show that there is nothing.
        pixels[pixels == 0] = np.nan
    units = {"da": 4 / math.pi / (disc or np.nan) ** 2, "mm2": (scale.mm_per_pixel or np.nan) ** 2}
    return {
        "reason": "; ".join(filter(None, notes)),
        "scale_from": scale.source,
        "mm_per_pixel": scale.mm_per_pixel,
    } | {
        f"{name}_{unit}": float(count * size)
        for unit, size in units.items()
        for name, count in zip(_AREAS, pixels, strict=True)
    }
