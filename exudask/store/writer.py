"""The commit protocol, which only a job's coordinator runs. `docs/commits.md` gives the reasons.

1. Check the log against the batches, then claim the store with a record. Its number is the
   writer's epoch.
2. Workers write batches, named by that epoch, to places that are never reused.
3. Commit durable batches by creating the next numbered record, if it is absent. A writer that
   has been superseded finds the number taken, and stops.
4. Confirm the record: copy it to the head, stamp the batches it adds and unstamp those it drops.
5. Now and then, index the new batches' tables, write a checkpoint, and prune the log before it.
6. Sweep what is not committed, of this epoch and earlier ones: no later writer will commit it.
"""

import contextlib
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import pyarrow as pa

from exudask.errors import ExudaskError
from exudask.store import sections
from exudask.store.batch import Row, Written, new_path, seal, write_rows
from exudask.store.checksums import checked, with_checksum
from exudask.store.lease import NOTES, Lease, lease_path, leased_epochs, wait_until_free
from exudask.store.log import prune, read_state, record_numbers, record_path
from exudask.store.root import HEAD, LOG, check_store, put_root
from exudask.store.snapshot import Snapshot
from exudask.store.stamps import copy_settings, stamp, stamp_everything, unstamp
from exudask.store.state import Entry, Record
from exudask.store.strays import check_strays, epoch_of, list_batches, strays

RECORDS_PER_CHECKPOINT = 64
BATCHES_PER_INDEX = 48


class Writer(Snapshot):
    """A snapshot that commits, and so stays current. Use it in a `with` statement."""

    def __init__(self, location: str | Path, *, create: bool = False) -> None:
        super().__init__(location)
        self._root = check_store(self.backend, create=create)
        self._groups = {NOTES}
        self._unindexed: dict[str, pa.Table] = {}
        self._token = uuid.uuid4().hex
        self._confirmed = self._in_doubt = False
        wait_until_free(self.backend)
        self.state = read_state(self.backend, thoroughly=True)
        self.backend.require_atomic_creation(NOTES, {})
        if not self._root.is_current:
            put_root(self.backend, upgrading=True)
        self._oldest = min(record_numbers(self.backend), default=1)
        self.epoch = self.state.number + 1
        self._append(set={"epoch": self.epoch})
        self._lease = Lease(self.backend, self.epoch)

    def __enter__(self) -> Self:
        try:
            self.sweep()  # First, since a full disk may be what stopped the last job.
            if not self._root.is_current:
                self._upgrade()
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
        """Make batches visible, retire others and change `Settings`, all or nothing."""
        added = {batch.path: Entry(batch.table.num_rows, batch.size) for batch in add}
        dropped = list(drop)
        if not (added or dropped or settings):
            return
        self._ensure_groups(*map(sections.section_of, added))
        self._append(add=self.state.placed(added, dropped), drop=dropped, set=settings)
        self._unindexed |= {b.path: b.table for b in add if not b.path.startswith(sections.QUEUE)}
        for path in dropped:
            self._unindexed.pop(path, None)
            self.backend.delete(path)
        if self.state.number - self._oldest >= RECORDS_PER_CHECKPOINT:
            self.checkpoint()

    def write(self, section: str, rows: list[Row]) -> list[Written]:
        return write_rows(self.backend, section, self.epoch, rows)

    def unindex(self, indexes: set[str]) -> None:
        """Stop using damaged indexes. The next checkpoint builds new ones."""
        paths = [path for path, entry in self.state.batches.items() if entry.index in indexes]
        self._append(index={"": paths})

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
                self._append(index={index: loose})
        self._restate()

    def _restate(self) -> None:
        self._append(checkpoint=True, add=self.state.batches, set=self.state.settings())
        prune(self.backend, self.state.number)
        self._oldest = self.state.number

    def _upgrade(self) -> None:
        """Each step can be done again, and only the last makes anyone rely on the others."""
        self.backend.restrict()
        stamp_everything(self.backend, self.state)
        self._restate()
        put_root(self.backend, upgrading=False)
        self._root = check_store(self.backend)

    def _append(self, **fields: Any) -> None:
        self._ensure_groups(LOG, HEAD)
        self._confirm()  # A kill or an error may have come between the last record and that.
        last = self.state.number
        attributes = with_checksum(Record(self._token, last + 1, **fields))
        record = checked(attributes, Record)  # What could not be read back is never written.
        self._in_doubt = True
        created = self.backend.create_group(record_path(last + 1), attributes)
        # Our number may be free only because a later writer pruned it. Then the last is gone too.
        if not created or (last and not self.backend.exists(record_path(last))):
            read_state(self.backend)  # Unless the log has been damaged under us.
            raise ExudaskError(f"Another job has taken over writing to {self.backend.url}.")
        self.state.apply(record)
        self._confirmed = self._in_doubt = False
        self._confirm()

    def _confirm(self) -> None:
        record = self.state.newest
        if record and not self._confirmed:
            self.backend.put_group(record_path(record.number, HEAD), with_checksum(record))
            if not record.checkpoint:
                stamp(self.backend, record.number, {p: self.state.batches[p] for p in record.add})
                unstamp(self.backend, record.drop)
            if record.set:
                copy_settings(self.backend, self.state)
            self.backend.delete_leaf(record_path(record.number - 1, HEAD))
        self._confirmed = True

    def _ensure_groups(self, *paths: str) -> None:
        for path in paths:
            while path and path not in self._groups:
                if not self.backend.exists(path):
                    self.backend.put_group(path)
                self._groups.add(path)
                path = sections.section_of(path)

    def sweep(self, *, strictly: bool = False) -> None:
        """Delete what is not committed. No task of this writer may be running."""
        if self._in_doubt:  # Ctrl-C cut a commit short, which may well have taken effect.
            return
        present = [path for path in list_batches(self.backend) if epoch_of(path) <= self.epoch]
        if self._root.is_current:
            check_strays(self.backend, self._root, self.state, present)
        for path in strays(self.state, present):
            # A dead job's worker may still be writing there; the next sweep gets it.
            with contextlib.suppress(*[] if strictly else [OSError]):
                self.backend.delete(path)
        for epoch in leased_epochs(self.backend):
            if epoch < self.epoch:
                self.backend.delete_leaf(lease_path(epoch))
