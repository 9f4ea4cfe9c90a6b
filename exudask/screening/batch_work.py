"""What a worker does with one batch: read, identify, have judged, write."""

import hashlib
from dataclasses import dataclass, field
from functools import lru_cache, partial

from exudask.errors import BadPhoto, ExudaskError
from exudask.execution.faults import photograph_stage
from exudask.execution.stages import StageTracker
from exudask.inputs.locations import read_bytes
from exudask.inputs.photos import decode, read_header
from exudask.inputs.pictures import check_bytes
from exudask.screening.identity import photo_id
from exudask.store import sections
from exudask.store.backend import retrying
from exudask.store.batch import BatchWriter, Row, Written, now
from exudask.store.runs import Run
from exudask.store.snapshot import Snapshot


@dataclass
class Outcome:
    written: list[Written] = field(default_factory=list)
    #: Files that this worker could not open. Only the coordinator can tell whose fault that is.
    unreachable: list[Row] = field(default_factory=list)
    #: Files that seem to be still being written.
    unsettled: list[Row] = field(default_factory=list)


@dataclass(frozen=True)
class BatchWork:
    """`files` are rows of the queue, to be ingested; `photos` are stored, and only to be judged.

    A file that does not decode, and was modified after `settled_before`, gets no row yet.
    """

    store: Snapshot
    epoch: int
    run: Run | None
    files: list[Row] = field(repr=False)
    photos: list[Row] = field(repr=False)
    any_forgotten: bool = False
    settled_before: float = float("inf")

    def __call__(self, tracker: StageTracker) -> Outcome:
        return _Attempt(self, tracker).complete()

    def self_test(self) -> None:
        if self.run is not None:
            from exudask.screening.judging import self_test
            from exudask.screening.run_choice import resume

            self_test(resume(self.store, self.run))


def failed_row(file: Row, reason: str, sha256: str = "") -> Row:
    return _photo_row(file, sha256, 0) | {"error": reason}


def _photo_row(file: Row, sha256: str, page: int) -> Row:
    identity = {"photo_id": photo_id(file["source"], sha256, page), "sha256": sha256}
    return file | identity | {"page": page, "error": "", "ingested_at": now()}


@lru_cache(maxsize=2)
def _forgotten(url: str, epoch: int) -> frozenset[str]:
    return frozenset(Snapshot(url).table(sections.FORGOTTEN)["sha256"].to_pylist())


class _Attempt:
    def __init__(self, work: BatchWork, tracker: StageTracker) -> None:
        self.work, self.tracker, self.outcome = work, tracker, Outcome()
        start = partial(BatchWriter, work.store.backend, epoch=work.epoch)
        self.photos, self.sightings = start(sections.PHOTOS), start(sections.SIGHTINGS)
        self._stage = partial(photograph_stage, tracker=tracker, self_test=work.self_test)
        self.judging = None
        if work.run:
            from exudask.screening.judging import (
                Judging,  # Ingesting need not wait for its imports.
            )

            self.judging = Judging(work.store, work.run, work.epoch, tracker)

    def complete(self) -> Outcome:
        for file in self.work.files:
            self._take_file(file)
        for photo in self.work.photos:
            self._take_stored(photo)
        with self.tracker.stage("write"):
            self.outcome.written += self.photos.finish() + self.sightings.finish()
            self.outcome.written += self.judging.results.finish() if self.judging else []
        return self.outcome

    def _take_stored(self, photo: Row) -> None:
        assert self.judging
        with self.tracker.stage("read"):
            data = self.work.store.blob(photo)
        try:
            framed = self.judging.frame(photo, data)
        except BadPhoto as error:
            self.judging.fail(photo, error)
        else:
            self.judging.judge(photo, *framed)

    def _take_file(self, file: Row) -> None:
        if file["problem"]:
            self._reject(file, file["problem"])
            return
        try:
            check_bytes(file["size"])
            with self.tracker.stage("read"):
                data = retrying(partial(read_bytes, file["uri"]))
                sha256 = hashlib.sha256(data).hexdigest()
        except FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError:
            self.outcome.unreachable.append(file)
            return
        except BadPhoto as error:
            self._reject(file, str(error))
            return
        except OSError as error:
            cause = error.strerror or type(error).__name__  # The error's own text names the file.
            raise ExudaskError(f"The input's storage keeps failing ({cause}).") from error
        work = self.work
        if work.any_forgotten and sha256 in _forgotten(work.store.backend.url, work.epoch):
            self.sightings.add({"key": file["key"]})
        elif sha256 in file["candidates"]:
            self.sightings.add(file | {"photo_id": file["candidates"][sha256]})
        else:
            self._ingest(file, data, sha256)

    def _ingest(self, file: Row, data: bytes, sha256: str) -> None:
        try:
            with self._stage(sha256, "header"):
                header = read_header(data)
        except BadPhoto as error:
            self._reject(file, str(error), sha256)
            return
        for index in range(header.pages):
            photo = _photo_row(file, sha256, index) | vars(header)
            try:
                if index:  # A TIFF's pages may differ in size.
                    photo |= vars(read_header(data, index=index))
                framed = self.judging.frame(photo, data) if self.judging else None
                if framed is None:
                    self._check(photo, data)
            except BadPhoto as error:
                if header.pages == 1:
                    self._reject(file, str(error), sha256)
                else:
                    self.photos.add(photo | {"error": str(error)}, blob=data)
                continue
            self.photos.add(photo, blob=data)
            if self.judging and framed:
                self.judging.judge(photo, *framed)

    def _reject(self, file: Row, reason: str, sha256: str = "") -> None:
        if file["modified"] > self.work.settled_before:
            self.outcome.unsettled.append(file)
        else:
            self.photos.add(failed_row(file, reason, sha256))
            self.tracker.tally.counts["failed"] += 1

    def _check(self, photo: Row, data: bytes) -> None:
        """Only decoding tells a truncated file from a whole one. The smallest scale will do."""
        with self._stage(photo["photo_id"], "decode"):
            decode(data, index=photo["page"], min_side=1)
        self.tracker.tally.counts["ingested"] += 1
