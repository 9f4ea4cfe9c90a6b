"""Listing the inputs a little at a time, and keeping the store's queue of unread files."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from exudask.errors import UsageError
from exudask.inputs.discovery import discover
from exudask.inputs.found import Found
from exudask.screening.identity import KnownFiles, queue_row
from exudask.store import sections
from exudask.store.batch import Row
from exudask.store.writer import Writer
from exudask.study.photographs import unread_files

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
# A watched file is taken once it has looked the same for this long.
_QUIET_SECONDS = 1.0
_MOST_FILES = 20_000


class Inputs:
    """One pass over the inputs, started at once so that wrong ones are refused before any write."""

    files: Iterator[Found]
    passed_over: Counter[str]

    def __init__(
        self,
        paths: list[str],
        exclude: list[str],
        id_column: str | None,
        path_column: str | None,
        watch: bool = False,
    ) -> None:
        self.watch = watch
        self._discover = partial(
            discover, paths, exclude=exclude, id_column=id_column, path_column=path_column
        )
        self.restart()
        first = next(self.files, None)
        if first is None and not watch:
            others = ", ".join(f"{count} {kind}" for kind, count in self.passed_over.items())
            raise UsageError(
                f"The input holds no photographs{f' (only {others})' if others else ''}."
            )
        self.files = chain([first] if first else [], self.files)

    def restart(self) -> None:
        self.passed_over = Counter()
        self.files = self._discover(passed_over=self.passed_over)


def is_mounted(root: str) -> bool:
    """A local folder that is missing or empty is more likely unmounted than cleared out."""
    return not root or "://" in root or (Path(root).is_dir() and any(Path(root).iterdir()))


class Listing:
    """Commits new files to the queue before they are read, so that they show as pending."""

    def __init__(self, writer: Writer, known: KnownFiles, inputs: Inputs | None) -> None:
        self._writer, self._known, self._inputs = writer, known, inputs
        queue = writer.table(sections.QUEUE)
        self._left_over = unread_files(queue, known.photos, writer.table(sections.SIGHTINGS))
        #: Files queued by an earlier job, in folders that are not there now. They stay pending.
        self._stranded = queue.slice(0, 0)
        self._roots = {
            root: is_mounted(root) for root in self._left_over["root"].unique().to_pylist()
        }
        self._first_seen: dict[int, float] = {}
        self._seen_now: dict[int, float] = {}
        self._seconds, self._spent, self._next_pass = 0.05, 0.0, 0.0
        self._first_pass = True
        self.active = True
        self.already_known = 0
        if inputs is not None:
            writer.commit(listing_unfinished=True)

    def advance(self) -> pa.Table | None:
        """List for a moment. Gives the files that were newly queued."""
        if not self.active:
            if not (self._inputs and self._inputs.watch) or time.monotonic() < self._next_pass:
                return None
            self._inputs.restart()
            self.active, self._spent = True, 0.0
        start = time.monotonic()
        listed, finished = self._list(start + self._seconds)
        self._spent += time.monotonic() - start
        self._seconds = min(2 * self._seconds, 2.0)
        self._drop_left_overs(listed)
        new = [self._known.with_earlier_details(file) for file in listed if self._known.claim(file)]
        self.already_known += (len(listed) - len(new)) * self._first_pass
        settings: dict[str, Any] = {}
        if finished:
            new += self._finish_pass()
            if self._inputs and self._writer.state.listing_unfinished:
                settings = {"listing_unfinished": False}
        written = self._writer.write(sections.QUEUE, new)
        self._writer.commit(written, **settings)
        return written[0].table if written else None

    def _list(self, deadline: float) -> tuple[list[Row], bool]:
        listed: list[Row] = []
        for found in self._inputs.files if self._inputs else ():
            file = queue_row(found)
            if not (self._inputs and self._inputs.watch) or self._is_quiet(file):
                listed.append(file)
            if len(listed) >= _MOST_FILES or time.monotonic() > deadline:
                return listed, False
        return listed, True

    def _is_quiet(self, file: Row) -> bool:
        if self._known.knows(file) or (self._first_pass and time.time() - file["modified"] > 60):
            return True
        now = time.monotonic()
        since = self._seen_now[file["key"]] = self._first_seen.get(file["key"], now)
        return now - since >= _QUIET_SECONDS

    def _drop_left_overs(self, listed: list[Row]) -> None:
        """An earlier job's queued file gives way to the same file listed now, moved or not."""
        if self._left_over.num_rows and listed:
            gone = pa.array([root for root, there in self._roots.items() if not there], pa.string())
            same = pc.field("uri").isin([file["uri"] for file in listed])
            moved = pc.field("root").isin(gone) & pc.field("source").isin(
                [f["source"] for f in listed]
            )
            self._left_over = self._left_over.filter(~(same | moved))

    def _finish_pass(self) -> list[Row]:
        self.active, self._first_pass = False, False
        self._first_seen, self._seen_now = self._seen_now, {}
        # Watching a large archive must not take more than half of the coordinator's time.
        self._next_pass = time.monotonic() + max(_POLL_SECONDS, self._spent)
        if not self._left_over.num_rows:
            return []
        here = pc.field("root").isin(
            pa.array([r for r, there in self._roots.items() if there], pa.string())
        )
        self._stranded, resumed = self._left_over.filter(~here), self._left_over.filter(here)
        self._left_over = self._left_over.slice(0, 0)
        if self._stranded.num_rows:
            log.warning(
                "%d files stay pending: their folder is not there.", self._stranded.num_rows
            )
        return [file for file in resumed.to_pylist() if self._known.claim(file)]

    def clear_queue(self) -> None:
        """Call this when every file that was handed out has its row."""
        batches = self._writer.state.in_section(sections.QUEUE)
        if sum(entry.rows for entry in batches.values()) > self._stranded.num_rows:
            kept = self._writer.write(sections.QUEUE, self._stranded.to_pylist())
            self._writer.commit(kept, drop=batches)
