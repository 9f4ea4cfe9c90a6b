"""The commit log: numbered records that say which batches exist."""

from dataclasses import asdict, dataclass, field
from typing import Any

from exudask.errors import Damaged, ExudaskError, UsageError
from exudask.store import sections
from exudask.store.backend import Backend

FORMAT_VERSION = 1
LOG = "log"

type Record = dict[str, Any]


@dataclass
class Entry:
    """A committed batch, and the index that holds a copy of its table, if one does."""

    rows: int
    size: int
    index: str | None = None


@dataclass
class State:
    """What the records up to `number` add up to. `epoch` is the last writer's first record."""

    number: int = 0
    epoch: int = 0
    batches: dict[str, Entry] = field(default_factory=dict)
    runs: dict[str, dict[str, Any]] = field(default_factory=dict)
    current_run: str | None = None
    listing_unfinished: bool = False

    def apply(self, record: Record) -> None:
        self.number += 1
        for name, value in record.get("set", {}).items():
            setattr(self, name, value)
        added = {path: Entry(*entry) for path, entry in record.get("add", {}).items()}
        if dropped := record.get("drop"):
            self._replace(dropped, added)
        self.batches.update(added)
        for index, paths in record.get("index", {}).items():
            for path in paths:
                self.batches[path].index = index or None

    def _replace(self, dropped: list[str], added: dict[str, Entry]) -> None:
        gone = set(dropped)
        # An index would keep a dropped batch's rows, and those may have to be forgotten.
        stale = {self.batches[path].index for path in gone}
        last = {sections.section_of(path): path for path in self.batches if path in gone}
        batches: dict[str, Entry] = {}
        for path, entry in self.batches.items():
            if path not in gone:
                batches[path] = Entry(entry.rows, entry.size) if entry.index in stale else entry
            elif last[section := sections.section_of(path)] == path:
                # A successor takes its forerunners' place, so rows committed since still win.
                batches.update(
                    {p: e for p, e in added.items() if sections.section_of(p) == section}
                )
        self.batches = batches

    def in_section(self, section: str) -> dict[str, Entry]:
        return {p: entry for p, entry in self.batches.items() if sections.section_of(p) == section}

    def sections(self) -> list[str]:
        return sorted({sections.section_of(path) for path in self.batches})

    def checkpoint(self) -> Record:
        """A record that needs no earlier one."""
        whole = asdict(self)
        batches = whole.pop("batches")
        del whole["number"]
        add = {path: list(entry.values()) for path, entry in batches.items()}
        return {"checkpoint": True, "set": whole, "add": add}


def record_path(number: int) -> str:
    return f"{LOG}/{number:012d}"


def record_numbers(backend: Backend) -> list[int]:
    return [int(name) for name in backend.children(LOG) if name.isdecimal()]


def check_store(backend: Backend, *, create: bool = False) -> None:
    """Make sure that this is a store that we can read. One is created only where nothing is."""
    try:
        attributes = backend.attributes("")
    except ValueError:
        raise Damaged(f"The store's {backend.url}/zarr.json is damaged.") from None
    if attributes is None and not backend.children(""):
        if not create:
            raise UsageError(f"There is no store at {backend.url}.")
        backend.create_group("", {"exudask": {"format": FORMAT_VERSION}})
    elif attributes is None or "exudask" not in attributes:
        raise UsageError(f"{backend.url} is not an exudask store, so it was left as it is.")
    elif (version := attributes["exudask"]["format"]) > FORMAT_VERSION:
        raise ExudaskError(f"{backend.url} has the newer store format {version}: upgrade exudask.")


def read_state(backend: Backend) -> State:
    """Replay the log from its last checkpoint."""
    numbers = record_numbers(backend)
    while True:
        try:
            return _replay(backend, max(numbers, default=0))
        except Damaged:
            # A writer may have made a checkpoint meanwhile, and pruned what we were reading.
            earlier, numbers = numbers, record_numbers(backend)
            if numbers == earlier:
                raise


def _replay(backend: Backend, newest: int) -> State:
    records: list[Record] = []
    for number in range(newest, 0, -1):
        try:
            record = backend.attributes(record_path(number))
            if record is None and number == newest:
                continue  # A killed writer made the record's folder, and no more.
        except ValueError:
            record = None
        if not record:
            raise Damaged(f"The store's record {record_path(number)} is damaged: restore a backup.")
        records.append(record | {"number": number})
        if record.get("checkpoint"):
            break
    state = State(number=records[-1]["number"] - 1 if records else 0)
    for record in reversed(records):
        state.apply(record)
    return state
