"""Judging a batch's photographs, and turning each verdict into a run's rows."""

import json
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from exudask.arrays import Array
from exudask.errors import BadPhoto
from exudask.execution.faults import photograph_stage
from exudask.execution.stages import StageTracker
from exudask.methods.base import Method
from exudask.methods.verdict import judge
from exudask.retina.frame import Transform, frame_file, frame_photo
from exudask.retina.gradability import assess
from exudask.retina.landmarks import find_landmarks
from exudask.screening.run_choice import resume
from exudask.store import sections
from exudask.store.batch import BatchWriter, Row, now
from exudask.store.runs import Run
from exudask.store.snapshot import Snapshot


def self_test(method: Method[Any]) -> None:
    """Take a harmless picture through every step."""
    rgb = np.random.default_rng(0).normal((170, 90, 40), 4, (640, 640, 3)).astype(np.uint8)
    frame, transform = frame_photo(rgb, method.side)
    assess(frame, transform)
    find_landmarks(frame)
    method.run(frame)


class Judging:
    """Collects one attempt's `results`."""

    def __init__(self, store: Snapshot, run: Run, epoch: int, tracker: StageTracker) -> None:
        self.results = BatchWriter(store.backend, run.section, epoch)
        self._method, self._tracker = resume(store, run), tracker
        self._stage = partial(
            photograph_stage, tracker=tracker, self_test=partial(self_test, self._method)
        )

    def frame(self, photo: Row, data: bytes) -> tuple[Array, Transform]:
        """Raises `BadPhoto`."""
        with self._stage(photo["photo_id"], "decode"):
            return frame_file(data, self._method.side, index=photo["page"])

    def judge(self, photo: Row, frame: Array, transform: Transform) -> None:
        name = photo["photo_id"]
        try:
            with self._stage(name, "detect"):
                verdict = judge(self._method, frame, transform, _columns(photo))
        except BadPhoto as error:
            self.fail(photo, error)
            return
        row = verdict.row() | {"photo_id": name, "screened_at": now()}
        row |= dict(zip(sections.PLACEMENT, transform.placement, strict=True))
        with self._tracker.stage("write"):
            lesions = _lesions(name, verdict.lesion_columns)
            self.results.add(row, probability=verdict.levels, lesions=lesions)
        self._tracker.tally.counts["screened"] += 1

    def fail(self, photo: Row, error: BadPhoto) -> None:
        row = {"photo_id": photo["photo_id"], "screened_at": now()}
        self.results.add(row | {"status": "failed", "reason": str(error)})
        self._tracker.tally.counts["failed"] += 1


def _columns(photo: Row) -> dict[str, str]:
    """What a model may be calibrated by. A table of paths overrules labels, and they the header."""
    columns = {name: photo[name] for name in ("camera", "laterality")}
    columns |= json.loads(photo.get("label_columns") or "{}")
    return columns | {k: v for k, v in json.loads(photo["columns"] or "{}").items() if v}


def _lesions(name: str, columns: dict[str, Array] | None) -> pa.Table | None:
    if not columns or not len(columns["lesion"]):
        return None
    arrays = {column: pa.array(values, from_pandas=True) for column, values in columns.items()}
    return pa.table({"photo_id": [name] * len(columns["lesion"]), **arrays}, sections.LESIONS)
