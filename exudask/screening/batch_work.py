"""What a worker does with one batch: read, identify, have judged, write."""

import contextlib
import hashlib
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple

from exudask.errors import BadPhoto, Damaged, ExudaskError
from exudask.execution.faults import photograph_stage
from exudask.execution.stages import StageTracker
from exudask.inputs.photos import decode, read_header
from exudask.inputs.pictures import check_bytes
from exudask.inputs.zarr_pixels import Originals, Unwritten
from exudask.screening.details import details_of, with_header
from exudask.screening.forgotten import hashes_as_of
from exudask.screening.header_ids import identifiers_of
from exudask.screening.identity import is_part_of, photo_id, photo_row
from exudask.store import sections
from exudask.store.backend import retrying
from exudask.store.batch import BatchWriter, Row, Written
from exudask.store.runs import Run
from exudask.store.snapshot import Snapshot

#: Merely reading a file of this size may exhaust a worker's memory.
HUGE_BYTES = 128 * 2**20


class Reading(NamedTuple):
    """What became of a file. Only a `stored` one has rows yet: the coordinator writes the others.

    It alone can tell whose fault an `unreachable` one is. `completes` is the id of a photograph
    that proved to be an unfinished copy of this file.
    """

    result: Literal["stored", "recognised", "failed", "forgotten", "unreachable", "unwritten"]
    sha256: str = ""
    photo_id: str = ""
    reason: str = ""
    header: Row | None = None
    completes: str = ""


@dataclass
class Outcome:
    written: list[Written]
    #: One for each file, in their order.
    readings: list[Reading]


@dataclass(frozen=True)
class BatchWork:
    """`files` are rows of the queue, to be ingested; `photos` are stored, and only to be judged.

    A file's row may also have `candidates`, the stored photographs that it may be; `last_here`,
    the one that was last at its location; and `awaited`, if it is forgotten whatever it holds.
    `forgotten` names the newest batch of that section.
    """

    store: Snapshot
    epoch: int
    run: Run | None
    files: list[Row] = field(repr=False)
    photos: list[Row] = field(repr=False)
    forgotten: str | None = None
    header_ids: bool = False

    def __call__(self, tracker: StageTracker) -> Outcome:
        return _Attempt(self, tracker).complete()

    @property
    def title(self) -> str:
        """What the dashboard calls its tasks."""
        return f"screen {self.run.method}" if self.run else "ingest"

    def self_test(self) -> None:
        if self.run is not None:
            from exudask.screening.judging import self_test
            from exudask.screening.run_choice import resume

            self_test(resume(self.store, self.run))


def name_of(row: Row) -> int | str:
    return row.get("photo_id") or row["key"]  # type: ignore[no-any-return]


def is_huge(row: Row) -> bool:
    return bool(row["length" if "photo_id" in row else "size"] >= HUGE_BYTES)


