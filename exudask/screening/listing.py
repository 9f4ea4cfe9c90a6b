"""Listing the inputs a little at a time, and keeping the store's queue of unread files."""

import time

import pyarrow as pa

from exudask.screening.identity import queue_row
from exudask.screening.inputs import Inputs
from exudask.screening.left_overs import LeftOvers
from exudask.screening.triage import Triage
from exudask.screening.watching import Watch
from exudask.store import sections
from exudask.store.batch import Row
from exudask.store.writer import Writer

_MOST_FILES = 20_000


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
        start = time.monotonic()
        listed, finished = self._list(start + self._seconds)
        self._spent += time.monotonic() - start
        self._seconds = min(2 * self._seconds, 2.0)
        files = self._left_overs.yield_to(listed)
        if finished:
            self.active = False
            files += self._left_overs.take()
            if self.watch:
                self.watch.end_pass(self._spent)
        return self._queue([arrival.file for arrival in self._triage.sort(files)])

    def _list(self, deadline: float) -> tuple[list[Row], bool]:
        listed: list[Row] = []
        for found in self._inputs.files if self._inputs else ():
            file = queue_row(found)
            if not self.watch or self.watch.lets_through(file):
                listed.append(file)
            if not found.followers and (len(listed) >= _MOST_FILES or time.monotonic() > deadline):
                return listed, False
        return listed, True

    def _queue(self, files: list[Row]) -> list[pa.Table]:
        # The name of a file that may be a forgotten one is not written down.
        named: list[Row] = []
        unnamed: list[Row] = []
        for file in files:
            (unnamed if self._triage.forgotten.covers(file) else named).append(file)
        written = self._writer.write(sections.QUEUE, named)
        if self._inputs and not self.active and self._writer.state.listing_unfinished:
            self._writer.commit(written, listing_unfinished=False)
        else:
            self._writer.commit(written)
        in_memory = pa.Table.from_pylist(unnamed, sections.schema(sections.QUEUE))
        return [*(batch.table for batch in written), in_memory]

    def clear_queue(self) -> None:
        """Call this when every file that was handed out has its row."""
        batches, stranded = self._writer.state.in_section(sections.QUEUE), self._left_overs.stranded
        if sum(entry.rows for entry in batches.values()) > stranded.num_rows:
            self._writer.commit(
                self._writer.write(sections.QUEUE, stranded.to_pylist()), drop=batches
            )
