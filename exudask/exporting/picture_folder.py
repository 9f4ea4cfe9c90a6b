"""Bringing folders of pictures up to date, without touching anybody's work.

Afterwards each picture of ours shows what the store now says of a photograph that `--where`
chooses. `--since` limits only which are added, so nightly exports add up.
"""

import hashlib
import os
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path

import pandas as pd

from exudask.atomic_files import narrow, private_folder, write_atomically
from exudask.errors import UsageError
from exudask.execution.engine import Engine
from exudask.exporting.ledger import (
    Entry,
    add_to_ledger,
    checksum,
    read_content,
    read_ledger,
    write_ledger,
)
from exudask.exporting.outputs import check_folder, check_inside, name_for, output_folder, refuse
from exudask.exporting.photograph import Photograph, is_judged
from exudask.exporting.pictures import Kind, Rendered
from exudask.exporting.unrecorded import recognise
from exudask.lesion_types import EXUDATES
from exudask.study.catalogue import Item
from exudask.study.study import Study
from exudask.version import __version__

_DRAFTS = ".exudask-drafts"


class PictureFolder:
    """Making one only looks. `scope` is the study's table as it would be without `--since`."""

    def __init__(
        self, path: str | Path, kind: Kind, study: Study, scope: pd.DataFrame, engine: Engine
    ) -> None:
        self.kind, self._study = kind, study
        other_type = kind.of_one_type and study.lesion_type != EXUDATES
        self._title = f"{kind.title} of {study.lesion_type}" if other_type else kind.title
        self._folder = check_folder(path, self._title)
        recorded = read_ledger(self._folder)
        self._entries: dict[str, list[Entry]] = {}
        self._gone: set[str] = set()
        for entry in recognise(self._folder, kind, study, engine) if recorded is None else recorded:
            if os.path.lexists(self._folder / entry.name):
                self._entries.setdefault(entry.name, []).append(entry)
            else:
                self._gone.add(entry.name)

        #: The table's rows whose files are to be written.
        self.due: set[int] = set()
        #: What would be replaced or removed, and is not as we wrote it.
        self.in_the_way: list[str] = []
        self.stale = set(self._entries)
        self._parents: set[Path] = set()
        held = {entry.photo_id for entries in self._entries.values() for entry in entries}
        rows = scope[scope.index.isin(study.table.index) | scope["photo_id"].isin(held)]
        rows = rows[rows["photo_id"] != ""]
        for row, item in _items(study, rows):
            self._plan(row, item)
        for name in sorted(self.stale):
            self._check_parent(name)
            if self._is_in_the_way(name):
                self.in_the_way.append(str(self._folder / name))

    def _plan(self, row: int, item: Item) -> None:
        basis, chosen = self._basis(item), row in self._study.table.index
        wanted = self.kind.extensions if is_judged(item) else self.kind.for_unjudged
        for extension in self.kind.extensions:
            name = name_for(item.source, extension)
            path, entries = self._folder / name, self._entries.get(name, [])
            self.stale.discard(name)
            if not chosen and {entry.basis for entry in entries} == {basis}:
                continue
            self._check_parent(name)
            if path.is_dir() and not extension.endswith(".zarr"):
                if extension in wanted:
                    raise UsageError(f"{path} is a folder, where a picture belongs: move it.")
                continue
            if ours := self._entry_of(name):
                self._entries[name] = [ours]  # A killed export leaves a second line.
            foreign = not ours and self._is_in_the_way(name)
            if foreign and not chosen:
                continue  # Somebody has taken an earlier night's picture over.
            if extension not in wanted:
                if os.path.lexists(path):
                    self.stale.add(name)
            elif not ours or ours.basis != basis:
                self.due.add(row)
                self.in_the_way += [str(path)] * foreign

    def begin(self, overwrite: bool) -> None:
        """Claim the folder, and remove what is stale."""
        self._overwrite = overwrite
        output_folder(self._folder, self._title)
        for parent in self._parents:
            for folder in takewhile(lambda path: path != self._folder, (parent, *parent.parents)):
                narrow(folder, self._folder)
        self._drafts = self._folder / _DRAFTS
        shutil.rmtree(self._drafts, ignore_errors=True)
        private_folder(self._drafts)
        for name in self.stale:
            self._remove(name)
        for name in self._gone:
            self._remove_emptied(name)
        self._record()

    def put(self, item: Item, rendered: Rendered) -> None:
        for extension in self.kind.extensions:
            name = name_for(item.source, extension)
            if not self._overwrite and self._is_in_the_way(name):  # An export can take hours.
                refuse([str(self._folder / name)], "The export stopped")
            if isinstance(rendered, str) or extension not in rendered:
                self._remove(name)
                continue
            content = rendered[extension]
            entry = Entry(name, item.photo["photo_id"], self._basis(item), checksum(content))
            add_to_ledger(self._folder, entry)
            write_atomically(self._folder / name, content, self._drafts)
            self._entries[name] = [entry]

    def finish(self) -> None:
        self._record()
        shutil.rmtree(self._drafts)

    def _record(self) -> None:
        entries = (entry for name in sorted(self._entries) for entry in self._entries[name])
        write_ledger(self._folder, entries)

    def _remove(self, name: str) -> None:
        path = self._folder / name
        self._entries.pop(name, None)
        if path.is_symlink() or path.is_file():
            path.unlink()
        elif path.is_dir() and name.endswith(".zarr"):  # Half of one would read as zeros.
            shutil.rmtree(path.rename(self._drafts / "removed"))
        else:
            return
        self._remove_emptied(name)

    def _remove_emptied(self, name: str) -> None:
        """A folder may bear a patient's name too."""
        self._check_parent(name)
        with suppress(OSError):
            for parent in Path(name).parents[:-1]:
                (self._folder / parent).rmdir()

    def _entry_of(self, name: str) -> Entry | None:
        """The line for what is at this name, if that is as we wrote it."""
        path = self._folder / name
        if name not in self._entries or path.is_symlink() or not path.exists():
            return None
        found = checksum(read_content(path))
        return next((e for e in reversed(self._entries[name]) if e.checksum == found), None)

    def _is_in_the_way(self, name: str) -> bool:
        path = self._folder / name
        if path.is_file() and not path.stat().st_size:  # As a power cut leaves one.
            return False
        if path.is_dir() and not name.endswith(".zarr"):  # It is never removed.
            return False
        return os.path.lexists(path) and not self._entry_of(name)

    def _check_parent(self, name: str) -> None:
        if (parent := (self._folder / name).parent) not in self._parents:
            check_inside(self._folder, parent)
            self._parents.add(parent)

    def _basis(self, item: Item) -> str:
        run = self._study.run and self._study.run.name
        rows = [item.result, item.truth, *item.masks.values()]
        # Where a row is stored changes when batches merge, and alters no picture.
        facts = [[r[c] for c in r if c not in ("batch", "offset", "slot")] for r in rows if r]
        described = repr((__version__, run, item.photo["photo_id"], item.photo["error"], facts))
        return hashlib.blake2b(described.encode(), digest_size=8).hexdigest()


