"""Measuring one run's pixels and lesions against the outlines, and storing an evaluation."""

import json
import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from exudask.execution.engine import Engine
from exudask.learning.counted import groups_of, once_each, seen_in_training
from exudask.lesion_types import EXUDATES
from exudask.metrics.lesions import Lesions
from exudask.metrics.ranking import level_counts
from exudask.metrics.scorecard import LESION_THRESHOLDS, PixelCounts, PixelScorecard
from exudask.models.model import Model
from exudask.retina.lesions import LEVELS, original_mask
from exudask.store import sections
from exudask.store.batch import Row
from exudask.store.snapshot import Snapshot
from exudask.store.writer import Writer
from exudask.study.catalogue import Catalogue, Item
from exudask.study.items import field_of, is_outlined, levels_of, mask_level_of, truth_of
from exudask.study.targets import flags


def outlined_rows(catalogue: Catalogue, chosen: pd.Index, lesion_type: str) -> pd.DataFrame:
    """The `chosen` rows whose every pixel's truth is known. Copies of a picture count once.

    There are none without a single outline, since pixels that are all negatives say nothing.
    """
    table, grades = catalogue.table, catalogue.grades
    if lesion_type == EXUDATES:
        masked = flags(grades["masked"])
        drawn, healthy = masked & flags(table["label"] == "yes"), flags(table["label"] == "no")
    else:
        ids = catalogue.store.table(f"{sections.MASKS}/{lesion_type}")["photo_id"].to_pandas()
        drawn = masked = flags(table["photo_id"].isin(ids))
        healthy = flags(grades["retinopathy"] == 0)
    wanted = table.index.isin(chosen)
    wanted &= (drawn | healthy) & (drawn & wanted).any()
    rows = table.assign(DRAWN=drawn, MASKED=masked)[wanted]
    rows = rows[np.array([is_outlined(item, lesion_type) for item in catalogue.items(rows)], bool)]
    return rows[once_each(rows, flags(rows["MASKED"])) & rows["DRAWN"].any()]


def measure_pixels(
    catalogue: Catalogue, engine: Engine, model: Model, chosen: pd.Index, lesion_type: str
) -> tuple[dict[str, Any], list[Row]]:
    """`pixels` and `lesions` of judged photographs new to the model, and each one's row."""
    table = catalogue.table
    counted = (table["status"] == "ok") & ~seen_in_training(table, model.trained_on)
    rows = outlined_rows(catalogue, chosen[flags(counted[chosen])], lesion_type)
    scorecard, each, items = PixelScorecard(), [], list(catalogue.items(rows))
    tasks = (partial(count_pixels, catalogue.store, item, lesion_type) for item in items)
    results = engine.map(tasks, "count pixels", len(items))
    for item, group, counts in zip(items, groups_of(rows), results, strict=True):
        scorecard.add(str(group), counts)
        confusion = dict(zip(("tp", "fp", "fn", "tn"), counts.confusion.tolist(), strict=True))
        # By the mask's checksum, a report knows whether these counts still hold.
        checksum = (item.truth or {}).get("crc32")
        each.append({"photo_id": item.photo["photo_id"], "mask_crc32": checksum, **confusion})
    return scorecard.measures(), each


def store_measures(writer: Writer, run: str, measures: dict[str, Any], each: list[Row]) -> None:
    """Those of exudates, over all photographs. Reports show them."""
    section = f"{sections.METRICS}/{run}"
    summary = writer.write(sections.EVALUATIONS, [{"run": run, "summary": json.dumps(measures)}])
    writer.commit(summary + writer.write(section, each), drop=writer.state.in_section(section))


def count_pixels(store: Snapshot, item: Item, lesion_type: str = EXUDATES) -> PixelCounts:
    small, transform = levels_of(store, item, lesion_type)
    truth, levels = truth_of(store, item, lesion_type), transform.to_original(small)
    mask = original_mask(small, mask_level_of(item, lesion_type), transform)
    field = transform.to_original(field_of(store, item, transform.side) * np.uint8(255)) >= 128
    # Nearly every pixel is a plain negative at level 0, and those need only be counted.
    marked, width, area = levels > 0, truth.shape[1], np.count_nonzero(field)
    marked |= truth
    marked |= mask
    places = np.flatnonzero(marked)
    levels, truth, mask, field = (each.ravel()[places] for each in (levels, truth, mask, field))
    counts = level_counts(levels, truth, field | mask)
    counts[0, 0] += area - np.count_nonzero(field)
    tp, fp, fn = map(np.count_nonzero, (mask & truth, mask & ~truth, truth & ~mask))
    masks = [mask, *(levels >= math.ceil(threshold * LEVELS) for threshold in LESION_THRESHOLDS)]
    true_lesions, occurring = Lesions(places[truth], width), np.flatnonzero(counts.any(0))
    return PixelCounts(
        np.array([tp, fp, fn, counts[0].sum() - fp]),
        occurring,
        counts[:, occurring],
        np.array([Lesions(places[each], width).against(true_lesions) for each in masks]),
    )
