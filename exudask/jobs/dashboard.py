"""What a worker shows of its tasks on Dask's dashboard."""

from distributed.metrics import context_meter

from exudask.jobs.pulse import Tally


def publish(tally: Tally) -> None:
    for stage, seconds in tally.seconds.items():
        context_meter.digest_metric(stage, seconds, "seconds")
    for name, count in tally.counts.items():
        context_meter.digest_metric(name, count, "photographs")
