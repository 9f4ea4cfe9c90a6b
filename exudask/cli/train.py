"""`exudask train`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import exudask
from exudask.cli import options as o
from exudask.cli import printing
from exudask.cli.terminal import computing, say

if TYPE_CHECKING:
    from exudask.models.model import Model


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
    _print_model(fitted, output)
    return 0


def _print_model(model: Model, path: str) -> None:
    if model.summary:
        say(model.summary)
    say("On photographs held out from the fit (the thresholds were chosen on them):")
    printing.print_figures(dict(model.validation))
    say(f"Exudates are found from a score of {model.calibration.threshold:.3f}.")
    for value, calibration in model.calibrations.items():
        say(f"  {model.calibrated_by} = {value}: from {calibration.threshold:.3f}")
    say(f"Wrote the {model.method} model {path}.")
