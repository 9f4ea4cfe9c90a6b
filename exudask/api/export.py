"""`export`: a run's tables and pictures as ordinary files."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import pandas as pd

from exudask.errors import ExudaskError, UsageError
from exudask.execution.engine import Compute, Engine
from exudask.execution.schedulers import open_engine
from exudask.exporting import pictures
from exudask.exporting.changes import change_parts
from exudask.exporting.outputs import refuse
from exudask.exporting.picture_folder import PictureFolder, write_pictures
from exudask.exporting.subfields import subfield_parts
from exudask.exporting.tables import TableFile
from exudask.lesion_types import EXUDATES
from exudask.models.model import Model
from exudask.store.runs import all_runs
from exudask.store.snapshot import Snapshot
from exudask.study.selection import Where
from exudask.study.study import Study

if TYPE_CHECKING:
    from exudask.exporting.dataset_folder import DatasetFolder

type Target = str | Path | None


@dataclass(frozen=True)
class Exported:
    """`rows` were chosen, and `judged` ones have pictures. The next two are as in `Status`.

    `removed` counts stale pictures. `left_out` counts the photographs that got no DICOM, by reason.
    """

    rows: int
    judged: int
    pending: int
    listing_unfinished: bool
    removed: int = 0
    left_out: Mapping[str, int] = field(default_factory=dict)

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
    model: Model | Target = None,
    run: str | None = None,
    table: Target = None,
    lesions: Target = None,
    visits: Target = None,
    eyes: Target = None,
    patients: Target = None,
    subfields: Target = None,
    changes: Target = None,
    features: Target = None,
    masks: Target = None,
    probabilities: Target = None,
    overlays: Target = None,
    ome_zarr: Target = None,
    dicom: Target = None,
    zarr: Target = None,
    lesion_type: str = EXUDATES,
    where: Where | None = None,
    since: object = None,
    patient_column: str | None = None,
    overwrite: bool = False,
    **compute: Unpack[Compute],
) -> Exported:
    """Write the files that are named. Only judged photographs get pictures.

    `where` and `since` narrow everything to some rows of the table. `lesion_type` is that of
    `lesions`, `subfields`, `changes`, `masks` and `probabilities`. Where somebody's work would be
    lost, it raises `UsageError` before it writes anything, unless `overwrite` is true.

    >>> exudask.export("study.zarr", table="results.csv", masks="masks").judged
    """
    # Each kind of table, with what gives its parts. They are called once `study` is open.
    tables: list[tuple[Target, Callable[[], Iterable[pd.DataFrame]]]] = [
        (table, lambda: [study.table]),
        (lesions, lambda: study.lesion_parts()),
        (visits, lambda: [study.visits]),
        (eyes, lambda: [study.eyes]),
        (patients, lambda: [study.patients]),
        (subfields, lambda: subfield_parts(study, engine)),
        (changes, lambda: change_parts(study, engine)),
        (features, lambda: _features(study, engine, method)),
    ]
    kinds = [
        (masks, pictures.MASKS),
        (probabilities, pictures.PROBABILITIES),
        (overlays, pictures.OVERLAYS),
        (ome_zarr, pictures.OME_ZARR),
        (dicom, pictures.DICOM),
    ]
    named = [
        Path(path).expanduser().resolve() for path, _ in (*tables, *kinds, (zarr, None)) if path
    ]
    if not named:
        raise UsageError("Name something to export, such as --table results.csv.")
    if len(set(named)) < len(named):
        raise UsageError("Give each export a file or folder of its own.")
    if dicom and not find_spec("highdicom"):
        raise ExudaskError("--dicom needs highdicom: install exudask[dicom].")
    run = _run_with(store, method, model, run) if model else run
    only_features = features and len(named) == 1  # These need no run.
    study = Study(
        store,
        method=None if only_features else method,
        run=run,
        where=where,
        since=since,
        lesion_type=lesion_type,
        patient_column=patient_column,
    )
    with ExitStack() as stack:
        # Tables alone start no cluster.
        engine = cache(lambda: stack.enter_context(open_engine("export", **compute)))
        files = [TableFile(path, parts()) for path, parts in tables if path]
        folders = [
            PictureFolder(path, kind, study, study.catalogue.select(where), engine())
            for path, kind in kinds
            if path
        ]
        datasets = [_dataset_folder(zarr, study)] if zarr else []
        outputs: list[TableFile | PictureFolder | DatasetFolder] = [*files, *folders, *datasets]
        in_the_way = [name for output in outputs for name in output.in_the_way]
        if in_the_way and not overwrite:
            refuse(in_the_way)
        for folder in folders:  # First, since a table may lie in one.
            folder.begin(overwrite)
        for file in files:
            file.write()
        for dataset in datasets:
            dataset.write(engine())
        left_out = write_pictures(study, engine(), folders) if folders else Counter()
    removed = sum(len(folder.stale) for folder in folders)
    return replace(Exported.of(study), removed=removed, left_out=dict(left_out))


def _dataset_folder(path: str | Path, study: Study) -> DatasetFolder:
    from exudask.exporting.dataset_folder import DatasetFolder  # Only this needs xarray.

    return DatasetFolder(path, study)


def _run_with(
    store: str | Path, method: str | None, model: Model | str | Path, run: str | None
) -> str:
    """The run that `screen --model` means, or else the only one with this model."""
    from exudask.methods.registry import load_method, load_model
    from exudask.screening.run_choice import run_of

    if run is not None:
        raise UsageError("--run fixes the model, so give it alone.")
    loaded = load_model(model, method)
    runs = all_runs(Snapshot.open(store))
    names = [each.name for each in runs if each.model == loaded.digest]
    with suppress(UsageError):  # A user's graph may not run without its settings.
        if names[1:] and (plain := run_of(load_method(method, loaded)).name) in names:
            return plain
    if not names:
        raise UsageError("No run of the store has this model: use `exudask screen --model` first.")
    if len(names) > 1:
        raise UsageError(f"Several runs have this model; choose with --run: {', '.join(names)}.")
    return names[0]


def _features(
    study: Study, engine: Callable[[], Engine], name: str | None
) -> Iterator[pd.DataFrame]:
    from exudask.learning.features import stored_features
    from exudask.methods.abilities import describing
    from exudask.methods.registry import load_method

    method = describing(load_method(name or "multimodel"))
    names, columns = study.table[["photo_id", "source"]], list(method.feature_names)
    # The columns come first, so that a refusal does not wait for the work.
    yield names[:0].join(pd.DataFrame(columns=columns, dtype=float))
    rows = study.readable
    items = list(study.catalogue.items(rows))
    values = stored_features(study.store, engine(), method, items, keep=False)
    yield names.join(pd.DataFrame(values, rows.index, columns))
