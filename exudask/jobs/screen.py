"""`screen` and `ingest`."""

import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack

from exudask.errors import UsageError
from exudask.inputs.discovery import discover
from exudask.jobs.coordinator import Coordinator, Plan
from exudask.jobs.engine import Compute, open_engine
from exudask.jobs.listing import Inputs
from exudask.jobs.run_choice import ModelLike, method_for, remember, requested_method, run_of
from exudask.jobs.status import Status, status_of
from exudask.jobs.truth import TruthFiles, TruthSummary, add_truth
from exudask.methods.registry import load_method
from exudask.store.backend import Backend
from exudask.store.repair import mend
from exudask.store.runs import register
from exudask.store.writer import Writer

Paths = str | Path | Iterable[str | Path]


@dataclass(frozen=True)
class Summary:
    """What one call did, and the `status` of the store after it.

    `known` files were skipped or recognised, and `forgotten` ones refused. `passed_over` counts
    what is no photograph, by kind.
    """

    status: Status
    ingested: int = 0
    screened: int = 0
    flagged: int = 0
    ungradable: int = 0
    failed: int = 0
    known: int = 0
    forgotten: int = 0
    passed_over: Mapping[str, int] = field(default_factory=dict)
    truth: TruthSummary | None = None


def as_list(paths: Paths | None) -> list[str]:
    return [str(paths)] if isinstance(paths, str | Path) else [str(path) for path in paths or ()]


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
    if watch and not as_list(inputs):
        raise UsageError("--watch needs an input to watch.")
    if timeout <= 0:
        raise UsageError("--timeout must be above 0.")
    listed = _start_listing(inputs, [Backend(store).url], watch, id_column, path_column)
    create = listed is not None and run is None
    with open_engine("screen", **compute) as engine, Writer(store, create=create) as writer:
        mend(writer)
        detector = detector or method_for(writer, method=method, run=run, settings=settings)
        chosen = run_of(detector)
        remember(chosen, detector)
        register(writer, chosen, detector.model, make_current=make_current)
        plan = Plan(chosen, listed, None, retry_failed, timeout, stop or threading.Event())
        coordinator = Coordinator(writer, engine, plan)
        coordinator.run()
        return _summary(status_of(writer, chosen.name), coordinator, listed)


def ingest(
    inputs: Paths | None,
    store: str | Path,
    *,
    masks: str | Path | None = None,
    labels: str | Path | None = None,
    label_column: str | None = None,
    name_column: str | None = None,
    replace_labels: bool = False,
    id_column: str | None = None,
    path_column: str | None = None,
    retry_failed: bool = False,
    **compute: Unpack[Compute],
) -> Summary:
    """Copy new photographs into the store, with their `masks` and `labels` if given.

    A mask or label that contradicts a stored one is refused, unless `replace_labels` is set.
    """
    truth = TruthFiles.find(masks, labels, label_column, name_column)
    if not as_list(inputs) and truth is None:
        raise UsageError("Give photographs, --masks or --labels to ingest.")
    if masks and Path(masks).resolve() in {Path(each).resolve() for each in as_list(inputs)}:
        raise UsageError(
            "Masks would be taken for photographs: keep them in a folder of their own."
        )
    exclude = [Backend(store).url, *as_list(masks)]
    listed = _start_listing(inputs, exclude, False, id_column, path_column)
    with open_engine("ingest", **compute) as engine, Writer(store, create=bool(listed)) as writer:
        mend(writer)
        coordinator = Coordinator(writer, engine, Plan(inputs=listed, retry_failed=retry_failed))
        coordinator.run()
        added = add_truth(writer, engine, truth, replace=replace_labels) if truth else None
        return _summary(status_of(writer, writer.state.current_run), coordinator, listed, added)


def _start_listing(
    inputs: Paths | None,
    exclude: list[str],
    watch: bool,
    id_column: str | None,
    path_column: str | None,
) -> Inputs | None:
    if not (paths := as_list(inputs)):
        return None
    return Inputs(
        lambda passed_over: discover(
            paths,
            exclude=exclude,
            id_column=id_column,
            path_column=path_column,
            passed_over=passed_over,
        ),
        watch=watch,
    )


def _summary(
    status: Status,
    coordinator: Coordinator,
    listed: Inputs | None,
    truth: TruthSummary | None = None,
) -> Summary:
    passed_over = dict(listed.passed_over) if listed else {}
    return Summary(status, **coordinator.counts, passed_over=passed_over, truth=truth)
