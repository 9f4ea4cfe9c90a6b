"""What a record of the log says, and what the records add up to."""

from collections import Counter
from typing import Annotated, Any

from msgspec import Meta, Struct, convert
from msgspec.structs import replace

from exudask.store.sections import section_of

#: Paths in a record are deleted, so none may lead out of its section.
type BatchPath = Annotated[str, Meta(pattern=r"^(\w[^/\\]*/){1,2}[0-9]+-[0-9a-f]+\Z")]


class Entry(Struct, array_like=True, frozen=True, forbid_unknown_fields=True):
    """A committed batch, and the index that holds a copy of its table, if one does.

    Batches are ordered by `place`, which starts with the number of a record.
    """

    rows: Annotated[int, Meta(ge=1)]
    size: Annotated[int, Meta(ge=0)]
    index: BatchPath | None = None
    place: tuple[int, ...] = ()


class Settings(Struct, forbid_unknown_fields=True):
    """All that a record can `set`. `epoch` is the number of the last writer's first record."""

    epoch: int = 0
    runs: dict[str, dict[str, Any]] = {}
    current_run: str | None = None
    listing_unfinished: bool = False


class Record(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One commit, `by` one writer. A `checkpoint` states everything, and needs no earlier one.

    `index` gives the batches of each new index, and under "" those that no longer have one.
    """

    by: str
    number: int = 0
    add: dict[BatchPath, Entry] = {}
    drop: list[BatchPath] = []
    index: dict[str, list[BatchPath]] = {}
    set: dict[str, Any] = {}
    checkpoint: bool = False

    def __post_init__(self) -> None:
        convert(self.set, Settings)


class State(Settings):
    """What the records up to `number` add up to. `newest` is the last of them."""

    number: int = 0
    batches: dict[str, Entry] = {}
    newest: Record | None = None

    def apply(self, record: Record) -> None:
        """Raises `KeyError` if the record names a batch that is not there."""
        added = self.placed(record.add, record.drop)
        self.number, self.newest = self.number + 1, record
        self.take(record.set)
        self.batches |= added
        if record.drop:
            gone = set(record.drop)
            # An index would keep a dropped batch's rows, and those may have to be forgotten.
            stale = {self.batches[path].index for path in gone} - {None}
            self.batches = in_order(
                {
                    path: replace(entry, index=None) if entry.index in stale else entry
                    for path, entry in self.batches.items()
                    if path not in gone
                }
            )
        for index, paths in record.index.items():
            for path in paths:
                self.batches[path] = replace(self.batches[path], index=index or None)

    def take(self, settings: dict[str, Any]) -> None:
        typed = convert(settings, Settings)
        for name in settings:
            setattr(self, name, getattr(typed, name))

    def placed(self, added: dict[str, Entry], dropped: list[str]) -> dict[str, Entry]:
        """Give places to the batches that the next record adds.

        A successor takes its last forerunner's place, so rows committed since then still win.
        """
        by_place = sorted((self.batches[path].place, section_of(path)) for path in dropped)
        vacated = {section: place for place, section in by_place}
        siblings = Counter(map(section_of, added))
        entries = {}
        for position, (path, entry) in enumerate(added.items()):
            place = vacated.get(section_of(path))
            if place is None or siblings[section_of(path)] > 1:
                place = (*(place or [self.number + 1]), position)
            entries[path] = entry if entry.place else replace(entry, place=place)
        return entries

    def in_section(self, section: str) -> dict[str, Entry]:
        return {path: entry for path, entry in self.batches.items() if section_of(path) == section}

    def sections(self) -> list[str]:
        return sorted({section_of(path) for path in self.batches})

    def paths(self) -> list[str]:
        """Every batch and index."""
        return [*self.batches, *{entry.index for entry in self.batches.values() if entry.index}]

    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Settings.__struct_fields__}


def in_order(batches: dict[str, Entry]) -> dict[str, Entry]:
    return dict(sorted(batches.items(), key=lambda batch: batch[1].place))
