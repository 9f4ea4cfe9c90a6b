"""`export`: a run's tables and pictures as ordinary files."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from exudask.errors import UsageError
from exudask.inputs.photos import decode
from exudask.jobs import summaries
from exudask.jobs.engine import Compute, Engine, open_engine
from exudask.jobs.items import levels_of
from exudask.jobs.outputs import file_in, output_folder, whole_file
from exudask.jobs.study import LESION_COLUMNS, Study
from exudask.jobs.table_files import table_path, write_table
from exudask.report.overlay import draw_overlay, encode, shrink
from exudask.retina.lesions import original_mask
from exudask.store.catalogue import RESULT_COLUMNS, Item
from exudask.store.snapshot import Snapshot

_EXTENSIONS = {"masks": ".png", "probabilities": ".png", "overlays": ".jpg"}
_OVERLAY_SIDE = 2400


@dataclass(frozen=True)
class Exported:
    """`rows` were chosen, and `judged` ones have pictures. The rest is as in `Status`."""

    rows: int
    judged: int
    pending: int
    listing_unfinished: bool

    @classmethod
    def of(cls, study: Study) -> "Exported":
        status = study.table["status"]
        judged, pending = (int((status == name).sum()) for name in ("ok", "pending"))
        return cls(len(status), judged, pending, study.catalogue.listing_unfinished)

    @property
    def finished(self) -> bool:
        return not (self.pending or self.listing_unfinished)


def export(
    store: str | Path,
    *,
    method: str | None = None,
    run: str | None = None,
    table: str | Path | None = None,
    lesions: str | Path | None = None,
    eyes: str | Path | None = None,
    patients: str | Path | None = None,
    features: str | Path | None = None,
    masks: str | Path | None = None,
    probabilities: str | Path | None = None,
    overlays: str | Path | None = None,
    ome_zarr: str | Path | None = None,
    where: Mapping[str, str] | None = None,
    since: object = None,
    **compute: Unpack[Compute],
) -> Exported:
    """Write the files that are named. Only judged photographs get pictures.

    `where` and `since` narrow everything to some rows of the table.
    """
    pictures = {"masks": masks, "probabilities": probabilities, "overlays": overlays}
    named = [
        path
        for path in (table, lesions, eyes, patients, features, ome_zarr, *pictures.values())
        if path
    ]
    if not named:
        raise UsageError("Name something to export, such as --table results.csv.")
    if len({Path(path).resolve() for path in named}) < len(named):
        raise UsageError("Give each export a file or folder of its own.")
    only_features = features and len(named) == 1  # These need no run.
    study = Study(
        store, method=None if only_features else method, run=run, where=where, since=since
    )
    tables = []
    if table:
        tables.append((table_path(table, RESULT_COLUMNS[:5]), iter([study.table])))
    if lesions:
        tables.append((table_path(lesions, LESION_COLUMNS[:3]), study.lesion_parts()))
    if eyes:
        tables.append(
            (table_path(eyes, summaries.EYE_COLUMNS), iter([summaries.by_eye(study.table)]))
        )
    if patients:
        by_patient = summaries.by_patient(study.table)
        tables.append((table_path(patients, summaries.PATIENT_COLUMNS), iter([by_patient])))
    folders = {kind: output_folder(path, kind) for kind, path in pictures.items() if path}
    for file, parts in tables:
        write_table(file, parts)
    if folders or features or ome_zarr:
        with open_engine("export", **compute) as engine:
            if features:
                _write_features(study, engine, method, features)
            if folders:
                _write_pictures(study, engine, folders)
            if ome_zarr:
                from exudask.jobs.ome_export import write_ome_zarr

                write_ome_zarr(study, engine, output_folder(ome_zarr, "OME-Zarr pictures"))
    return Exported.of(study)


def _write_features(study: Study, engine: Engine, name: str | None, path: str | Path) -> None:
    from exudask.jobs.features import stored_features
    from exudask.methods.registry import load_method

    method = load_method(name or "multimodel")
    file = table_path(path, ["photo_id", "source", *method.feature_names[:1]])
    rows = study.readable
    values = stored_features(study.store, engine, method, list(study.catalogue.items(rows)))
    described = pd.DataFrame(values, rows.index, list(method.feature_names))
    write_table(file, [study.table[["photo_id", "source"]].join(described)])


def _write_pictures(study: Study, engine: Engine, folders: dict[str, Path]) -> None:
    def files(source: str) -> Iterator[Path]:
        return (file_in(folder, source, _EXTENSIONS[kind]) for kind, folder in folders.items())

    # An earlier export's empty mask must not stand for a photograph that is now unjudged.
    for source in study.table["source"][study.table["status"].isin(["ungradable", "failed"])]:
        for file in files(source):
            file.unlink(missing_ok=True)
    judged = study.judged
    tasks = (
        partial(_render, study.store, item, tuple(folders))
        for item in study.catalogue.items(judged)
    )
    # The files are written here, since workers need not share this machine's disk.
    for source, contents in zip(
        judged["source"], engine.map(tasks, "export pictures", len(judged)), strict=True
    ):
        for file, content in zip(files(source), contents, strict=True):
            with whole_file(file) as draft:
                draft.write_bytes(content)


def _render(store: Snapshot, item: Item, kinds: tuple[str, ...]) -> list[bytes]:
    assert item.result
    levels, transform = levels_of(store, item)
    level, contents = item.result["mask_level"], {}
    mask = original_mask(levels, level, transform)
    if "masks" in kinds:
        contents["masks"] = (
            encode(mask * np.uint8(255), ".png") if level else _empty_mask(mask.shape)
        )
    if "probabilities" in kinds:
        contents["probabilities"] = encode(transform.to_original(levels), ".png")
    if "overlays" in kinds:
        rgb = decode(
            store.blob(item.photo), index=item.photo["frame"], min_side=_OVERLAY_SIDE // 2
        ).rgb
        contents["overlays"] = encode(
            draw_overlay(shrink(rgb, _OVERLAY_SIDE), mask, item.result), ".jpg"
        )
    return [contents[kind] for kind in kinds]


@lru_cache(maxsize=16)
def _empty_mask(shape: tuple[int, int]) -> bytes:
    return encode(np.zeros(shape, np.uint8), ".png")
