"""The loop of `ingest` and `screen`: list, hand out batches, commit what comes back."""

import contextlib
import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from exudask.errors import ExudaskError
from exudask.execution.engine import Engine, WorkerDied
from exudask.execution.isolation import Supervised
from exudask.inputs.locations import read_bytes
from exudask.screening.backlog import Backlog, batch_size
from exudask.screening.batch_work import BatchWork, Outcome, failed_row
from exudask.screening.identity import KnownFiles
from exudask.screening.listing import Inputs, Listing, is_mounted
from exudask.store import sections
from exudask.store.batch import Row, Written
from exudask.store.in_progress import note_in_progress, read_in_progress
from exudask.store.rewrite import Rewrite, merges
from exudask.store.runs import Run
from exudask.store.writer import Writer
from exudask.study.catalogue import Catalogue

log = logging.getLogger(__name__)

# A child process starts its batch again after each death, so such batches are short.
_ISOLATED_ROWS = 16
# A watched file that does not decode may still be growing, for this long after it last changed.
_SETTLING_SECONDS = 30.0


@dataclass(frozen=True)
class Plan:
    """With no `run`, files are just ingested. `only` names the stored photographs to judge."""

    run: Run | None = None
    inputs: Inputs | None = None
    only: Collection[str] | None = None
    retry_failed: bool = False
    timeout: float = 300.0
    stop: threading.Event = field(default_factory=threading.Event)


def _name(row: Row) -> int | str:
    return row.get("photo_id") or row["key"]  # type: ignore[no-any-return]


