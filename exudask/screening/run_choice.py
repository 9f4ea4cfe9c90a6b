"""Which run a command means, and the method that continues it."""

import shlex
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from exudask.errors import ExudaskError, UsageError
from exudask.inputs.locations import printable, to_address
from exudask.methods.base import Method
from exudask.methods.decision import Rule
from exudask.methods.findings import SHARED_REVISION
from exudask.methods.registry import DEFAULT_METHOD, has_method, load_method, method_names
from exudask.models.model import Model, bundled
from exudask.store.runs import Run, all_runs, find_run, hashed_name, stored_model
from exudask.store.snapshot import Snapshot

type ModelLike = Model | str | Path

_loaded: dict[str, Method[Any]] = {}
_loading = threading.Lock()


def run_of(method: Method[Any]) -> Run:
    method.check_settings()  # Before they can become the current run's.
    model, settings = method.model, method.chosen_settings
    landmarks, revision = (
        bundled("landmarks").findings_digest,
        f"{SHARED_REVISION}.{method.revision}",
    )
    settings = {name: settings[name] for name in settings if name not in method.training_settings}
    shaping = settings, model.findings_digest, landmarks, revision, method.side, method.lesion_types
    return Run(
        method.name,
        settings | method.cut_offs.given,
        model.digest,
        landmarks,
        revision,
        method.side,
        findings=hashed_name(method.name, *shaping),
        rule=Rule.of(method),
        lesion_types=method.lesion_types,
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


def runs_to_compare(
    store: Snapshot,
    methods: list[str],
    models: list[ModelLike],
    names: list[str],
    everything: bool,
    settings: Mapping[str, Any] | None,
) -> list[tuple[Run, Model]]:
    """The named runs, or else the current one. A method's name means its stored run, if any."""
    stored = all_runs(store) if everything else [find_run(store, run=name) for name in names]
    fresh = [load_method(None, model, settings) for model in models]
    for name in (name for name in methods if name not in {method.name for method in fresh}):
        if not settings and any(run.method == name for run in all_runs(store)):
            stored.append(find_run(store, method=name))  # type: ignore[arg-type]
        else:
            fresh.append(load_method(name, None, settings))
    if settings and not fresh:
        raise UsageError("--set goes with --method or --model.")
    if not stored and not fresh:
        current = find_run(store)
        stored, fresh = ([current], []) if current else ([], [load_method()])
    chosen = [(run, stored_model(store, run)) for run in stored if run]
    chosen += [(run_of(method), method.model) for method in fresh]
    return list({run.name: (run, model) for run, model in chosen}.values())


def resume(store: Snapshot, run: Run) -> Method[Any]:
    """A run's method, with the store's copy of its model. Each process loads it once."""
    with _loading:
        if run.name not in _loaded:
            method = None
            if has_method(run.method):
                method = load_method(run.method, stored_model(store, run), run.settings)
            if method is None or run_of(method).name != run.name:
                raise ExudaskError(_cannot_continue(store, run))
            remember(run, method)
        return _loaded[run.name]


def _cannot_continue(store: Snapshot, run: Run) -> str:
    method = run.method if run.method in method_names() else DEFAULT_METHOD
    location = shlex.quote(printable(to_address(store.backend.url)))
    lack = "" if has_method(run.method) else f"No installed package has the method {run.method}. "
    return (
        f"{lack}This exudask cannot continue the run {run.name}, which exudask {run.version} "
        "began. Its results stay readable. To keep a model or calibration of your own, screen "
        "with its --model and --make-current. To screen the store with today's model, run: "
        f"exudask screen -o {location} --method {method} --make-current"
    )


def remember(run: Run, method: Method[Any]) -> None:
    if len(_loaded) >= 8:
        del _loaded[next(iter(_loaded))]
    _loaded[run.name] = method
