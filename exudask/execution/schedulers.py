"""Opening the engine that a job's options ask for."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Unpack

import dask.config
from dask.system import CPU_COUNT

from exudask.errors import UsageError
from exudask.execution.engine import Compute, Engine
from exudask.execution.threads import open_threads


@contextmanager
def open_engine(job: str, **compute: Unpack[Compute]) -> Iterator[Engine]:
    if unknown := compute.keys() - Compute.__optional_keys__:
        raise TypeError(f"{job}() got an unexpected keyword argument {unknown.pop()!r}")
    workers = compute.get("workers")
    if workers is not None and workers < 1:
        raise UsageError("--workers must be at least 1.")
    scheduler = compute.get("scheduler") or _configured_cluster() or "threads"
    if scheduler == "threads":
        if compute.get("dashboard") or compute.get("performance_report"):
            raise UsageError(
                "A dashboard or performance report needs a cluster: --scheduler local."
            )
        opened = open_threads(workers or CPU_COUNT)
    else:
        from exudask.execution.cluster import open_cluster

        opened = open_cluster(
            job, scheduler, workers, compute.get("dashboard"), compute.get("performance_report")
        )
    with opened as engine:
        engine.progress = compute.get("progress") or engine.progress
        yield engine


def _configured_cluster() -> Any:
    if "distributed" in sys.modules:
        from distributed import Client

        with suppress(ValueError):  # No client is active.
            return Client.current()
    file = dask.config.get("scheduler-file", None)
    return dask.config.get("scheduler-address", None) or (file and Path(file))
