"""`evaluate`: how runs compare with a store's ground truth, on photographs new to their models."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from exudask.errors import UsageError
from exudask.jobs.coordinator import Coordinator, Plan
from exudask.jobs.engine import Compute, Engine, open_engine
from exudask.jobs.items import frame_of, is_outlined, levels_of, truth_of
from exudask.jobs.labelled import Labelled, labelled_photos
from exudask.jobs.outputs import local_path, output_folder, whole_file
from exudask.jobs.run_choice import ModelLike, run_of
from exudask.jobs.screen import as_list
from exudask.methods.registry import load_method
from exudask.metrics.lesions import lesion_counts
from exudask.metrics.ranking import level_counts
from exudask.metrics.scorecard import (
    LESION_THRESHOLDS,
    PixelCounts,
    PixelScorecard,
    photograph_measures,
)
from exudask.models.model import Model
from exudask.report.comparison import comparison_table
from exudask.retina.frame import in_field
from exudask.retina.lesions import LEVELS, original_mask
from exudask.store import shelves
from exudask.store.catalogue import Catalogue, Item
from exudask.store.repair import mend
from exudask.store.runs import Run, all_runs, find_run, register, stored_model
from exudask.store.snapshot import Snapshot
from exudask.store.writer import Writer


@dataclass(frozen=True)
class Evaluation:
    """`runs` has each run's measures as JSON values; `docs/evaluation.md` describes them."""

    runs: dict[str, dict[str, Any]]

    @property
    def table(self) -> pd.DataFrame:
        return comparison_table(self.runs)

    def _repr_html_(self) -> str:
        return str(self.table.to_html())


def evaluate(
    store: str | Path,
    *,
    method: str | Iterable[str] | None = None,
    model: ModelLike | Iterable[ModelLike] | None = None,
    run: str | Iterable[str] | None = None,
    all_runs: bool = False,
    settings: Mapping[str, Any] | None = None,
    by: str | None = None,
    patient_column: str | None = None,
    json_file: str | Path | None = None,
    plots: str | Path | None = None,
    **compute: Unpack[Compute],
) -> Evaluation:
    """Measure the named methods, models and runs, or else the current run, and store the measures.

    Labelled photographs that a run has not screened yet are screened first.
    """
    snapshot = Snapshot.open(store)
    models = [model] if isinstance(model, Model | str | Path) else list(model or ())
    chosen = _choose(snapshot, as_list(method), models, as_list(run), all_runs, settings)
    labelled = labelled_photos(Catalogue(snapshot, None), patient_column, by)
    if not labelled:
        raise UsageError(
            "No photograph is labelled: use `exudask ingest` with --masks or --labels."
        )
    json_path, folder = json_file and _json_path(json_file), plots and output_folder(plots, "plots")
    measured = {}
    with open_engine("evaluate", **compute) as engine, Writer(store) as writer:
        mend(writer)
        for each, fitted in chosen:
            register(writer, each, fitted)
            seen = set(fitted.trained_on)
            # Another photograph of a patient that the model knows would flatter it too.
            known = {photo.group for photo in labelled if photo.item.photo["sha256"] in seen}
            new = [photo.item.photo["photo_id"] for photo in labelled if photo.group not in known]
            Coordinator(writer, engine, Plan(each, only=new)).run()
            screened = labelled_photos(Catalogue(writer, each.name), patient_column, by)
            measured[each.name] = _measure(writer, engine, each, fitted, screened, known, by)
    if json_path:
        with whole_file(json_path) as draft:
            draft.write_text(json.dumps({"runs": measured}, indent=1))
    if folder:
        from exudask.report.curves import draw_curves

        for name, figure in draw_curves(measured).items():
            figure.savefig(folder / f"{name}.png", dpi=150)
    return Evaluation(measured)


def _json_path(path: str | Path) -> Path:
    file = local_path(path)
    if file.suffix.lower() != ".json" or file.name == "zarr.json":
        raise UsageError(f"--json takes a file such as measures.json, not {path}.")
    return file


def _choose(
    store: Snapshot,
    methods: list[str],
    models: list[ModelLike],
    names: list[str],
    everything: bool,
    settings: Mapping[str, Any] | None,
) -> list[tuple[Run, Model]]:
    stored = all_runs(store) if everything else [find_run(store, run=name) for name in names]
    fresh = [load_method(None, model, settings) for model in models]
    for name in (name for name in methods if name not in {method.name for method in fresh}):
        if not settings and any(run.method == name for run in all_runs(store)):
            stored.append(find_run(store, method=name))  # type: ignore[arg-type]
        else:
            fresh.append(load_method(name, None, settings))
    if settings and not fresh:
        raise UsageError("--set goes with --method or --model.")
    if not stored and not fresh:
        current = find_run(store)
        stored, fresh = ([current], []) if current else ([], [load_method()])
    chosen = [(run, stored_model(store, run)) for run in stored if run]
    chosen += [(run_of(method), method.model) for method in fresh]
    return list({run.name: (run, model) for run, model in chosen}.values())


def _measure(
    writer: Writer,
    engine: Engine,
    run: Run,
    model: Model,
    labelled: list[Labelled],
    known: set[str],
    by: str | None,
) -> dict[str, Any]:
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
        rows.append({"photo_id": photo.item.photo["photo_id"], **confusion})
    measures |= scorecard.measures()

    shelf = f"{shelves.METRICS}/{run.name}"
    summary = writer.write(
        shelves.EVALUATIONS, [{"run": run.name, "summary": json.dumps(measures)}]
    )
    writer.commit(summary + writer.write(shelf, rows), drop=writer.state.on_shelf(shelf))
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
    masks = [mask, *(levels >= threshold * LEVELS for threshold in LESION_THRESHOLDS)]
    occurring = np.flatnonzero(counts.any(0))
    return PixelCounts(
        np.array([tp, fp, fn, counts[0].sum() - fp]),
        occurring,
        counts[:, occurring],
        np.array([lesion_counts(each, truth) for each in masks]),
    )
