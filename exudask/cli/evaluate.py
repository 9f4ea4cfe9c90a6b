"""`exudask evaluate`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

import exudask
from exudask.cli import options as o
from exudask.cli import printing
from exudask.cli.terminal import computing, say

if TYPE_CHECKING:
    from exudask.api.evaluate import Evaluation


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
    _print_evaluation(evaluation)
    return 0


def _print_evaluation(evaluation: Evaluation) -> None:
    from exudask.rendering.comparison import PIXELS_COUNTED

    table = evaluation.table
    lines = [["", *table.columns]]
    for section, rows in table.groupby(level=0, sort=False):
        lines.append([section])
        lines += [[f"  {name}", *cells] for (_, name), cells in rows.iterrows()]
    widths = [max(len(line[i]) for line in lines if len(line) > 1) for i in range(len(lines[0]))]
    for line in lines:
        say(
            "   ".join(
                cell.ljust(width) for cell, width in zip(line, widths, strict=False)
            ).rstrip()
        )
    say(f"\n{PIXELS_COUNTED}")
    for run, measures in evaluation.runs.items():
        if left_out := measures["counts"]["left_out"]:
            say(
                f"{run}: left out {printing.photographs(left_out)} that its model was trained on, "
                "or of the same patients."
            )
        if left_out and not measures["counts"]["judged"]:
            say(
                "That leaves none: label others, or train with --holdout. "
                "Its training measured, by cross-validation:"
            )
            printing.print_figures(measures["validation"])
