"""The commit log: numbered records that say which batches exist. Reading it checks it."""

from msgspec.structs import replace

from exudask.errors import Damaged
from exudask.store import format_1
from exudask.store.backend import Backend
from exudask.store.checksums import checked, salvage
from exudask.store.root import HEAD, LOG, check_store, damaged
from exudask.store.stamps import SETTINGS, SettingsCopy
from exudask.store.state import Record, State
from exudask.store.strays import check_strays, list_batches


def record_path(number: int, folder: str = LOG) -> str:
    return f"{folder}/{number:012d}"


def record_numbers(backend: Backend, folder: str = LOG) -> list[int]:
    return [int(name) for name in backend.children(folder) if name.isdecimal()]


def read_record(backend: Backend, number: int, folder: str = LOG) -> Record | None:
    """None if there is no such record, and `ValueError` if it is damaged."""
    attributes = backend.attributes(record_path(number, folder))
    if attributes is None:
        return None
    record = checked(attributes, Record)
    if record.number not in (0, number):  # Those of format 1 do not state their number.
        raise ValueError("The record is in another's place.")
    return replace(record, number=number)


def prune(backend: Backend, before: int) -> None:
    """Delete what a checkpoint has made needless. Oldest first: a writer's fence relies on it."""
    for folder in (LOG, HEAD):
        for number in record_numbers(backend, folder):
            if number < before:
                backend.delete_leaf(record_path(number, folder))


def read_state(backend: Backend, *, thoroughly: bool = False) -> State:
    """Replay the log from its last checkpoint, or raise `Damaged`.

    The head shows whether the log's end is lost. Where there is none, or `thoroughly`, every batch
    that is there must be accounted for too.
    """
    listed = _listing(backend)
    while True:
        state = None
        try:
            state = _replay(backend, *listed)
            if thoroughly or not listed[0]:
                _compare_with_batches(backend, state)
            return state
        except Damaged:
            earlier, listed = listed, _listing(backend)
            if listed == earlier:
                raise
            # A writer is at work. It may have pruned what we were reading, or committed what we
            # took for strays, and it has checked the batches itself.
            if state:
                return state


def _compare_with_batches(backend: Backend, state: State) -> None:
    root = check_store(backend)
    if not (root.is_current or format_1.makes_sense(state)):
        raise damaged(backend, "a record of its log is garbled")
    settings = salvage(backend, SETTINGS, SettingsCopy)
    if settings and settings.number > state.number:
        raise damaged(backend, f"its record {record_path(settings.number)} is missing")
    check_strays(backend, root, state, list_batches(backend))


def _listing(backend: Backend) -> tuple[int, int]:
    """The head is written after its record, and so is listed before it."""
    head = max(record_numbers(backend, HEAD), default=0)
    return head, max(record_numbers(backend), default=0)


def _replay(backend: Backend, head: int, newest: int) -> State:
    records: list[Record] = []
    for number in range(newest, 0, -1):
        try:
            record = read_record(backend, number)
        except ValueError:
            raise damaged(backend, f"its record {record_path(number)} is garbled") from None
        if record is None and number == newest:
            continue  # A killed writer made the record's folder, and no more.
        if record is None:
            raise damaged(backend, f"its record {record_path(number)} is missing")
        records.append(record)
        if record.checkpoint:
            break
    state = State(number=records[-1].number - 1 if records else 0)
    for record in reversed(records):
        try:
            state.apply(record)
        except KeyError:
            path = record_path(record.number)
            raise damaged(backend, f"its record {path} names an unknown batch") from None
    if state.number < head:
        raise damaged(backend, f"its record {record_path(head)} is missing")
    return state
