"""`exudask evaluate`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import exudask
from exudask.cli import options as o
from exudask.cli import printing
from exudask.cli.terminal import computing, say

if TYPE_CHECKING:
    import pandas as pd

    from exudask.api.evaluate import Evaluation

NO_REFERRAL_SCORE = "its model has no referral score, so try --target maculopathy."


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
    level: o.Level = "photograph",
    target: o.Target = None,
    lesion_type: Annotated[
        str, Option(metavar="TYPE", help="Measure the pixels and lesions of this type.")
    ] = "exudates",
    where: o.Where = None,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Break the measures down by a column.")
    ] = None,
    patient_column: o.PatientColumn = None,
    json_file: o.JsonFile = None,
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
            level=level,
            target=target,
            lesion_type=lesion_type,
            where=o.conditions(where),
            by=by,
            patient_column=patient_column,
            json_file=json_file,
            plots=plots,
            **compute,
        )
    _print_evaluation(evaluation)
    return 0


def print_table(table: pd.DataFrame) -> None:
    """Of text cells. With two levels of index, the first gives headings."""
    lines = [[table.index.names[-1] or "", *table.columns]]
    if table.index.nlevels == 1:
        lines += [[name, *cells] for name, cells in table.iterrows()]
    else:
        for section, rows in table.groupby(level=0, sort=False):
            lines += [[section], *([f"  {name}", *cells] for (_, name), cells in rows.iterrows())]
    widths = [max(len(line[i]) for line in lines if len(line) > 1) for i in range(len(lines[0]))]
    for line in lines:
        say("   ".join(map(str.ljust, line, widths, strict=False)).rstrip())


def _print_evaluation(evaluation: Evaluation) -> None:
    from exudask.rendering import comparison

    print_table(evaluation.table)
    audits = {run: each["audit"] for run, each in evaluation.runs.items() if "audit" in each}
    for run, audit in audits.items():
        if audit["grades"]:
            say(f"\n{run}: {audit['level']}s by grade and result")
            print_table(comparison.grade_table(audit))
            say(f"\n{run}: {audit['level']}s at other thresholds")
            print_table(comparison.threshold_table(audit))
    say()
    if audits:
        say(comparison.AUDIT_COUNTED)
    if any(each.get("pixels") for each in evaluation.runs.values()):
        say(comparison.PIXELS_COUNTED)
    for run, measures in evaluation.runs.items():
        _print_limits(run, measures)


def _print_limits(run: str, measures: dict[str, Any]) -> None:
    audit = measures.get("audit", {})
    counts = measures.get("counts") or audit["counts"]
    if audit.get("target") == "referral" and audit["threshold"] is None:
        say(f"{run}: {NO_REFERRAL_SCORE}")
    if left_out := counts["left_out"]:
        cases = audit.get("level", "photograph") + "s" * (left_out > 1)
        say(
            f"{run}: left out {left_out:,} {cases} "
            "that its model was trained on, or of the same patients."
        )
    if left_out and not (counts.get("judged") or counts.get("graded")):
        say("That leaves none: label others, or train with --holdout.")
        if measures["validation"]:
            say("Its training measured, by cross-validation:")
            printing.print_figures(measures["validation"])
