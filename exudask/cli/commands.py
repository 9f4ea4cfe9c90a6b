"""The commands. Each calls the function of the same name, and gives its exit status."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import exudask
from exudask.cli import options as o
from exudask.cli import printing
from exudask.cli.terminal import computing, say

if TYPE_CHECKING:
    from exudask.jobs.forget import Removal

INCOMPLETE = 3

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.callback(invoke_without_command=True)
def exudask_command(
    context: typer.Context,
    version: Annotated[bool, Option("--version", help="Show the version.")] = False,
) -> None:
    """Find exudates in photographs of the retina. Research software, not a medical device."""
    if version or context.invoked_subcommand is None:
        say(f"exudask {exudask.__version__}" if version else context.get_help())
        raise typer.Exit(0 if version else 2)


@app.command()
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


@app.command()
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


@app.command()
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


@app.command()
def train(
    stores: Annotated[list[str], Argument(metavar="STORE...", help="Stores with ground truth.")],
    output: Annotated[
        str, Option("--output", "-o", metavar="MODEL", help="The model file to write.")
    ],
    method: o.Method = None,
    model: Annotated[
        str | None, Option("--model", metavar="PATH", help="The model to start from.")
    ] = None,
    settings: o.Settings = None,
    calibrate_only: Annotated[
        bool,
        Option("--calibrate-only", help="Refit only the score and its threshold, from labels."),
    ] = False,
    sensitivity: Annotated[
        float, Option(metavar="SHARE", help="What the threshold should reach.")
    ] = 0.95,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Calibrate each value on its own.")
    ] = None,
    holdout: Annotated[
        float, Option(metavar="SHARE", help="Patients to leave for `evaluate`.")
    ] = 0.0,
    patient_column: o.PatientColumn = None,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same model.")] = 0,
    scheduler: o.Scheduler = None,
    workers: o.Workers = None,
    dashboard: o.Dashboard = None,
    performance_report: o.PerformanceReport = None,
) -> int:
    """Fit a model on labelled photographs."""
    with computing(scheduler, workers, dashboard, performance_report) as compute:
        fitted = exudask.train(
            stores,
            output,
            method=method,
            model=model,
            settings=o.pairs("--set", settings),
            calibrate_only=calibrate_only,
            sensitivity=sensitivity,
            by=by,
            holdout=holdout,
            patient_column=patient_column,
            seed=seed,
            **compute,
        )
    printing.print_model(fitted, output)
    return 0


@app.command()
def evaluate(
    store: o.Store,
    method: Annotated[
        list[str] | None, Option("--method", metavar="M", help="A method to measure.")
    ] = None,
    model: Annotated[
        list[str] | None, Option("--model", metavar="PATH", help="A model to measure.")
    ] = None,
    run: Annotated[
        list[str] | None, Option("--run", metavar="NAME", help="A run to measure.")
    ] = None,
    all_runs: Annotated[bool, Option("--all-runs", help="Measure every run of the store.")] = False,
    settings: o.Settings = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Break photograph measures down.")
    ] = None,
    patient_column: o.PatientColumn = None,
    json_file: Annotated[
        str | None, Option("--json", metavar="FILE", help="Write the measures.")
    ] = None,
    plots: Annotated[str | None, Option(metavar="DIR", help="Write the curves.")] = None,
    scheduler: o.Scheduler = None,
    workers: o.Workers = None,
    dashboard: o.Dashboard = None,
    performance_report: o.PerformanceReport = None,
) -> int:
    """Compare methods, models and runs with the ground truth."""
    with computing(scheduler, workers, dashboard, performance_report) as compute:
        evaluation = exudask.evaluate(
            store,
            method=method,
            model=model,
            run=run,
            all_runs=all_runs,
            settings=o.pairs("--set", settings),
            by=by,
            patient_column=patient_column,
            json_file=json_file,
            plots=plots,
            **compute,
        )
    printing.print_evaluation(evaluation)
    return 0


@app.command()
def export(
    store: o.Store,
    method: o.Method = None,
    run: o.Run = None,
    table: Annotated[
        str | None, Option(metavar="FILE", help="A row a photograph: .csv or .parquet.")
    ] = None,
    lesions: Annotated[str | None, Option(metavar="FILE", help="A row a lesion.")] = None,
    eyes: Annotated[str | None, Option(metavar="FILE", help="A row an eye.")] = None,
    patients: Annotated[str | None, Option(metavar="FILE", help="A row a patient.")] = None,
    features: Annotated[
        str | None, Option(metavar="FILE", help="The features of multimodel.")
    ] = None,
    masks: Annotated[str | None, Option(metavar="DIR", help="PNGs of 0 and 255.")] = None,
    probabilities: Annotated[str | None, Option(metavar="DIR", help="16-bit PNGs.")] = None,
    overlays: Annotated[
        str | None, Option(metavar="DIR", help="Photographs with outlines.")
    ] = None,
    ome_zarr: Annotated[
        str | None, Option(metavar="DIR", help="Photographs with labels, as OME-Zarr.")
    ] = None,
    where: o.Where = None,
    since: o.Since = None,
    scheduler: o.Scheduler = None,
    workers: o.Workers = None,
) -> int:
    """Write a run's tables and pictures as files."""
    with computing(scheduler, workers) as compute:
        exported = exudask.export(
            store,
            method=method,
            run=run,
            table=table,
            lesions=lesions,
            eyes=eyes,
            patients=patients,
            features=features,
            masks=masks,
            probabilities=probabilities,
            overlays=overlays,
            ome_zarr=ome_zarr,
            where=o.pairs("--where", where),
            since=since,
            **compute,
        )
    printing.print_exported(exported)
    return 0 if exported.finished else INCOMPLETE


@app.command()
def report(
    store: o.Store,
    output: Annotated[
        str, Option("--output", "-o", metavar="DIR", help="Where to write the pages.")
    ],
    method: o.Method = None,
    run: o.Run = None,
    pictures: Annotated[int, Option(metavar="N", help="How many of the worst get pictures.")] = 200,
    where: o.Where = None,
    since: o.Since = None,
    scheduler: o.Scheduler = None,
    workers: o.Workers = None,
) -> int:
    """Write review pages that open from disk."""
    chosen = o.pairs("--where", where)
    with computing(scheduler, workers) as compute:
        written = exudask.report(
            store,
            output,
            method=method,
            run=run,
            pictures=pictures,
            where=chosen,
            since=since,
            **compute,
        )
    printing.print_exported(written, f"{output}/index.html")
    return 0 if written.finished else INCOMPLETE


@app.command()
def status(
    store: o.Store,
    method: o.Method = None,
    run: o.Run = None,
    verify: Annotated[bool, Option("--verify", help="Read every chunk, to find damage.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    scheduler: o.Scheduler = None,
    workers: o.Workers = None,
) -> int:
    """Show what a store holds, and what is pending."""
    with computing(scheduler, workers) as compute:
        found = exudask.status(store, method=method, run=run, verify=verify, **compute)
    if as_json:
        runs = {run.name: asdict(run) for run in found.runs}
        say(json.dumps(asdict(found) | {"runs": runs, "finished": found.finished}, indent=1))
    else:
        printing.print_status(found)
    return 1 if found.damaged else 0


@app.command()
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
        f"Removed {len(removal.sources):,} photographs." if removal.done else "Nothing was removed."
    )
    return 0 if removal.done else 1
