"""`screen`: ingest what is new, and judge what is not yet judged."""

import contextlib
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

from exudask.api.arguments import Paths, as_list
from exudask.api.ingest import Summary
from exudask.errors import Damaged, UsageError
from exudask.execution.engine import Compute
from exudask.execution.schedulers import open_engine
from exudask.inputs.visit_columns import DateOrder
from exudask.methods.registry import load_method
from exudask.screening.coordinator import Coordinator, Plan
from exudask.screening.inputs import Inputs, TableOptions
from exudask.screening.run_choice import ModelLike, method_for, remember, requested_method, run_of
from exudask.store.backend import Backend
from exudask.store.repair import repair
from exudask.store.runs import register
from exudask.store.snapshot import Snapshot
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
    patient_column: str | None = None,
    date_order: DateOrder | None = None,
    header_ids: bool = False,
    retry_failed: bool = False,
    timeout: float = Plan.timeout,
    **compute: Unpack[Compute],
) -> Summary:
    """Ingest what is new in `inputs`, and judge every photograph that the run has not.

    Without `method`, `model` or `run`, the store's current run goes on. With `watch`, new files
    are taken until Ctrl-C or until `stop` is set. A photograph gets `timeout` seconds a stage.
    The columns and `date_order` ("dmy" or "mdy") are those of tables of paths. With `header_ids`,
    DICOM headers give the patient, eye and date where no table does.

    >>> summary = exudask.screen("photos", "study.zarr")
    >>> summary.screened, summary.flagged
    (6, 3)
    """
    detector = requested_method(method, model, settings, run)
    if detector is None and run is None and not Backend(store).children(""):
        detector = load_method(settings=settings)
    paths = as_list(inputs)
    if watch and not paths:
        raise UsageError("--watch needs an input to watch.")
    if timeout <= 0:
        raise UsageError("--timeout must be above 0.")
    tables = TableOptions(id_column, path_column, patient_column, date_order)
    listed = Inputs(paths, store, tables, watch=watch) if paths else None
    if detector is None:
        # A run that cannot go on is refused before any write, but damage is the writer's to repair.
        with contextlib.suppress(Damaged):
            detector = method_for(Snapshot.open(store), method=method, run=run, settings=settings)
    create = listed is not None and run is None
    with open_engine("screen", **compute) as engine, Writer(store, create=create) as writer:
        repair(writer)
        detector = detector or method_for(writer, method=method, run=run, settings=settings)
        chosen = run_of(detector)
        remember(chosen, detector)
        register(writer, chosen, detector.model, make_current=make_current)
        stop = stop or threading.Event()
        plan = Plan(chosen, listed, None, retry_failed, header_ids, timeout, stop)
        return Summary.of(Coordinator(writer, engine, plan).run(), writer, chosen.name)