class Coordinator:
    def __init__(self, writer: Writer, engine: Engine, plan: Plan) -> None:
        self._writer, self._engine, self._plan = writer, engine, plan
        self._watching = bool(plan.inputs and plan.inputs.watch)
        self._known = KnownFiles(writer, retry_failed=plan.retry_failed)
        self._listing = Listing(writer, self._known, plan.inputs) if plan.only is None else None
        self._files, self._photos = Backlog("size"), Backlog("length")
        if plan.run:
            self._photos.extend(self._unscreened(plan.run))
        self._any_forgotten = bool(writer.state.in_section(sections.FORGOTTEN))
        self._suspects = read_in_progress(writer.backend)
        self._in_progress: set[int | str] = set()
        # Files of one source may prove to be one photograph, so they take turns.
        self._busy_sources: set[str] = set()
        self._next_in_turn: list[Row] = []
        self._done, self._total = 0, len(self._photos)
        self._started = time.monotonic()
        self._tidy = False
        #: What this call did: ingested, screened, flagged, ungradable, failed, known, forgotten.
        self.counts: Counter[str] = Counter()

    def _unscreened(self, run: Run) -> pa.Table:
        catalogue = Catalogue(self._writer, run.name, photos=self._known.photos, brief=True)
        wanted = ["pending", "failed"] if self._plan.retry_failed else ["pending"]
        photos = catalogue.photos.append_column("label_columns", catalogue.truth["columns"])
        photos = photos.filter(pc.is_in(catalogue.status, pa.array(wanted)))
        photos = photos.filter((pc.field("error") == "") & pc.field("length").is_valid())
        if self._plan.only is not None:
            photos = photos.filter(
                pc.field("photo_id").isin(pa.array(self._plan.only, pa.string()))
            )
        return photos

    def run(self) -> None:
        try:
            while not self._plan.stop.is_set() and self._step():
                pass
        except KeyboardInterrupt:
            if not (self._watching and self._idle):
                raise
        finally:
            with contextlib.suppress(OSError):  # We are alive, so those in flight are no suspects.
                note_in_progress(self._writer.backend, () if self._idle else self._suspects)
            self.counts["known"] += self._listing.already_known if self._listing else 0

    @property
    def passed_over(self) -> dict[str, int]:
        return dict(self._plan.inputs.passed_over) if self._plan.inputs else {}

    @property
    def _idle(self) -> bool:
        return not (self._engine.in_flight or self._files or self._photos)

    def _step(self) -> bool:
        if self._listing and (queued := self._listing.advance()):
            self._files.extend(queued)
            self._total += queued.num_rows
        listing = bool(self._listing and self._listing.active)
        self._hand_out()
        if self._idle and not listing:
            if not self._tidy:
                self._tidy_up()
            elif not self._watching:
                return False
            else:
                time.sleep(0.1)
            return True
        patience = 0.0 if listing else 0.2
        # While the listing takes its turns, commit all that has come back between them.
        for _ in range(self._engine.in_flight if listing else 1):
            if finished := self._engine.wait(patience):
                handle, result = finished
                handle(result)
        self._engine.progress("photographs", self._done, self._total)
        return True

    def _hand_out(self) -> None:
        while self._engine.room and (self._files or self._photos):
            slots, waiting = self._engine.slots, len(self._files) + len(self._photos)
            seconds_each = (time.monotonic() - self._started) * slots / max(self._done, 1)
            size = batch_size(self._done, waiting, slots, None if self._watching else seconds_each)
            rows = self._take_files(size) if self._files else self._photos.take(size)
            self._submit([row for row in rows if _name(row) not in self._suspects], isolated=False)
            self._isolate([row for row in rows if _name(row) in self._suspects])

    def _take_files(self, most: int) -> list[Row]:
        files = []
        for file in self._files.take(most):
            if file["source"] in self._busy_sources:
                self._next_in_turn.append(file)
            else:
                self._busy_sources.add(file["source"])
                files.append(file | {"candidates": self._known.candidates(file)})
        return files

    def _isolate(self, rows: list[Row]) -> None:
        for start in range(0, len(rows), _ISOLATED_ROWS):
            self._submit(rows[start : start + _ISOLATED_ROWS], isolated=True)

    def _submit(self, rows: list[Row], *, isolated: bool) -> None:
        if not rows:
            return
        stored = "photo_id" in rows[0]
        files, photos = ([], rows) if stored else (rows, [])
        writer, run = self._writer, self._plan.run
        work = BatchWork(writer, writer.epoch, run, files, photos, self._any_forgotten)
        if self._watching:
            work = replace(work, settled_before=time.time() - _SETTLING_SECONDS)
        if self._engine.in_process:
            self._in_progress.update(map(_name, rows))
            note_in_progress(writer.backend, self._in_progress | self._suspects)
        name = f"screen {run.method}" if run else "ingest"
        task = Supervised(work, self._plan.timeout, isolated)
        self._engine.submit(task, name, partial(self._finish, rows, isolated))
        self._tidy = False

    def _finish(self, rows: list[Row], isolated: bool, result: Callable[[], Outcome]) -> None:
        try:
            outcome = result()
        except WorkerDied:
            if isolated:
                raise
            log.warning("Workers died under a batch: trying its photographs in a subprocess.")
            self._isolate(rows)
            return
        unsettled = list(outcome.unsettled)
        failed = []
        for file in outcome.unreachable:
            if reason := self._why_unreachable(file):
                failed.append(failed_row(file, reason))
            else:
                unsettled.append(file)
        written = outcome.written + self._writer.write(sections.PHOTOS, failed)
        replaced = self._writer.write(sections.PHOTOS, self._known.learn(written))
        self._writer.commit(written + replaced)
        for batch in written:
            self._count(batch)
        for file in unsettled:
            self._known.unclaim(file)
        self._done += len(rows) - len(unsettled)
        self._total -= len(unsettled)
        names = set(map(_name, rows))
        self._in_progress -= names
        self._suspects -= names
        self._busy_sources -= {row["source"] for row in rows if "photo_id" not in row}
        self._files.put_back(self._next_in_turn)
        self._next_in_turn = []

    def _why_unreachable(self, file: Row) -> str | None:
        """The file's own fault, or None if a watched file was just renamed. Else stop the job."""
        try:
            read_bytes(file["uri"])
        except PermissionError:
            return "permission to read the file is denied"
        except FileNotFoundError, IsADirectoryError, NotADirectoryError:
            if self._watching:
                return None
            if is_mounted(file["root"]):
                return "the file was listed, and is no longer there"
            raise ExudaskError("An input folder has vanished: is it still mounted?") from None
        if self._watching and self._engine.in_process:
            return None
        raise ExudaskError(
            "A worker cannot read files that this machine can: "
            "give the workers the same mounts and credentials."
        )

    def _count(self, batch: Written) -> None:
        section, table = sections.section_of(batch.path), batch.table
        if section == sections.SIGHTINGS:
            forgotten = table["photo_id"].null_count
            self.counts.update(forgotten=forgotten, known=table.num_rows - forgotten)
        elif section == sections.PHOTOS:
            failed = table.filter(pc.field("error") != "")
            self.counts.update(failed=failed.num_rows, ingested=table.num_rows - failed.num_rows)
            for row in failed.to_pylist():
                log.warning("Failed: %r: %s", row["pseudonym"] or row["source"], row["error"])
        else:
            statuses = Counter(table["status"].to_pylist())
            self.counts.update(screened=statuses.pop("ok", 0) + statuses["ungradable"], **statuses)
            self.counts["flagged"] += pc.sum(table["exudates_found"], min_count=0).as_py()

    def _tidy_up(self) -> None:
        if self._listing:
            self._listing.clear_queue()
        for merge in merges(self._writer):
            self._engine.submit(merge, "merge batches", partial(self._merged, merge))
        self._tidy = not self._engine.in_flight

    def _merged(self, merge: Rewrite, result: Callable[[], Any]) -> None:
        self._writer.commit(result(), drop=merge.batches)
