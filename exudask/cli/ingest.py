"""`exudask ingest`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

import exudask
from exudask.cli import options as o
from exudask.cli import printing
from exudask.cli.exits import INCOMPLETE
from exudask.cli.terminal import computing

if TYPE_CHECKING:
    pass


def ingest(
    output: o.OutputStore,
    inputs: o.Inputs = None,
    masks: Annotated[
        str | None, Option(metavar="DIR", help="Exudate masks, named like the photographs.")
    ] = None,
    labels: Annotated[
        str | None, Option(metavar="TABLE", help="A table of yes, no or ungradable.")
    ] = None,
    label_column: Annotated[
        str | None, Option(metavar="COLUMN", help="Its column of labels.")
    ] = None,
    name_column: Annotated[
        str | None, Option(metavar="COLUMN", help="Its column of names.")
    ] = None,
    replace_labels: Annotated[
        bool, Option("--replace-labels", help="Overrule stored masks and labels.")
    ] = False,
    id_column: o.IdColumn = None,
    path_column: o.PathColumn = None,
    retry_failed: o.RetryFailed = False,
    scheduler: o.Scheduler = None,
    workers: o.Workers = None,
    dashboard: o.Dashboard = None,
    performance_report: o.PerformanceReport = None,
) -> int:
    """Copy photographs, masks and labels into a store."""
    with computing(scheduler, workers, dashboard, performance_report) as compute:
        summary = exudask.ingest(
            inputs,
            output,
            masks=masks,
            labels=labels,
            label_column=label_column,
            name_column=name_column,
            replace_labels=replace_labels,
            id_column=id_column,
            path_column=path_column,
            retry_failed=retry_failed,
            **compute,
        )
    printing.print_summary(summary)
    return INCOMPLETE if summary.failed or (summary.truth and summary.truth.rejected) else 0
