"""What a job shows on Dask's dashboard, and on its Prometheus endpoints."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import prometheus_client
from distributed import get_worker
from distributed.metrics import context_meter

from exudask.execution.stages import Tally

_PHOTOGRAPHS = prometheus_client.Counter(
    "exudask_photographs", "Photographs that this worker has dealt with", ["outcome"]
)
_SECONDS = prometheus_client.Counter(
    "exudask_stage_seconds", "Time that this worker has spent in each stage", ["stage"]
)


class _Columns:
    """A worker's columns in the dashboard's table of workers."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.rate_of_a_thread = 0.0

    def metrics(self) -> dict[str, Callable[[Any], float]]:
        return {
            "photographs": lambda worker: self.counts.total(),
            "photographs/s": self._rate,
            "failed": lambda worker: self.counts["failed"],
        }

    def _rate(self, worker: Any) -> float:
        """Counts arrive a batch at a time, so this is the last batch's pace, while work lasts."""
        return round(self.rate_of_a_thread * int(worker.state.executing_count), 1)


def _columns_of(worker: Any) -> _Columns:
    if "exudask" not in worker.extensions:
        columns = _Columns()
        # Not in place: the worker's heartbeat may be reading them.
        worker.extensions = worker.extensions | {"exudask": columns}
        worker.metrics = worker.metrics | columns.metrics()
    return worker.extensions["exudask"]  # type: ignore[no-any-return]


def publish(tally: Tally, seconds_taken: float) -> None:
    """Call this in a worker's task, when it has finished."""
    columns = _columns_of(get_worker())
    columns.counts.update(tally.counts)
    columns.rate_of_a_thread = tally.counts.total() / seconds_taken
    for stage, seconds in tally.seconds.items():
        context_meter.digest_metric(f"exudask {stage}", seconds, "seconds")
        _SECONDS.labels(stage).inc(seconds)
    for outcome, count in tally.counts.items():
        context_meter.digest_metric(f"exudask {outcome}", count, "photographs")
        _PHOTOGRAPHS.labels(outcome).inc(count)


def totals_exporter() -> Callable[[Any], None]:
    """A function that adds the whole cluster's totals to the scheduler's `/metrics`.

    It is nested so that it travels whole, and the scheduler need not import exudask. That is
    bytecode, so send it only to the same version of Python.
    """

    def export(dask_scheduler: Any) -> None:
        try:
            from prometheus_client import REGISTRY
            from prometheus_client.core import CounterMetricFamily
        except ImportError:
            return  # Then Dask serves no `/metrics` either.

        class Totals:
            scheduler = dask_scheduler

            def collect(self) -> Iterator[CounterMetricFamily]:
                for name, label, unit in (
                    ("photographs", "outcome", "photographs"),
                    ("stage_seconds", "stage", "seconds"),
                ):
                    family = CounterMetricFamily(
                        f"exudask_cluster_{name}", "Sum over all workers", labels=["task", label]
                    )
                    for key, total in self.scheduler.cumulative_worker_metrics.items():
                        if key[-1] == unit and str(key[-2]).startswith("exudask "):
                            family.add_metric([key[1], key[2].removeprefix("exudask ")], total)
                    yield family

        # The registry belongs to the process, in which one scheduler may follow another.
        totals = Totals()
        kept = vars(REGISTRY).setdefault("exudask_totals", totals)
        kept.scheduler = dask_scheduler
        if kept is totals:
            REGISTRY.register(totals)

    return export