class _Attempt:
    def __init__(self, work: BatchWork, tracker: StageTracker) -> None:
        self.work, self.tracker = work, tracker
        self.photos = BatchWriter(work.store.backend, sections.PHOTOS, work.epoch)
        self._stage = partial(photograph_stage, tracker=tracker, self_test=work.self_test)
        self._originals = Originals(file["uri"] for file in work.files)
        self.judging = None
        if work.run:
            # Ingesting need not wait for these imports.
            from exudask.screening.judging import Judging

            self.judging = Judging(work.store, work.run, work.epoch, tracker)

    def complete(self) -> Outcome:
        readings = [self._take_file(file) for file in self.work.files]
        self.tracker.tally.counts.update(r.result for r in readings if r.result == "failed")
        for photo in self.work.photos:
            self._take_stored(photo)
        with self.tracker.stage("write"):
            results = self.judging.results.finish() if self.judging else []
            return Outcome(self.photos.finish() + results, readings)

    def _reading(self, row: Row) -> contextlib.AbstractContextManager[None]:
        """A stall or a death here is the storage's fault, unless the file is huge."""
        return self.tracker.stage("read", str(name_of(row)) if is_huge(row) else None)

    def _take_stored(self, photo: Row) -> None:
        assert self.judging
        try:
            with self._reading(photo):
                data = self.work.store.blob(photo)
            framed = self.judging.frame(photo, data)
        except BadPhoto as error:
            self.judging.fail(photo, error)
        else:
            self.judging.judge(photo, *framed)

    def _take_file(self, file: Row) -> Reading:
        if file["problem"]:
            return Reading("failed", reason=file["problem"])
        try:
            check_bytes(file["size"])
            with self._reading(file):
                data = retrying(partial(self._originals.read, file["uri"]))
                sha256 = hashlib.sha256(data).hexdigest()
        except FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError:
            return Reading("unreachable")
        except Unwritten:
            return Reading("unwritten")
        except BadPhoto as error:
            return Reading("failed", reason=str(error))
        except OSError as error:
            cause = error.strerror or type(error).__name__  # The error's own text names the file.
            raise ExudaskError(f"The input's storage keeps failing ({cause}).") from error
        header = None
        try:
            with self._stage(sha256, "header"):
                header = identifiers_of(data) if self.work.header_ids else None
            return self._identify(file, data, sha256, header)
        except BadPhoto as error:
            return Reading("failed", sha256, reason=str(error), header=header)

    def _identify(self, file: Row, data: bytes, sha256: str, header: Row | None) -> Reading:
        """Raises `BadPhoto`."""
        for photo in file.get("candidates", ()):
            if photo_id(photo["source"], sha256) == photo["photo_id"]:
                if photo["length"]:
                    name = photo["photo_id"]
                    completes = self._unfinished_copy(file, name, data, photo["pages"])
                    return Reading("recognised", sha256, name, header=header, completes=completes)
                # Its stored bytes were damaged. Under the same id, it keeps its results.
                return self._ingest(file | {"source": photo["source"]}, data, sha256, header)
        work = self.work
        if work.forgotten and sha256 in hashes_as_of(work.store.backend.url, work.forgotten):
            return Reading("forgotten", sha256)
        if file.get("awaited"):
            self._check(photo_row(file, sha256), data)
            return Reading("forgotten", sha256)
        return self._ingest(file, data, sha256, header)

    def _ingest(self, file: Row, data: bytes, sha256: str, identifiers: Row | None) -> Reading:
        with self._stage(sha256, "header"):
            header = read_header(data)
        file = file | with_header(details_of(file), identifiers)
        for index in range(header.pages):
            photo = photo_row(file, sha256, index) | vars(header)
            try:
                if index:  # A TIFF's pages may differ in size.
                    photo |= vars(read_header(data, index=index))
                framed = self.judging.frame(photo, data) if self.judging else None
                if framed is None:
                    self._check(photo, data)
                    self.tracker.tally.counts["ingested"] += 1
            except BadPhoto as error:
                if header.pages == 1:
                    raise
                self.photos.add(photo | {"error": str(error)}, blob=data)
                continue
            self.photos.add(photo, blob=data)
            if self.judging and framed:
                self.judging.judge(photo, *framed)
        name = photo_id(file["source"], sha256)
        completes = self._unfinished_copy(file, name, data, header.pages)
        return Reading("stored", sha256, name, header=identifiers, completes=completes)

    def _unfinished_copy(self, file: Row, name: str, data: bytes, pages: int) -> str:
        """A copy that stops short fails, unless it was allocated in full or has whole pages."""
        earlier = file.get("last_here")
        if (
            earlier
            and earlier["photo_id"] != name
            and (earlier["length"] == len(data) or pages > 1)
        ):
            with contextlib.suppress(Damaged):
                if is_part_of(self.work.store.blob(earlier), data):
                    return str(earlier["photo_id"])
        return ""

    def _check(self, photo: Row, data: bytes) -> None:
        """Only decoding tells a truncated file from a whole one. The smallest scale will do."""
        with self._stage(photo["photo_id"], "decode"):
            decode(data, index=photo["page"], min_side=1)
