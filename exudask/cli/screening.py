"""The commands that bring photographs in, judge them and remove them."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

import exudask
from exudask.cli import options as o
from exudask.cli import printing
from exudask.cli.exits import ERROR, INCOMPLETE
from exudask.cli.terminal import computing, say

if TYPE_CHECKING:
    from exudask.jobs.forget import Removal


def demo(
    output: Annotated[
        str, Option("--output", "-o", metavar="DIR", help="Where to write.")
    ] = "exudask-demo",
    scheduler: o.Scheduler = None,
    workers: o.Workers = None,
) -> int:
    """Screen synthetic photographs, and write a report."""
    with computing(scheduler, workers) as compute:
        result = exudask.demo(output, **compute)
    say("These photographs are synthetic: exudates painted on one public-domain photograph.")
    printing.print_summary(result.summary)
    say(
        f"Overlays: {result.folder / 'overlays'}\nReport: {result.folder / 'report' / 'index.html'}"
    )
    return 0


def screen(
    output: o.OutputStore,
    inputs: o.Inputs = None,
    method: o.Method = None,
    model: o.Model = None,
    settings: o.Settings = None,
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
        from exudask.jobs.outputs import output_folder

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


def forget(
    store: o.Store,
    where: o.Where = None,
    yes: Annotated[bool, Option("--yes", help="Do not ask first.")] = False,
    scheduler: o.Scheduler = None,
    workers: o.Workers = None,
) -> int:
    """Remove photographs for good, as when consent is withdrawn."""

    def confirm(removal: "Removal") -> bool:
        printing.print_removal(removal)
        return yes or typer.confirm("Remove them for good?")

    with computing(scheduler, workers) as compute:
        removal = exudask.forget(store, o.pairs("--where", where), confirm=confirm, **compute)
    say(
        f"Removed {printing.photographs(len(removal.sources))}."
        if removal.done
        else "Nothing was removed."
    )
    return 0 if removal.done else ERROR
