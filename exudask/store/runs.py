"""A run: one method, with one model and one set of settings, over a store's photographs."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import msgspec
import pyarrow.compute as pc

from exudask.errors import Damaged, UsageError
from exudask.lesion_types import EXUDATES
from exudask.methods.decision import Rule
from exudask.methods.settings import CutOffs
from exudask.models.model import Model
from exudask.store import sections
from exudask.store.batch import BatchWriter
from exudask.store.snapshot import Snapshot
from exudask.store.writer import Writer
from exudask.version import __version__


@dataclass(frozen=True)
class Run:
    """One set of `findings`, which runs may share, and the `rule` that decides on them.

    `model` and `landmarks` are digests. `version` and `created_at` only inform. A run of format 1
    has no findings apart and no rule: its rows were decided when they were written.
    """

    method: str
    settings: Mapping[str, Any]
    model: str
    landmarks: str
    revision: str
    side: int
    version: str = __version__
    created_at: str = field(default_factory=lambda: datetime.now(UTC).isoformat("T", "seconds"))
    findings: str | None = None
    rule: Rule | None = None
    lesion_types: tuple[str, ...] = (EXUDATES,)
    #: The name in the store, which holds even if a later release would hash its rule otherwise.
    known_as: str | None = None

    @cached_property
    def name(self) -> str:
        if self.known_as:
            return self.known_as
        if self.rule:
            return hashed_name(self.method, self.findings, asdict(self.rule))
        return hashed_name(
            self.method, self.settings, self.model, self.landmarks, self.revision, self.side
        )

    @property
    def section(self) -> str:
        if self.rule:
            return f"{sections.FINDINGS}/{self.findings}"
        return f"{sections.RUNS}/{self.name}"

    def describe(self) -> str:
        """What tells it from other runs, in words."""
        words = [f"{self.method} for {', '.join(self.lesion_types).replace('_', ' ')}"]
        words.append(f"model {self.model[:8]}")
        if rule := self.rule:
            words.append(f"exudates from a score of {rule.exudates.threshold:.3g}")
            if rule.groups:
                words.append(f"calibrated by {rule.by}")
            if rule.referral:
                words.append(f"referral from {rule.referral.threshold:.3g}")
            if not rule.clears:
                words.append("clearing no eye")
            words.append(f"quality from {rule.min_quality:.3g}")
        own = self.settings.keys() - vars(CutOffs()).keys()
        return ", ".join(words + [f"{name}={self.settings[name]}" for name in sorted(own)])


def hashed_name(method: str, *decisive: Any) -> str:
    digest = hashlib.sha256(json.dumps([method, *decisive], sort_keys=True).encode()).hexdigest()
    return f"{method}-{digest[:10]}"


def all_runs(store: Snapshot) -> list[Run]:
    runs = store.state.runs
    return [msgspec.convert({**runs[name], "known_as": name}, Run) for name in runs]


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
    known = {each.name: each for each in all_runs(writer)}.get(run.name, run)
    if known.model not in writer.table(sections.MODELS)["digest"].to_pylist():
        copy.add({"digest": known.model}, blob=model.to_bytes())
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
