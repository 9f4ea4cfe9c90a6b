"""`exudask screen`."""

from typing import Annotated

from typer import Option

import exudask
from exudask.cli import options as o
from exudask.cli import printing
from exudask.cli.exits import INCOMPLETE
from exudask.cli.ingest import DateOrder, HeaderIds
from exudask.cli.terminal import computing, say


def screen(
    output: o.OutputStore,
    inputs: o.Inputs = None,
    method: o.Method = None,
    model: o.Model = None,
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="NAME=VALUE",
            help="A setting of the method, or threshold, referral_threshold or min_quality.",
        ),
    ] = None,
    run: o.Run = None,
    make_current: Annotated[
        bool, Option("--make-current", help="Use this run from now on.")
    ] = False,
    watch: Annotated[bool, Option("--watch", help="Keep taking new files, until Ctrl-C.")] = False,
    report: Annotated[
        str | None, Option(metavar="DIR", help="Write the review report too.")
    ] = None,
    id_column: o.IdColumn = None,
    path_column: o.PathColumn = None,
    patient_column: o.PatientColumn = None,
    date_order: DateOrder = None,
    header_ids: HeaderIds = False,
    retry_failed: o.RetryFailed = False,
    timeout: Annotated[
        float, Option(metavar="SECONDS", help="When a photograph counts as hung.")
    ] = 300,
    scheduler: o.Scheduler = None,
    workers: o.Workers = None,
    dashboard: o.Dashboard = None,
    performance_report: o.PerformanceReport = None,
) -> int:
    """Ingest what is new, and judge what is not yet judged."""
    if report:
        from exudask.exporting.outputs import output_folder

        output_folder(report, "report pages")  # A folder that is taken is refused now, not at dawn.
    with computing(scheduler, workers, dashboard, performance_report) as compute:
        summary = exudask.screen(
            inputs,
            output,
            method=method,
            model=model,
            settings=o.pairs("--set", settings),
            run=run,
            make_current=make_current,
            watch=watch,
            id_column=id_column,
            path_column=path_column,
            patient_column=patient_column,
            date_order=date_order,
            header_ids=header_ids,
            retry_failed=retry_failed,
            timeout=timeout,
            **compute,
        )
    printing.print_summary(summary)
    if summary.status.run != summary.status.current_run:
        say(f"The current run is still {summary.status.current_run}: see --make-current.")
    if report:
        with computing(scheduler, workers) as compute:
            written = exudask.report(output, report, run=summary.status.run, **compute)
        printing.print_exported(written, f"{report}/index.html")
    return INCOMPLETE if summary.failed or not summary.status.finished else 0
