"""Measuring one run against the ground truth, and storing the measures."""

import json
import math
from collections import Counter
from functools import partial
from typing import Any

import numpy as np

from exudask.execution.engine import Engine
from exudask.learning.labelled import Labelled
from exudask.metrics.lesions import lesion_counts, without_gaps
from exudask.metrics.ranking import level_counts
from exudask.metrics.scorecard import (
    LESION_THRESHOLDS,
    PixelCounts,
    PixelScorecard,
    photograph_measures,
)
from exudask.models.model import Model
from exudask.retina.frame import in_field
from exudask.retina.lesions import LEVELS, original_mask
from exudask.store import sections
from exudask.store.runs import Run
from exudask.store.snapshot import Snapshot
from exudask.store.writer import Writer
from exudask.study.catalogue import Item
from exudask.study.items import frame_of, is_outlined, levels_of, truth_of


def measure_run(
    writer: Writer,
    engine: Engine,
    run: Run,
    model: Model,
    labelled: list[Labelled],
    known: set[str],
    by: str | None,
) -> dict[str, Any]:
    """`known` are the groups that the model has seen, which are left out."""
    new = [photo for photo in labelled if photo.group not in known]
    measures = _of_photographs(new)
    measures |= {"method": run.method, "validation": dict(model.validation)}
    measures["counts"]["left_out"] = len(labelled) - len(new)
    strata: dict[str, list[Labelled]] = {}
    for photo in new if by else ():
        strata.setdefault(photo.stratum or "(empty)", []).append(photo)
    measures |= {
        "by_column": by,
        "by": {value: _of_photographs(strata[value]) for value in sorted(strata)},
    }

    outlined = [photo for photo in new if _status(photo.item) == "ok" and is_outlined(photo.item)]
    # Without a single outline, the pixels would all be negatives, and say nothing.
    outlined *= any(photo.has_exudates for photo in outlined)
    scorecard, rows = PixelScorecard(), []
    tasks = (partial(count_pixels, writer, photo.item) for photo in outlined)
    for photo, counts in zip(
        outlined, engine.map(tasks, "count pixels", len(outlined)), strict=True
    ):
        scorecard.add(photo.group, counts)
        confusion = dict(zip(("tp", "fp", "fn", "tn"), counts.confusion.tolist(), strict=True))
        # By the mask's checksum, a report knows whether these counts still hold.
        counted = {name: (photo.item.truth or {})[name] for name in ("photo_id", "crc32")}
        rows.append({"photo_id": counted["photo_id"], "mask_crc32": counted["crc32"], **confusion})
    measures |= scorecard.measures()

    section = f"{sections.METRICS}/{run.name}"
    summary = writer.write(
        sections.EVALUATIONS, [{"run": run.name, "summary": json.dumps(measures)}]
    )
    writer.commit(summary + writer.write(section, rows), drop=writer.state.in_section(section))
    return measures


def _status(item: Item) -> str:
    return "failed" if item.photo["error"] else item.result["status"] if item.result else "pending"


def _of_photographs(photos: list[Labelled]) -> dict[str, Any]:
    statuses = Counter(_status(photo.item) for photo in photos)
    judged = [
        (photo, result)
        for photo in photos
        if (result := photo.item.result) and result["status"] == "ok"
    ]
    counts = {
        "judged": len(judged),
        "with_exudates": sum(photo.has_exudates for photo, _ in judged),
    }
    counts |= {
        "ungradable": statuses["ungradable"],
        "failed": statuses["failed"] + statuses["pending"],
    }
    counts["unjudged_with_exudates"] = (
        sum(photo.has_exudates for photo in photos) - counts["with_exudates"]
    )
    if not judged:
        return {"counts": counts, "photographs": None}
    scores, found = (
        np.array([result[name] for _, result in judged]) for name in ("score", "exudates_found")
    )
    positive = np.array([photo.has_exudates for photo, _ in judged])
    groups = [photo.group for photo, _ in judged]
    return {"counts": counts, "photographs": photograph_measures(scores, found, positive, groups)}


def count_pixels(store: Snapshot, item: Item) -> PixelCounts:
    assert item.result
    small, transform = levels_of(store, item)
    truth, levels = truth_of(store, item), transform.to_original(small)
    mask = original_mask(small, item.result["mask_level"], transform)
    field = in_field(frame_of(store, item, transform.side)[0]).view(np.uint8) * np.uint8(255)
    counts = level_counts(levels, truth, (transform.to_original(field) >= 128) | mask)
    tp = np.count_nonzero(mask & truth)
    fp, fn = np.count_nonzero(mask) - tp, np.count_nonzero(truth) - tp
    cuts = [math.ceil(threshold * LEVELS) for threshold in LESION_THRESHOLDS]
    mask, truth, levels = without_gaps(mask | truth | (levels >= min(cuts)), mask, truth, levels)
    masks = [mask, *(levels >= cut for cut in cuts)]
    occurring = np.flatnonzero(counts.any(0))
    return PixelCounts(
        np.array([tp, fp, fn, counts[0].sum() - fp]),
        occurring,
        counts[:, occurring],
        np.array([lesion_counts(each, truth) for each in masks]),
    )
