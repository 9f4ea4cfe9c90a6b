"""The commit protocol, which only a job's coordinator runs.

1. Claim the store with a record. Its number is the writer's epoch.
2. Workers write batches, named by that epoch, to places that are never reused.
3. Commit durable batches by creating the next numbered record, if it is absent. A writer that
   has been superseded finds the number taken, and stops.
4. Now and then, index the new batches' tables, write a checkpoint, and prune the log before it.
5. Sweep what is not committed, of this epoch and earlier ones: no later writer will commit it.
"""

import contextlib
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any

import pyarrow as pa

from exudask.errors import ExudaskError
from exudask.store import sections
from exudask.store.batch import Row, Written, new_path, seal, write_rows
from exudask.store.lease import NOTES, Lease, lease_path, wait_until_free
from exudask.store.log import Record, check_store, record_numbers, record_path
from exudask.store.snapshot import Snapshot

RECORDS_PER_CHECKPOINT = 64
BATCHES_PER_INDEX = 48


class Writer(Snapshot):
    """A snapshot that commits, and so stays current. Use it in a `with` statement."""

    def __init__(self, location: str | Path, *, create: bool = False) -> None:
        super().__init__(location)
        check_store(self.backend, create=create)
        self._groups: set[str] = set()
        self._unindexed: dict[str, pa.Table] = {}
        self._token = uuid.uuid4().hex
        wait_until_free(self.backend, self.state.epoch)
        self._oldest = min(record_numbers(self.backend), default=1)
        self.epoch = self.state.number + 1
        self._append({"set": {"epoch": self.epoch}})
        self._ensure_groups(NOTES)
        self._lease = Lease(self.backend, self.epoch)

    def __enter__(self) -> Writer:
        try:
            self.sweep()  # First, since a full disk may be what stopped the last job.
        except BaseException:
            self._lease.release()
            raise
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            if error is None:
                self.sweep()
        finally:
            self._lease.release()

    def commit(
        self, add: Sequence[Written] = (), *, drop: Iterable[str] = (), **settings: Any
    ) -> None:
        """Make batches visible, retire others and set fields of the state, all or nothing."""
        added = {batch.path: [batch.table.num_rows, batch.size] for batch in add}
        record: Record = {"add": added, "drop": list(drop), "set": settings}
        if not any(record.values()):
            return
        for path in added:
            self._ensure_groups(sections.section_of(path))
        self._append(record)
        self._unindexed |= {batch.path: batch.table for batch in add}
        if self.state.number - self._oldest >= RECORDS_PER_CHECKPOINT:
            self.checkpoint()
        for path in record["drop"]:
            self._unindexed.pop(path, None)
            self.backend.delete(path)

    def write(self, section: str, rows: list[Row]) -> list[Written]:
        return write_rows(self.backend, section, self.epoch, rows)

    def unindex(self, indexes: set[str]) -> None:
        """Stop using damaged indexes. The next checkpoint builds new ones."""
        paths = [path for path, entry in self.state.batches.items() if entry.index in indexes]
        self._append({"index": {"": paths}})

    def checkpoint(self) -> None:
        for section in set(self.state.sections()) - {sections.QUEUE}:
            loose = [
                path for path, entry in self.state.in_section(section).items() if not entry.index
            ]
            if len(loose) >= BATCHES_PER_INDEX:
                tables = [
                    self._unindexed.pop(p, None) or self.reader.rows(p, section) for p in loose
                ]
                index = new_path(sections.INDEX, self.epoch)
                seal(self.backend, index, pa.concat_tables(tables))
                self._ensure_groups(sections.INDEX)
                self._append({"index": {index: loose}})
        self._append(self.state.checkpoint())
        # Oldest first: `_append` relies on it.
        for number in range(self._oldest, self.state.number):
            self.backend.delete(record_path(number))
        self._oldest = self.state.number

    def _append(self, record: Record) -> None:
        last = self.state.number
        self._ensure_groups(sections.section_of(record_path(1)))
        created = self.backend.create_group(record_path(last + 1), record | {"by": self._token})
        # Our number may be free only because a later writer pruned it. Then the last is gone too.
        if not created or (last and self.backend.attributes(record_path(last)) is None):
            raise ExudaskError(f"Another job has taken over writing to {self.backend.url}.")
        self.state.apply(record)

    def _ensure_groups(self, path: str) -> None:
        while path and path not in self._groups:
            if self.backend.attributes(path) is None:
                self.backend.put_group(path)
            self._groups.add(path)
            path = sections.section_of(path)

    def sweep(self, *, strictly: bool = False) -> None:
        """Delete what is not committed. No task of this writer may be running."""
        children, tolerated = self.backend.children, [] if strictly else [OSError]
        present = set(children(""))
        folders = [kind for kind in (*sections.FLAT, sections.INDEX) if kind in present]
        folders += [
            f"{kind}/{name}" for kind in present & {*sections.NESTED} for name in children(kind)
        ]
        live = {*self.state.batches, *(entry.index for entry in self.state.batches.values())}
        for folder in folders:
            for name in children(folder):
                epoch, path = name.partition("-")[0], f"{folder}/{name}"
                if epoch.isdecimal() and int(epoch) <= self.epoch and path not in live:
                    # A dead job's worker may still be writing there; the next sweep gets it.
                    with contextlib.suppress(*tolerated):
                        self.backend.delete(path)
        for name in children(NOTES):
            if name.startswith("lease-") and int(epoch := name.partition("-")[2]) < self.epoch:
                self.backend.delete(lease_path(int(epoch)))
