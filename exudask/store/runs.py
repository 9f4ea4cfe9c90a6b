"""A run: one method, with one model and one set of settings, over a store's photographs."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any

import pyarrow.compute as pc

from exudask.errors import Damaged, UsageError
from exudask.models.model import Model
from exudask.store import sections
from exudask.store.batch import BatchWriter
from exudask.store.snapshot import Snapshot
from exudask.store.writer import Writer
from exudask.version import __version__


@dataclass(frozen=True)
class Run:
    """`model` and `landmarks` are digests. `version` and `created_at` only inform."""

    method: str
    settings: Mapping[str, Any]
    model: str
    landmarks: str
    revision: str
    side: int
    version: str = __version__
    created_at: str = field(default_factory=lambda: datetime.now(UTC).isoformat("T", "seconds"))

    @property
    def name(self) -> str:
        decisive = [
            self.method,
            self.settings,
            self.model,
            self.landmarks,
            self.revision,
            self.side,
        ]
        digest = hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()
        return f"{self.method}-{digest[:10]}"

    @property
    def section(self) -> str:
        return sections.run_section(self.name)


def all_runs(store: Snapshot) -> list[Run]:
    return [Run(**described) for described in store.state.runs.values()]


def find_run(store: Snapshot, *, method: str | None = None, run: str | None = None) -> Run | None:
    """The run with this name, or of this method, or else the current one, if there is one."""
    runs = {each.name: each for each in all_runs(store)}
    current = runs.get(store.state.current_run or "")
    if run is None and (method is None or (current and current.method == method)):
        return current
    matches = [r for name, r in runs.items() if run in (None, name) and method in (None, r.method)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        names = ", ".join(match.name for match in matches)
        raise UsageError(f"The store has several runs of {method}; choose with --run: {names}.")
    wanted = " of ".join(filter(None, ["run" if run is None else f"run {run}", method]))
    raise UsageError(f"The store has no {wanted}; it has: {', '.join(runs) or 'none'}.")


def register(writer: Writer, run: Run, model: Model, *, make_current: bool = False) -> None:
    """Record a run, with a copy of its model, which workers and later jobs read from the store."""
    copy = BatchWriter(writer.backend, sections.MODELS, writer.epoch)
    if model.digest not in writer.table(sections.MODELS)["digest"].to_pylist():
        copy.add({"digest": model.digest}, blob=model.to_bytes())
    changes: dict[str, Any] = {}
    if run.name not in writer.state.runs:
        changes["runs"] = writer.state.runs | {run.name: asdict(run)}
    if make_current or writer.state.current_run is None:
        changes["current_run"] = run.name
    writer.commit(copy.finish(), **changes)


def stored_model(store: Snapshot, run: Run) -> Model:
    for row in store.table(sections.MODELS).filter(pc.field("digest") == run.model).to_pylist():
        return Model.from_bytes(store.blob(row), "The store's model")
    raise Damaged(f"The store has lost the model of {run.name}: give --method or --model again.")
