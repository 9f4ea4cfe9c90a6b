"""Rebuilding a damaged log from the batches' stamps, and from whatever records are left."""

import contextlib
import uuid
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from exudask.errors import Damaged, ExudaskError
from exudask.store import sections
from exudask.store.backend import Backend
from exudask.store.checksums import load, salvage, with_checksum
from exudask.store.lease import NOTES, leased_epochs, wait_until_free
from exudask.store.log import prune, read_record, read_state, record_numbers, record_path
from exudask.store.lost_runs import describe_lost_runs
from exudask.store.rewrite import Rewrite
from exudask.store.root import HEAD, LOG, check_store, put_root
from exudask.store.snapshot import Snapshot
from exudask.store.stamps import SETTINGS, SettingsCopy, Stamp, stamp_everything, unstamp
from exudask.store.state import Entry, Record, State, in_order
from exudask.store.strays import epoch_of, list_batches, strays


def rebuild_log(location: str | Path) -> bool:
    """Give a store a sound root and log, if it lacks either. Says whether it did."""
    store = Snapshot(location)
    backend, repaired = store.backend, False
    try:
        check_store(backend)
    except Damaged:
        put_root(backend, upgrading=True)
        repaired = True
    with contextlib.suppress(Damaged):
        read_state(backend, thoroughly=True)
        return repaired
    wait_until_free(backend)
    backend.require_atomic_creation(NOTES, {})
    if not (has_stamps := check_store(backend).is_current):
        put_root(backend, upgrading=True)
    present = [p for p in list_batches(backend) if sections.section_of(p) != sections.INDEX]
    state = store.state = _salvaged_state(store, present, has_stamps)
    _leave_out_the_forgotten(store)
    describe_lost_runs(store)
    # The record comes last, so an interrupted repair is simply made again.
    stamp_everything(backend, state)
    unstamp(backend, strays(state, present))
    record = Record(
        uuid.uuid4().hex, state.number, state.batches, set=state.settings(), checkpoint=True
    )
    if not backend.create_group(record_path(state.number), with_checksum(record)):
        raise ExudaskError(f"Another job has taken over writing to {backend.url}.")
    prune(backend, state.number)
    return True


def _salvaged_state(store: Snapshot, present: list[str], has_stamps: bool) -> State:
    backend, records = store.backend, _surviving_records(store.backend)
    logged = {path: entry for record in records for path, entry in record.add.items()}
    found = backend.each(partial(_stamp_of, store, logged, has_stamps), present)
    stamps = {path: stamp for path, stamp in zip(present, found, strict=True) if stamp}
    settings = salvage(backend, SETTINGS, SettingsCopy) or SettingsCopy(0, {})
    confirmed = max([settings.number, *(stamp.number for stamp in stamps.values())])
    # Only the newest record can be ahead of the stamps.
    dropped = set(records[-1].drop if records and records[-1].number >= confirmed else ())

    state = State(batches=in_order({p: s.entry for p, s in stamps.items() if p not in dropped}))
    state.take(settings.set)
    for record in records:
        if record.number > settings.number:
            state.take(record.set)
    taken = [*record_numbers(backend), *record_numbers(backend, HEAD), *leased_epochs(backend)]
    state.number = state.epoch = max([confirmed, *taken, *map(epoch_of, list_batches(backend))]) + 1
    return state


def _surviving_records(backend: Backend) -> list[Record]:
    records = []
    for folder in (LOG, HEAD):
        for number in record_numbers(backend, folder):
            with contextlib.suppress(ValueError):
                records.append(read_record(backend, number, folder))
    return sorted(filter(None, records), key=lambda record: record.number)


def _stamp_of(
    store: Snapshot, logged: dict[str, Entry], has_stamps: bool, path: str
) -> Stamp | None:
    """A batch's stamp, or one made up for it. None if it is known to be no part of the store."""
    backend = store.backend
    if not backend.children(path):
        return None
    with contextlib.suppress(ValueError):  # A garbled stamp is a stamp all the same.
        if stamp := load(backend, path, Stamp):
            return stamp
        if path not in logged and (has_stamps or not backend.exists(path)):
            return None
    if path in logged and logged[path].place:
        entry = logged[path]
        return Stamp(0, Entry(entry.rows, entry.size, place=entry.place))
    rows, size = 1, 0
    with contextlib.suppress(Damaged):  # `repair` deals with that.
        table = store.reader.table(path)
        rows = table.num_rows
        if "length" in table.column_names:
            size = pc.max(pc.add(table["offset"], table["length"])).as_py() or 0
    written = round(backend.modified(path) * 1e6) if backend.exists(path) else 0
    return Stamp(0, Entry(rows, size, place=(epoch_of(path), written)))


def _leave_out_the_forgotten(store: Snapshot) -> None:
    """A backup that was copied over the store, or a killed `forget`, can leave them in a batch."""
    state = store.state

    def matches(section: str, column: str, values: pa.Array) -> dict[str, pa.Table]:
        found = {}
        for path in state.in_section(section):
            with contextlib.suppress(Damaged):
                rows = store.reader.rows(path, section)
                if pc.any(pc.is_in(rows[column], values)).as_py():
                    found[path] = rows
        return found

    lifted: dict[str, bool | None] = {}
    for path in state.in_section(sections.FORGOTTEN):
        with contextlib.suppress(Damaged):
            entries = store.reader.rows(path, sections.FORGOTTEN).to_pylist()
            lifted |= {row["sha256"]: row["lifted"] for row in entries}
    hashes = pa.array([each for each in lifted if not lifted[each]], pa.string())
    if not (lifted and (tables := matches(sections.PHOTOS, "sha256", hashes))):
        return
    photos = pa.concat_tables(tables.values()).filter(pc.field("sha256").isin(hashes))
    for section in state.sections():
        column = "uri" if section == sections.QUEUE else "photo_id"
        if column not in sections.schema(section).names:
            continue
        values = photos[column].drop_null().combine_chunks()
        for path, rows in matches(section, column, values).items():
            others = rows.filter(~pc.field(column).isin(values)).to_pylist()
            place = state.batches[path].place
            # If it cannot be copied, its deletion had begun, and so it has a successor.
            with contextlib.suppress(Damaged):
                for new in Rewrite(store, state.epoch, [path], others)():
                    state.batches[new.path] = Entry(new.table.num_rows, new.size, place=place)
            del state.batches[path]
    # Stored measures count the photographs too, and may name them in a breakdown.
    measures = state.in_section(sections.EVALUATIONS)
    state.batches = in_order({p: e for p, e in state.batches.items() if p not in measures})
