"""A row for each eye and visit, with what has changed since the previous visit."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np
import pandas as pd

from exudask.errors import BadPhoto
from exudask.execution.engine import Engine
from exudask.exporting.measured_tables import measured_parts
from exudask.methods.decision import NO_MACULA
from exudask.retina.alignment import NotAligned
from exudask.retina.changes import View, compare
from exudask.retina.frame import Transform
from exudask.store.batch import Row
from exudask.store.runs import stored_model
from exudask.store.snapshot import Snapshot
from exudask.study.catalogue import Item
from exudask.study.items import frame_of, levels_of, mask_level_of
from exudask.study.study import Study
from exudask.study.visit_pairs import visit_pairs

_KNOWN = [
    *("patient", "eye", "previous_date", "date", "previous_source", "source"),
    *("previous_exudates_found", "exudates_found", "previous_dme_grade", "dme_grade"),
    *("grade_change", "lesion_type"),
]
_COLUMNS = {"aligned": "boolean", "reason": "str"}
_COLUMNS |= dict.fromkeys(("overlap", "previous_area_da", "area_da", "area_change_da"), "float64")
_COLUMNS |= {f"lesions_{kind}": "Int64" for kind in ("new", "gone", "kept", "unsure")}


def change_parts(study: Study, engine: Callable[[], Engine]) -> Iterator[pd.DataFrame]:
    """The table of `export --changes`, a part at a time."""
    table = study.catalogue.table
    pairs = visit_pairs(table, study.table.index)
    pairs["lesion_type"] = pd.Series(study.lesion_type, pairs.index, "str")

    def measurements() -> Iterator[Callable[[], Row] | Row]:
        due = pairs[pairs["obstacle"] == ""]
        earlier, later = (
            study.catalogue.items(table[["source"]].take(due[name]))
            for name in ("previous_row", "row")
        )
        model = study.run and stored_model(study.store, study.run)
        for obstacle in pairs["obstacle"]:
            if obstacle or not model:
                yield {"reason": obstacle}
            else:
                lesions = study.lesion_type, model.threshold_of(study.lesion_type)
                yield partial(_measure, study.store, next(earlier), next(later), *lesions)

    return measured_parts(pairs[_KNOWN], _COLUMNS, measurements(), engine, "export changes")


def _measure(
    store: Snapshot, earlier: Item, later: Item, lesion_type: str, threshold: float
) -> Row:
    assert earlier.result and later.result
    try:
        old, _ = view_of(store, earlier, lesion_type)
        new, transform = view_of(store, later, lesion_type)
        changes = compare(old, new, threshold)
    except (NotAligned, BadPhoto) as error:
        return {"aligned": False, "reason": f"the pictures could not be aligned: {error}"}
    # One disc measures both, so that an error in its size makes no change.
    disc_area = math.pi / 4 * ((later.result["disc_diameter"] or np.nan) / transform.step) ** 2
    row: Row = {
        "aligned": True,
        "overlap": changes.overlap,
        "previous_area_da": changes.earlier_pixels / disc_area,
        "area_da": changes.later_pixels / disc_area,
        "area_change_da": (changes.later_pixels - changes.earlier_pixels) / disc_area,
        "lesions_new": len(changes.new),
        "lesions_gone": len(changes.gone),
        "lesions_kept": changes.kept,
        "lesions_unsure": changes.unsure,
    }
    notes = []
    for words, found, absences in (
        ("previous", earlier.result, "lesions_new"),
        ("this", later.result, "lesions_gone"),
    ):
        if found["reason"]:
            notes.append(f"{words} visit: {found['reason']}")
            # A poor picture, judged for its plain exudates, cannot show that others are absent.
            if found["reason"] != NO_MACULA:
                row |= dict.fromkeys((absences, "area_change_da"))
    if np.isnan(disc_area):
        notes.append("this visit: the disc was not found")
    return row | {"reason": "; ".join(notes)}


def view_of(store: Snapshot, item: Item, lesion_type: str) -> tuple[View, Transform]:
    """An `ok` photograph's frame and map, and where they lie in the original."""
    levels, stored = levels_of(store, item, lesion_type)
    frame, transform = frame_of(store, item, stored.side, check=True)
    # The version that made the map may have framed the photograph otherwise.
    x, y = stored.point_to_frame(*transform.point_to_original(0, 0))
    matrix = [[transform.step_x / stored.step_x, 0, x], [0, transform.step_y / stored.step_y, y]]
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    levels = cv2.warpAffine(levels, np.array(matrix), levels.shape, flags=flags)
    return View(frame, levels, mask_level_of(item, lesion_type)), transform
