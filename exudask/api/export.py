"""`export`: a run's tables and pictures as ordinary files."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import pandas as pd

from exudask.errors import UsageError
from exudask.execution.engine import Compute, Engine
from exudask.execution.schedulers import open_engine
from exudask.exporting.outputs import output_folder
from exudask.exporting.pictures import write_pictures
from exudask.exporting.tables import table_path, write_table
from exudask.study.eyes_and_patients import EYE_COLUMNS, PATIENT_COLUMNS, by_eye, by_patient
from exudask.study.results_table import RESULT_COLUMNS
from exudask.study.study import LESION_COLUMNS, Study


@dataclass(frozen=True)
class Exported:
    """`rows` were chosen, and `judged` ones have pictures. The rest is as in `Status`."""

    rows: int
    judged: int
    pending: int
    listing_unfinished: bool

    @classmethod
    def of(cls, study: Study) -> Exported:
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
    pictures["OME-Zarr pictures"] = ome_zarr
    named = list(filter(None, (table, lesions, eyes, patients, features, *pictures.values())))
    if not named:
        raise UsageError("Name something to export, such as --table results.csv.")
    if len({Path(path).resolve() for path in named}) < len(named):
        raise UsageError("Give each export a file or folder of its own.")
    only_features = features and len(named) == 1  # These need no run.
    study = Study(
        store, method=None if only_features else method, run=run, where=where, since=since
    )
    tables: list[tuple[Path, Iterable[pd.DataFrame]]] = []
    if table:
        tables.append((table_path(table, RESULT_COLUMNS[:5]), [study.table]))
    if lesions:
        tables.append((table_path(lesions, LESION_COLUMNS[:3]), study.lesion_parts()))
    each_eye = by_eye(study.table) if eyes or patients else None
    if eyes:
        tables.append((table_path(eyes, EYE_COLUMNS), [each_eye]))
    if patients:
        tables.append((table_path(patients, PATIENT_COLUMNS), [by_patient(each_eye)]))
    folders = {kind: output_folder(path, kind) for kind, path in pictures.items() if path}
    for file, parts in tables:
        write_table(file, parts)
    if folders or features:
        with open_engine("export", **compute) as engine:
            if features:
                _write_features(study, engine, method, features)
            if folders:
                write_pictures(study, engine, folders)
    return Exported.of(study)


def _write_features(study: Study, engine: Engine, name: str | None, path: str | Path) -> None:
    from exudask.learning.features import stored_features
    from exudask.methods.abilities import describing
    from exudask.methods.registry import load_method

    method = describing(load_method(name or "multimodel"))
    file = table_path(path, ["photo_id", "source", *method.feature_names[:1]])
    rows = study.readable
    values = stored_features(
        study.store, engine, method, list(study.catalogue.items(rows)), keep=False
    )
    described = pd.DataFrame(values, rows.index, list(method.feature_names))
    write_table(file, [study.table[["photo_id", "source"]].join(described)])
