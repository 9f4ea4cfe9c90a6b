"""Recognising our own pictures in a folder without a ledger, such as exudask 0.1 wrote.

A picture is ours if it shows exactly what one of the store's runs found. An overlay cannot be
compared so, nor can a forgotten photograph's picture: those must be encoded as we encode them.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import zarr
from zarr.core.buffer import default_buffer_prototype
from zarr.storage import MemoryStore

from exudask.atomic_files import Content
from exudask.execution.engine import Engine
from exudask.exporting.ledger import Entry, checksum, read_content
from exudask.exporting.outputs import name_for
from exudask.exporting.photograph import Photograph, is_judged
from exudask.exporting.pictures import Kind
from exudask.lesion_types import EXUDATES
from exudask.rendering.pictures import encode
from exudask.store import sections
from exudask.store.runs import all_runs
from exudask.study.catalogue import Catalogue, Item
from exudask.study.items import is_outlined, truth_of
from exudask.study.study import Study

_OME_FILE = re.compile(r"(labels/((exudates|truth)/)?)?((\d+/)?zarr\.json|\d+/c/\d+/\d+/\d+)")
_PHOTOGRAPH = re.compile(r"(?i).*\.(jpe?g|png|tiff?|bmp|ppm|webp|jp2|dcm)(#\d+)?")
_DRAFT = re.compile(r"(.*/)?\.[0-9a-f]{32}")


def recognise(folder: Path, kind: Kind, study: Study, engine: Engine) -> list[Entry]:
    """Entries for all that may have been ours. Those that are in doubt have no checksum."""
    extension = kind.extensions[0]
    if not (unsettled := set(_names_in(folder, Path(f"any{extension}").suffix))):
        return []
    entries: dict[str, Entry] = {}
    for run in sorted(all_runs(study.store), key=lambda run: run != study.run):
        catalogue = Catalogue(study.store, run.name)
        pairs = [
            (name, item)
            for item in catalogue.items(catalogue.table)
            for name in _names_of(item, extension) & unsettled
        ]
        tasks = (
            _check(kind, Photograph(study.store, run, item, study.lesion_type), folder / name)
            for name, item in pairs
        )
        sums = engine.map(tasks, "check earlier pictures", len(pairs))
        for (name, item), found in zip(pairs, sums, strict=True):
            if found or name not in entries:
                entries[name] = Entry(name, item.photo["photo_id"], "", found)
        unsettled -= {name for name, entry in entries.items() if entry.checksum}
        if not unsettled:
            break

    forgot = study.store.table(sections.FORGOTTEN).num_rows > 0
    pseudonymised = study.catalogue.is_pseudonymised
    for name in unsettled - entries.keys():
        content, source = read_content(folder / name), name.removesuffix(extension)
        named_so, encoded_so = _PHOTOGRAPH.fullmatch(source), _is_encoded_as_ours(content)
        if _DRAFT.fullmatch(source) or (forgot and encoded_so and (named_so or pseudonymised)):
            entries[name] = Entry(name, "", "", checksum(content))
        elif named_so or encoded_so:
            entries[name] = Entry(name, "", "", "")
    return list(entries.values())


def _names_in(folder: Path, suffix: str) -> Iterator[str]:
    for parent, folders, files in folder.walk():
        trees = [name for name in folders if name.endswith(".zarr")]
        folders[:] = set(folders).difference(trees)
        for path in (parent / name for name in files + trees if name.endswith(suffix)):
            if not path.is_symlink():
                yield path.relative_to(folder).as_posix()


def _names_of(item: Item, extension: str) -> set[str]:
    """Its name now, before a namesake came, and before it had a pseudonym."""
    sources = (item.source, re.sub(r"~[0-9a-f]{8}", "", item.source), item.photo["source"])
    return {name_for(source, extension) for source in sources}


def _check(kind: Kind, photograph: Photograph, path: Path) -> Callable[[], str]:
    """A task that gives the picture's checksum if it is ours. It carries only what it compares."""
    content = read_content(path)
    if not (is_judged(photograph.item) and _is_encoded_as_ours(content)):
        return partial(str, "")
    found = checksum(content)
    if isinstance(content, dict):
        labels = {name: data for name, data in content.items() if not name[0].isdigit()}
        return partial(_if_true, found, _has_our_labels, photograph, labels)
    if kind.of_one_type:
        return partial(_if_true, found, _has_our_pixels, kind, photograph, content)
    return partial(str, found)


def _if_true(text: str, test: Callable[..., bool], *arguments: Any) -> str:
    return text if test(*arguments) else ""


def _is_encoded_as_ours(content: Content) -> bool:
    """An editor adds metadata, or compresses in another way."""
    if isinstance(content, dict):
        return "zarr.json" in content and all(map(_OME_FILE.fullmatch, content))
    if content.startswith(b"\x89PNG"):
        fastest = content[37:41] == b"IDAT" and content[42:43] < b"\x40"
        return fastest and content.endswith(b"IEND\xaeB`\x82")
    tables = encode(np.zeros((8, 8, 3), np.uint8), ".jpg").partition(b"\xff\xc0")[0]
    return content.startswith(tables) and content.endswith(b"\xff\xd9")


def _has_our_pixels(kind: Kind, photograph: Photograph, png: bytes) -> bool:
    expected: Any = kind.render(photograph)
    files = (np.frombuffer(data, np.uint8) for data in (png, expected[".png"]))
    pictures: list[Any] = [cv2.imdecode(file, cv2.IMREAD_UNCHANGED) for file in files]
    return np.array_equal(*pictures)


def _has_our_labels(photograph: Photograph, files: dict[str, bytes]) -> bool:
    store, item = photograph.store, photograph.item
    expected = {EXUDATES: photograph.mask(EXUDATES)}
    if "labels/truth/zarr.json" in files:
        if not is_outlined(item):
            return False
        expected["truth"] = truth_of(store, item)
    as_buffer = default_buffer_prototype().buffer.from_bytes
    try:
        root = zarr.open_group(MemoryStore({n: as_buffer(b) for n, b in files.items()}), mode="r")
        found = {name: np.asarray(root[f"labels/{name}/0"])[0] for name in expected}
    except KeyError, ValueError, RuntimeError:
        return False
    return list(root.attrs) == ["ome"] and all(np.array_equal(found[n], expected[n]) for n in found)
