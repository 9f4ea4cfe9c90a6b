"""Finding damaged chunks, and setting aside what they held so that it is computed again."""

import contextlib
from dataclasses import dataclass

from msgspec import Struct

from exudask.errors import Damaged
from exudask.store import sections
from exudask.store.batch import Row, Written
from exudask.store.checksums import load, salvage, with_checksum
from exudask.store.lease import NOTES
from exudask.store.rewrite import Rewrite, rewrites
from exudask.store.snapshot import Snapshot
from exudask.store.stamps import Stamp
from exudask.store.writer import Writer

_NOTE = f"{NOTES}/damage"


@dataclass(frozen=True)
class Damage:
    """A damaged batch or index, and the keys of its unreadable rows: None if its table is lost."""

    path: str
    keys: list[str] | None


class _Note(Struct):
    paths: list[str]


def find_damage(store: Snapshot, path: str) -> Damage | None:
    """Check a batch or index. One whose stamp alone is harmed has no unreadable rows."""
    try:
        stamp_is_sound = bool(load(store.backend, path, Stamp)) or store.backend.exists(path)
    except ValueError:
        stamp_is_sound = False
    return inspect(store, path) or (None if stamp_is_sound else Damage(path, []))


def inspect(store: Snapshot, path: str) -> Damage | None:
    """Read all of one batch or index."""
    reader = store.reader
    try:
        table = reader.table(path)
    except Damaged:
        return Damage(path, None)
    if sections.section_of(path) == sections.INDEX:
        return None

    def readable(row: Row) -> bool:
        try:
            if row.get("length"):
                reader.blob(row)
            if row.get("slot") is not None:
                reader.probability(row)
        except Damaged:
            return False
        return has_lesions or not sections.has_lesions(row)

    rows, has_lesions = table.to_pylist(), True
    try:
        reader.lesions(list(filter(sections.has_lesions, rows)))
    except Damaged:
        has_lesions = False
    keys = [row[table.column_names[0]] for row in rows if not readable(row)]
    return Damage(path, keys) if keys else None


def note_damage(store: Snapshot, damage: list[Damage]) -> None:
    """Leave word for the next writer. This takes no lock, so it works beside a running job."""
    store.backend.put_group(_NOTE, with_checksum(_Note([each.path for each in damage])))


def repair(writer: Writer) -> None:
    """Drop the rows that a check found damaged, and queue such photographs to be read again."""
    note = salvage(writer.backend, _NOTE, _Note)
    if note is None:
        return
    damage = [found for path in note.paths if (found := find_damage(writer, path))]
    if damage:
        writer.unindex({each.path for each in damage})
    damage = [each for each in damage if each.path in writer.state.batches]
    tableless = [each.path for each in damage if each.keys is None]
    indexed = [path for path in tableless if writer.state.batches[path].index]
    writer.commit(drop=[path for path in tableless if path not in indexed])
    writer.commit(_copies_by_index(writer, indexed), drop=indexed)
    for each in damage:
        if each.keys is not None:
            _set_aside(writer, each.path, set(each.keys))
    writer.backend.delete_leaf(_NOTE)


def _copies_by_index(writer: Writer, paths: list[str]) -> list[Written]:
    """Successors of batches whose tables are left only in an index, if their bytes are whole."""
    copies = []
    for section in {sections.section_of(path) for path in paths}:
        groups = [[path] for path in paths if sections.section_of(path) == section]
        for rewrite in rewrites(writer, section, groups):
            with contextlib.suppress(Damaged):
                copies += rewrite()
    return copies


def _set_aside(writer: Writer, path: str, keys: set[str]) -> None:
    section = sections.section_of(path)
    key = sections.schema(section).names[0]
    [whole] = rewrites(writer, section, [[path]])
    rows = [row for row in whole.rows if row[key] not in keys]
    lost = [row for row in whole.rows if row[key] in keys]
    queue = []
    # A photograph keeps its row and its results, and a mask its label: only the bytes are gone.
    if section == sections.PHOTOS:
        queue = [row | {"size": 0, "modified": 0, "root": "", "problem": ""} for row in lost]
        rows += [row | {"length": None, "key": None} for row in lost]
    elif section == sections.TRUTH:
        rows += [row | {"length": None} for row in lost]
    successor = Rewrite(writer, writer.epoch, [path], rows)()
    writer.commit(successor + writer.write(sections.QUEUE, queue), drop=[path])
