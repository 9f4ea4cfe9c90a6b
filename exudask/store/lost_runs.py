"""Format 1 describes its runs in the log alone. Without it, this keeps their results readable."""

import contextlib
import logging
from dataclasses import asdict

from exudask.errors import Damaged
from exudask.models.model import Model
from exudask.store import sections
from exudask.store.format_1 import is_sound_run
from exudask.store.runs import Run
from exudask.store.snapshot import Snapshot
from exudask.store.strays import epoch_of

log = logging.getLogger(__name__)

_LOST = "lost"
_RELEASE_OF_FORMAT_1 = "0.1.0"


def describe_lost_runs(store: Snapshot) -> None:
    """Add to the state each run that has results and no description."""
    state = store.state
    state.runs = {name: run for name, run in state.runs.items() if is_sound_run(name, run)}
    for section in state.sections():
        kind, _, name = section.partition("/")
        if kind == sections.RUNS and name not in state.runs and (run := _describe(store, name)):
            log.warning(
                "The settings of the run %s were lost with the log; its results stay.", name
            )
            state.runs[name] = asdict(run)
    if state.runs and state.current_run not in state.runs:
        # A store's first run is its current one, unless a later one was chosen.
        state.current_run = min(state.runs, key=lambda name: state.runs[name]["created_at"])
        log.warning("The current run was lost with the log. It is now %s.", state.current_run)


def _describe(store: Snapshot, name: str) -> Run | None:
    method, section = name.rpartition("-")[0], f"{sections.RUNS}/{name}"
    for path in store.state.in_section(section):
        with contextlib.suppress(Damaged):
            for row in store.reader.rows(path, section).to_pylist():
                if row["slot"] is not None or row["length"]:
                    side = len(store.reader.probability(row))
                    model = _last_model(store, method, epoch_of(path))
                    begun = row["screened_at"].isoformat("T", "seconds")
                    facts = (model, _LOST, _LOST, side, _RELEASE_OF_FORMAT_1, begun)
                    return Run(method, {}, *facts, known_as=name)
    return None


def _last_model(store: Snapshot, method: str, epoch: int) -> str:
    """The digest of the method's model that had been stored last when the run began."""
    digest = _LOST
    for path in store.state.in_section(sections.MODELS):
        with contextlib.suppress(Damaged):
            for row in store.reader.rows(path, sections.MODELS).to_pylist():
                model = Model.from_bytes(store.reader.blob(row), "The store's model")
                if model.method == method and (digest == _LOST or epoch_of(path) <= epoch):
                    digest = row["digest"]
    return digest
