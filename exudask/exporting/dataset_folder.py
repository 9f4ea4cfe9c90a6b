"""`export --zarr`: a run's Dataset as one zarr group, on a disk or an object store.

The coordinator writes all metadata, and workers only chunks, each of which belongs to one
photograph. The group's own `zarr.json` comes last: without it, nothing opens the export. A chunk
that was never written reads as unknown, and never as an empty mask.
"""

import json
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import xarray as xr
import zarr
from zarr.codecs import BloscCodec
from zarr.storage import MemoryStore

from exudask.atomic_files import narrow, write_atomically
from exudask.errors import ExudaskError, UsageError
from exudask.execution.engine import Engine
from exudask.exporting.outputs import check_folder, output_folder
from exudask.inputs import locations
from exudask.inputs.walk import OUTPUT_MARKER
from exudask.lesion_types import LESION_TYPES
from exudask.study.dataset import PICTURES
from exudask.study.stacks import KINDS, Pictures
from exudask.study.study import Study

_KIND, _ROOT = "arrays", "zarr.json"
# The variables that the last export began to write, one a line.
_WRITTEN = ".exudask-variables"
_MOST_PER_TASK = 64
_CODEC = BloscCodec(cname="lz4", shuffle="bitshuffle")


class DatasetFolder:
    """Making one only looks."""

    def __init__(self, path: str | Path, study: Study) -> None:
        self._study, self._address = study, locations.to_address(str(path)).rstrip("/")
        self._is_local = not locations.is_url(self._address)
        if self._is_local:
            self._address = str(check_folder(self._address, _KIND))
        elif f"{self._address}/".startswith(f"{study.store.backend.url}/"):
            raise UsageError(f"{path} lies inside the store: write it elsewhere.")
        self._system, self._path = locations.locate(self._address)
        # Listing by a prefix also finds nothing where there is no folder yet.
        listed = self._system.find(self._path, detail=True)
        self._times = {
            name.removeprefix(self._path).strip("/"): locations.remote_facts(details).modified
            for name, details in listed.items()
        }
        if self._times and OUTPUT_MARKER not in self._times and not self._is_local:
            raise UsageError(f"{path} already holds other files: give {_KIND} a new place.")
        # The marker is written once more when an export is whole. Where a file system lists only
        # when each file was created, the root's time tells.
        finished = self._times.get(OUTPUT_MARKER, 0) if _ROOT in self._times else np.inf
        if not self._is_local:
            finished = max(finished, self._times.get(_ROOT, 0))
        later = {name.partition("/")[0] for name, time in self._times.items() if time > finished}
        others = {name.partition("/")[0] for name in self._times} - {_ROOT}
        if _WRITTEN in self._times:
            others -= {*self._system.cat_file(f"{self._path}/{_WRITTEN}").decode().splitlines()}
        self.in_the_way = [f"{path}/{name}" for name in sorted(later | others) if name[0] != "."]

    def _clear(self) -> None:
        """Remove an earlier export, since its photographs may have had other places."""
        if _ROOT in self._times:
            self._system.rm_file(f"{self._path}/{_ROOT}")
        for name in self._times:
            if name != _ROOT and name[0] != ".":
                self._system.rm_file(f"{self._path}/{name}")
        if self._is_local and self._times:
            for folder, _, _ in Path(self._path).walk(top_down=False):
                if not any(folder.iterdir()) and folder != Path(self._path):
                    folder.rmdir()
        self._mark()

    def write(self, engine: Engine) -> None:
        study = self._study
        pictures = study.pictures(study.table)
        files = _without_pictures(study.to_xarray())
        root = files.pop(_ROOT)
        self._clear()
        self._put(_WRITTEN, "\n".join({name.partition("/")[0] for name in files}).encode())
        for name, content in files.items():
            self._put(name, content)
        size = max(1, min(_MOST_PER_TASK, len(pictures) // (4 * engine.slots)))
        starts = range(0, len(pictures), size)
        tasks = (partial(_write, self._address, pictures.part(at, at + size), at) for at in starts)
        for _ in engine.map(tasks, "export arrays", len(starts)):
            pass
        self._put(_ROOT, root)
        self._mark()

    def _put(self, name: str, content: bytes) -> None:
        if self._is_local:
            write_atomically(Path(self._path, name), content)
        else:
            self._system.pipe_file(f"{self._path}/{name}", content)

    def _mark(self) -> None:
        if self._is_local:
            output_folder(self._address, _KIND)
        else:
            self._put(OUTPUT_MARKER, f"{_KIND}\n".encode())


def _without_pictures(dataset: xr.Dataset) -> dict[str, bytes]:
    """The group's files by path: everything but the chunks of its pictures."""
    files: dict[str, Any] = {}
    store, columns = MemoryStore(files), dataset.drop_vars(PICTURES)
    # A user's column may be called anything, and here it names a folder.
    safe = {name: quote(str(name), " ()%").replace(".", "%2E") for name in columns.data_vars}
    columns.rename(safe).to_zarr(store, zarr_format=3, consolidated=False)
    for name in PICTURES:
        stack = dataset[name]
        fill = stack.encoding.get("_FillValue")
        zarr.create_array(
            store,
            name=name,
            shape=stack.shape,
            chunks=(1, *stack.data.chunksize[1:]),
            dtype=stack.encoding.get("dtype", stack.dtype),
            fill_value={"frame": 0, "probability": np.nan}.get(name, fill),
            compressors=_CODEC,
            chunk_key_encoding={"name": "default", "separator": "."},
            dimension_names=list(map(str, stack.dims)),
            attributes=stack.attrs | ({"_FillValue": fill} if fill else {}),
        )
    return {name: content.to_bytes() for name, content in files.items()} | _consolidated(store)


def _consolidated(store: MemoryStore) -> dict[str, bytes]:
    """The root, with a copy of all metadata, which xarray asks for. An export never changes."""
    group = zarr.open_group(store, mode="r")
    inline = {name: array.metadata.to_dict() for name, array in sorted(group.arrays())}
    copy = {"kind": "inline", "must_understand": False, "metadata": inline}
    return {_ROOT: json.dumps(group.metadata.to_dict() | {"consolidated_metadata": copy}).encode()}


def _write(address: str, pictures: Pictures, start: int) -> None:
    place = address if locations.is_url(address) else Path(address)
    try:
        arrays = {
            kind: zarr.open_array(place, path=kind, mode="r+", zarr_format=3) for kind in KINDS
        }
    except FileNotFoundError:
        raise ExudaskError(
            f"A worker cannot see {locations.printable(address)}: export to a shared disk or an "
            "object store."
        ) from None
    for position in range(len(pictures)):
        item = pictures.item(position, with_truth=True)
        for kind, array in arrays.items():
            for index, lesion_type in enumerate([""] if kind == "frame" else LESION_TYPES):
                if (picture := pictures.read(kind, item, lesion_type)) is not None:
                    where = (start + position, index) if lesion_type else start + position
                    array[where] = picture
                    if isinstance(place, Path):  # Zarr writes by the umask.
                        key = array.metadata.encode_chunk_key((start + position, index, 0, 0))
                        narrow(place / kind / key, place / kind / _ROOT)
