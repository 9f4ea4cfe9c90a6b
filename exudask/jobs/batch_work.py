"""What a worker does with one batch: read, identify, frame, judge, write."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import TypeVar

import numpy as np
import pyarrow as pa

from exudask.arrays import Array
from exudask.errors import BadPhoto, ExudaskError
from exudask.inputs.discovery import read_bytes
from exudask.inputs.photos import MAX_BYTES, decode, read_header
from exudask.jobs.pulse import Pulse
from exudask.jobs.run_choice import resume
from exudask.methods.verdict import judge
from exudask.retina.frame import Transform, frame_file, frame_photo
from exudask.retina.gradability import assess
from exudask.retina.landmarks import find_landmarks
from exudask.store import shelves
from exudask.store.backend import retrying
from exudask.store.batch import BatchWriter, Row, Written
from exudask.store.identity import photo_id
from exudask.store.runs import Run
from exudask.store.snapshot import Snapshot

Result = TypeVar("Result")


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

    def __call__(self, pulse: Pulse) -> Outcome:
        return _Attempt(self, pulse).complete()

    def rehearse(self) -> None:
        if self.run is not None:
            rgb = np.random.default_rng(0).normal((170, 90, 40), 4, (640, 640, 3)).astype(np.uint8)
            frame, transform = frame_photo(rgb, self.run.side)
            assess(frame, transform)
            find_landmarks(frame)
            resume(self.store, self.run).run(frame[None])


def failed_row(file: Row, reason: str, sha256: str = "") -> Row:
    return _photo_row(file, sha256, 0) | {"error": reason}


def _photo_row(file: Row, sha256: str, frame: int) -> Row:
    identity = {"photo_id": photo_id(file["source"], sha256, frame), "sha256": sha256}
    return file | identity | {"frame": frame, "error": "", "ingested_at": _now()}


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


@lru_cache(maxsize=2)
def _forgotten(url: str, epoch: int) -> frozenset[str]:
    return frozenset(Snapshot(url).table(shelves.FORGOTTEN)["sha256"].to_pylist())


class _Attempt:
    def __init__(self, work: BatchWork, pulse: Pulse) -> None:
        self.work, self.pulse, self.outcome = work, pulse, Outcome()
        start = partial(BatchWriter, work.store.backend, epoch=work.epoch)
        self.photos, self.sightings = start(shelves.PHOTOS), start(shelves.SIGHTINGS)
        self.results = start(work.run.shelf if work.run else shelves.RUNS)
        self.method = resume(work.store, work.run) if work.run else None

    def complete(self) -> Outcome:
        for file in self.work.files:
            self._take_file(file)
        for photo in self.work.photos:
            with self.pulse.stage("read"):
                data = self.work.store.blob(photo)
            try:
                framed = self._frame(photo, data)
            except BadPhoto as error:
                self._fail(photo, error)
            else:
                self._judge(photo, *framed)
        with self.pulse.stage("write"):
            for batch in (self.photos, self.sightings, self.results):
                self.outcome.written += batch.finish()
        return self.outcome

    def _take_file(self, file: Row) -> None:
        if file["problem"] or file["size"] > MAX_BYTES:
            too_large = f"the file is larger than the limit of {MAX_BYTES >> 20} MiB"
            self._reject(file, file["problem"] or too_large)
            return
        try:
            with self.pulse.stage("read"):
                data = retrying(partial(read_bytes, file["uri"]))
                sha256 = hashlib.sha256(data).hexdigest()
        except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError):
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
            header = self._guarded("header", sha256, lambda: read_header(data))
        except BadPhoto as error:
            self._reject(file, str(error), sha256)
            return
        for index in range(header.frames):
            photo = _photo_row(file, sha256, index) | vars(header)
            try:
                if index:  # A TIFF's pages may differ in size.
                    photo |= vars(read_header(data, index=index))
                framed = self._frame(photo, data) if self.method else None
                if framed is None:
                    self._check(photo, data)
            except BadPhoto as error:
                if header.frames == 1:
                    self._reject(file, str(error), sha256)
                else:
                    self.photos.add(photo | {"error": str(error)}, blob=data)
                continue
            self.photos.add(photo, blob=data)
            if framed:
                self._judge(photo, *framed)

    def _reject(self, file: Row, reason: str, sha256: str = "") -> None:
        if file["modified"] > self.work.settled_before:
            self.outcome.unsettled.append(file)
        else:
            self.photos.add(failed_row(file, reason, sha256))
            self.pulse.tally.counts["failed"] += 1

    def _check(self, photo: Row, data: bytes) -> None:
        """Only decoding tells a truncated file from a whole one. The smallest scale will do."""
        self._guarded(
            "decode", photo["photo_id"], lambda: decode(data, index=photo["frame"], min_side=1)
        )
        self.pulse.tally.counts["ingested"] += 1

    def _frame(self, photo: Row, data: bytes) -> tuple[Array, Transform]:
        assert self.method
        side, index = self.method.side, photo["frame"]
        return self._guarded(
            "decode", photo["photo_id"], lambda: frame_file(data, side, index=index)
        )

    def _judge(self, photo: Row, frame: Array, transform: Transform) -> None:
        assert self.method
        columns = {name: photo[name] for name in ("camera", "laterality")}
        columns |= json.loads(photo.get("label_columns") or "{}")
        columns |= {k: v for k, v in json.loads(photo["columns"] or "{}").items() if v}
        name = photo["photo_id"]
        try:
            verdict = self._guarded(
                "detect", name, partial(judge, self.method, frame, transform, columns)
            )
        except BadPhoto as error:
            self._fail(photo, error)
            return
        row = verdict.row() | {"photo_id": name, "screened_at": _now()}
        row |= {
            f"frame_{part}": getattr(transform, part)
            for part in ("left", "top", "step_x", "step_y")
        }
        with self.pulse.stage("write"):
            self.results.add(
                row, probability=verdict.levels, lesions=_lesions(name, verdict.lesion_columns)
            )
        self.pulse.tally.counts["screened"] += 1

    def _fail(self, photo: Row, error: BadPhoto) -> None:
        row = {"photo_id": photo["photo_id"], "screened_at": _now()}
        self.results.add(row | {"status": "failed", "reason": str(error)})
        self.pulse.tally.counts["failed"] += 1

    def _guarded(self, stage: str, photograph: str, action: Callable[[], Result]) -> Result:
        """Blame a photograph for an error only if a harmless one gets through."""
        try:
            with self.pulse.stage(stage, photograph):
                return action()
        except (ExudaskError, ImportError, OSError):
            raise
        except Exception as error:
            try:
                with self.pulse.stage("self-test"):
                    self.work.rehearse()
            except Exception as broken:
                raise ExudaskError(
                    f"The model or its environment is broken: {broken!r}."
                ) from broken
            raise BadPhoto(f"{type(error).__name__} at the stage {stage}: {error}") from error


def _lesions(name: str, columns: dict[str, Array] | None) -> pa.Table | None:
    if not columns or not len(columns["lesion"]):
        return None
    arrays = {column: pa.array(values, from_pandas=True) for column, values in columns.items()}
    return pa.table({"photo_id": [name] * len(columns["lesion"]), **arrays}, shelves.LESIONS)
