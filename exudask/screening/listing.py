"""Listing the inputs a little at a time, and keeping the store's queue of unread files."""

import time

import pyarrow as pa
import pyarrow.compute as pc

from exudask.screening.identity import queue_row
from exudask.screening.inputs import Inputs
from exudask.screening.known_files import files_at_once
from exudask.screening.left_overs import LeftOvers
from exudask.screening.triage import Triage
from exudask.screening.watching import Watch
from exudask.store import sections
from exudask.store.batch import Row, write_table
from exudask.store.writer import Writer

_MOST_FILES = 20_000
_QUEUED = sections.schema(sections.QUEUE)


class Listing:
    """Commits new files to the queue before they are read, so that they show as pending."""

    def __init__(self, writer: Writer, triage: Triage, inputs: Inputs | None) -> None:
        self._writer, self._triage, self._inputs = writer, triage, inputs
        self._left_overs = LeftOvers(writer.table(sections.QUEUE), triage.known)
        self._seconds, self._spent = 0.05, 0.0
        self.watch = Watch() if inputs and inputs.watch else None
        self.active = True
        if inputs:
            inputs.begin(writer)

    def advance(self) -> list[pa.Table]:
        """List for a moment. Gives the files that need something done."""
        if not self.active:
            if not (self._inputs and self.watch and self.watch.is_due):
                return []
            self._inputs.restart()
            self.active, self._spent = True, 0.0
        deadline = time.monotonic() + self._seconds
        self._seconds = min(2 * self._seconds, 2.0)
        named: list[pa.Table] = []
        unnamed: list[pa.Table] = []
        while not named or (self.active and time.monotonic() < deadline):
            files = self._next_files(deadline)
            # The name of a file that may be a forgotten one is not written down.
            covered = pa.array(map(self._triage.forgotten.covers, files), pa.bool_())
            table = pa.Table.from_pylist(files, _QUEUED)
            named.append(table.filter(pc.invert(covered)))
            unnamed.append(table.filter(covered))
            if sum(map(len, named)) >= _MOST_FILES:
                break
        return [*self._queue(pa.concat_tables(named)), *unnamed]

    def _next_files(self, deadline: float) -> list[Row]:
        """A few at a time, since a file takes ten times the memory here that it does in a table."""
        start = time.monotonic()
        most = files_at_once(len(self._triage.known) + len(self._left_overs))
        listed, finished = self._list(most, deadline)
        self._spent += time.monotonic() - start
        files = self._left_overs.yield_to(listed)
        if finished:
            self.active = False
            files += self._left_overs.take()
            if self.watch:
                self.watch.end_pass(self._spent)
        return [arrival.file for arrival in self._triage.sort(files)]

    def _list(self, most: int, deadline: float) -> tuple[list[Row], bool]:
        listed: list[Row] = []
        for found in self._inputs.files if self._inputs else ():
            file = queue_row(found)
            if not self.watch or self.watch.lets_through(file):
                listed.append(file)
            if not found.followers and (len(listed) >= most or time.monotonic() > deadline):
                return listed, False
        return listed, True

    def _queue(self, files: pa.Table) -> list[pa.Table]:
        written = write_table(self._writer.backend, sections.QUEUE, self._writer.epoch, files)
        if self._inputs and not self.active and self._writer.state.listing_unfinished:
            self._writer.commit(written, listing_unfinished=False)
        else:
            self._writer.commit(written)
        return [batch.table for batch in written]

    def clear_queue(self) -> None:
        """Call this when every file that was handed out has its row."""
        batches, stranded = self._writer.state.in_section(sections.QUEUE), self._left_overs.stranded
        if sum(entry.rows for entry in batches.values()) > stranded.num_rows:
            self._writer.commit(
                self._writer.write(sections.QUEUE, stranded.to_pylist()), drop=batches
            )