def write_pictures(study: Study, engine: Engine, folders: Sequence[PictureFolder]) -> Counter[str]:
    """Fill folders that were begun. Gives how many photographs got no files, by the reason."""
    table = study.catalogue.table
    rows = table[table.index.isin(set[int]().union(*(folder.due for folder in folders)))]

    def work() -> Iterator[tuple[Item, list[PictureFolder]]]:
        for row, item in _items(study, rows):
            yield item, [folder for folder in folders if row in folder.due]

    tasks = (
        partial(
            _render,
            Photograph(study.store, study.run, item, study.lesion_type),
            [folder.kind for folder in wanting],
        )
        for item, wanting in work()
    )
    left_out = Counter[str]()
    # The files are written here, since workers need not share this machine's disk.
    results = engine.map(tasks, "export pictures", len(rows))
    for (item, wanting), contents in zip(work(), results, strict=True):
        for folder, rendered in zip(wanting, contents, strict=True):
            folder.put(item, rendered)
            left_out.update([rendered] if isinstance(rendered, str) else [])
    for folder in folders:
        folder.finish()
    return left_out


def _items(study: Study, rows: pd.DataFrame) -> Iterator[tuple[int, Item]]:
    """With the table's reason, which also says when a photograph may be of the other eye."""
    items = study.catalogue.items(rows)
    for row, reason, item in zip(rows.index, rows["reason"], items, strict=True):
        yield row, replace(item, result=item.result and item.result | {"reason": reason})


def _render(photograph: Photograph, kinds: list[Kind]) -> list[Rendered]:
    return [kind.render(photograph) for kind in kinds]
