"""`screen`: ingest what is new, and judge what is not yet judged."""

import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

from exudask.api.arguments import Paths, as_list
from exudask.api.ingest import Summary
from exudask.api.status import status_of
from exudask.errors import UsageError
from exudask.execution.engine import Compute
from exudask.execution.schedulers import open_engine
from exudask.methods.registry import load_method
from exudask.screening.coordinator import Coordinator, Plan
from exudask.screening.listing import Inputs
from exudask.screening.run_choice import ModelLike, method_for, remember, requested_method, run_of
from exudask.store.backend import Backend
from exudask.store.repair import repair
from exudask.store.runs import register
from exudask.store.writer import Writer


def screen(
    inputs: Paths | None,
    store: str | Path,
    *,
    method: str | None = None,
    model: ModelLike | None = None,
    settings: Mapping[str, Any] | None = None,
    run: str | None = None,
    make_current: bool = False,
    watch: bool = False,
    stop: threading.Event | None = None,
    id_column: str | None = None,
    path_column: str | None = None,
    retry_failed: bool = False,
    timeout: float = Plan.timeout,
    **compute: Unpack[Compute],
) -> Summary:
    """Ingest what is new in `inputs`, and judge every photograph that the run has not.

    Without `method`, `model` or `run`, the store's current run goes on. With `watch`, new files
    are taken until Ctrl-C or until `stop` is set. A photograph gets `timeout` seconds a stage.
    """
    detector = requested_method(method, model, settings, run)
    if detector is None and run is None and not Backend(store).children(""):
        detector = load_method(settings=settings)
    paths = as_list(inputs)
    if watch and not paths:
        raise UsageError("--watch needs an input to watch.")
    if timeout <= 0:
        raise UsageError("--timeout must be above 0.")
    listed = Inputs(paths, [Backend(store).url], id_column, path_column, watch) if paths else None
    create = listed is not None and run is None
    with open_engine("screen", **compute) as engine, Writer(store, create=create) as writer:
        repair(writer)
        detector = detector or method_for(writer, method=method, run=run, settings=settings)
        chosen = run_of(detector)
        remember(chosen, detector)
        register(writer, chosen, detector.model, make_current=make_current)
        plan = Plan(chosen, listed, None, retry_failed, timeout, stop or threading.Event())
        coordinator = Coordinator(writer, engine, plan)
        coordinator.run()
        return Summary.of(coordinator, status_of(writer, chosen.name))
