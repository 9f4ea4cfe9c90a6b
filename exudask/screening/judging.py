"""Examining a batch's photographs, and turning their findings into rows."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from exudask.arrays import Array
from exudask.errors import BadPhoto
from exudask.execution.faults import photograph_stage
from exudask.execution.stages import StageTracker
from exudask.methods.base import Method
from exudask.methods.findings import examine
from exudask.retina.frame import Transform, frame_file, frame_photo, in_field
from exudask.screening.run_choice import resume
from exudask.store import sections
from exudask.store.batch import BatchWriter, Row, now
from exudask.store.maps import pack_maps
from exudask.store.runs import Run
from exudask.store.snapshot import Snapshot


def self_test(method: Method[Any]) -> None:
    """Take a harmless picture through every step."""
    rgb = np.random.default_rng(0).normal((170, 90, 40), 4, (640, 640, 3)).astype(np.uint8)
    frame, transform = frame_photo(rgb, method.side)
    examine(method, frame, transform)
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
                findings = examine(self._method, frame, transform)
        except BadPhoto as error:
            self.fail(photo, error)
            return
        row = findings.row | {"photo_id": name, "screened_at": now()}
        row |= dict(zip(sections.PLACEMENT, transform.placement, strict=True))
        with self._tracker.stage("write"):
            maps = pack_maps(findings.maps, in_field(frame)) if findings.maps else None
            self.results.add(row, blob=maps, lesions=_lesions(name, findings.lesions))
        self._tracker.tally.counts["screened"] += 1

    def fail(self, photo: Row, error: BadPhoto) -> None:
        row = {"photo_id": photo["photo_id"], "screened_at": now()}
        self.results.add(row | {"status": "failed", "reason": str(error)})
        self._tracker.tally.counts["failed"] += 1


def _lesions(name: str, columns: dict[str, Array]) -> pa.Table | None:
    if not columns or not len(columns["lesion"]):
        return None
    arrays = {column: pa.array(values, from_pandas=True) for column, values in columns.items()}
    return pa.table({"photo_id": [name] * len(columns["lesion"]), **arrays}, sections.LESIONS)
