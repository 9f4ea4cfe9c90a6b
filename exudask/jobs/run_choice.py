"""Which run a command means, and the method that continues it."""

import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import dask.array as da

from exudask.errors import ExudaskError, UsageError
from exudask.methods.base import Method
from exudask.methods.registry import load_method, method_names
from exudask.methods.verdict import SHARED_REVISION
from exudask.models.model import Model, bundled
from exudask.store.runs import Run, find_run, stored_model
from exudask.store.snapshot import Snapshot

ModelLike = Model | str | Path

_loaded: dict[str, Method[Any]] = {}
_loading = threading.Lock()


def run_of(method: Method[Any]) -> Run:
    # Settings that the model cannot serve are refused here, before they become the current run.
    method.predict(da.zeros((1, method.side, method.side, 3), dtype="u1", chunks=-1))
    return Run(
        method.name,
        method.chosen_settings,
        method.model.digest,
        bundled("landmarks").digest,
        f"{SHARED_REVISION}.{method.revision}",
        method.side,
    )


def requested_method(
    method: str | None, model: ModelLike | None, settings: Mapping[str, Any] | None, run: str | None
) -> Method[Any] | None:
    """The method that the options spell out, or None if they leave it to the store."""
    if run is not None and (model is not None or settings):
        raise UsageError("--run fixes the model and its settings, so give it alone.")
    if run is not None or (method is None and model is None):
        return None
    return load_method(method, model, settings)


def method_for(
    store: Snapshot, *, method: str | None, run: str | None, settings: Mapping[str, Any] | None
) -> Method[Any]:
    """The method of a named run or of the current one, or in a new store the default."""
    stored = find_run(store, method=method, run=run)
    if stored is None:
        return load_method(settings=settings)
    current = resume(store, stored)
    return (
        load_method(None, current.model, {**stored.settings, **settings}) if settings else current
    )


def resume(store: Snapshot, run: Run) -> Method[Any]:
    """A run's method, with the store's copy of its model. Each process loads it once."""
    with _loading:
        if run.name not in _loaded:
            method = None
            if run.method in method_names():
                method = load_method(run.method, stored_model(store, run), run.settings)
            if method is None or run_of(method).name != run.name:
                raise ExudaskError(
                    f"This exudask cannot continue the run {run.name}: install exudask "
                    f"{run.version}, or start a new run with --method and --make-current."
                )
            remember(run, method)
        return _loaded[run.name]


def remember(run: Run, method: Method[Any]) -> None:
    if len(_loaded) >= 8:
        del _loaded[next(iter(_loaded))]
    _loaded[run.name] = method
