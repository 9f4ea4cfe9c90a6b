"""`export --ome-zarr`: judged photographs with their labels, for viewers such as napari."""

import shutil
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from exudask.jobs.engine import Engine
from exudask.jobs.items import is_outlined, mask_of, photo_of, truth_of
from exudask.jobs.outputs import file_in
from exudask.jobs.study import Study
from exudask.report.overlay import EXUDATE, TRUTH
from exudask.store.catalogue import Item
from exudask.store.ome import ome_zarr_files
from exudask.store.snapshot import Snapshot

_EXTENSION = ".ome.zarr"


def write_ome_zarr(study: Study, engine: Engine, folder: Path) -> None:
    """Write `folder/<source>.ome.zarr` for each judged photograph."""
    # An earlier export's empty label must not stand for a photograph that is now unjudged.
    for source in study.table["source"][study.table["status"].isin(["ungradable", "failed"])]:
        _remove(file_in(folder, source, _EXTENSION))
    judged = study.judged
    tasks = (partial(_render, study.store, item) for item in study.catalogue.items(judged))
    # The files are written here, since workers need not share this machine's disk.
    images = engine.map(tasks, "export OME-Zarr", len(judged))
    for source, files in zip(judged["source"], images, strict=True):
        _write_whole(file_in(folder, source, _EXTENSION), files)


def _render(store: Snapshot, item: Item) -> dict[str, bytes]:
    labels = {"exudates": (mask_of(store, item), EXUDATE)}
    if is_outlined(item):
        labels["truth"] = (truth_of(store, item), TRUTH)
    return ome_zarr_files(item.source, photo_of(store, item), labels)


def _write_whole(image: Path, files: dict[str, bytes]) -> None:
    """Zarr reads a missing chunk as zeros, so half an image would read as "no exudates"."""
    image.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=image.parent) as scratch:
        draft = Path(scratch, "new")
        for name, content in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)
        if image.exists():
            image.rename(Path(scratch, "old"))
        draft.rename(image)


def _remove(image: Path) -> None:
    if image.exists():
        shutil.rmtree(image)
