"""The commands that learn from ground truth, and measure against it."""

from typing import Annotated

from typer import Argument, Option

import exudask
from exudask.cli import options as o
from exudask.cli import printing
from exudask.cli.terminal import computing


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
