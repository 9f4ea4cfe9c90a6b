"""`exudask compare`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

import exudask
from exudask.cli import options as o
from exudask.cli.evaluate import NO_REFERRAL_SCORE, print_table
from exudask.cli.exits import INCOMPLETE
from exudask.cli.terminal import say

if TYPE_CHECKING:
    from exudask.api.compare import Comparison

_MOST_LISTED = 50


def compare(
    store: o.Store,
    run: Annotated[
        list[str] | None, Option("--run", metavar="NAME", help="A run. Give it twice.")
    ] = None,
    level: o.Level = "photograph",
    target: o.Target = None,
    where: o.Where = None,
    patient_column: o.PatientColumn = None,
    table: Annotated[
        str | None, Option(metavar="FILE", help="Write all that differ: .csv or .parquet.")
    ] = None,
    json_file: o.JsonFile = None,
) -> int:
    """List the decisions that differ between two runs, and measure the difference."""
    comparison = exudask.compare(
        store,
        run or [],
        level=level,
        target=target,
        where=o.conditions(where),
        patient_column=patient_column,
        table=table,
        json_file=json_file,
    )
    _print_comparison(comparison)
    return INCOMPLETE if comparison.counts["pending"] else 0


def _print_comparison(comparison: Comparison) -> None:
    from exudask.rendering.comparison import AUDIT_COUNTED, change_table, paired_table

    counts, cases = comparison.counts, f"{comparison.level}s"
    for letter, run in zip("AB", comparison.runs, strict=True):
        say(f"{letter}: {run.name}: {run.describe()}")
    say(f"\nDecisions differ for {counts['differing']:,} of {counts['compared']:,} {cases}.")
    if counts["differing"]:
        print_table(change_table(comparison.table[:_MOST_LISTED]))
    if counts["differing"] > _MOST_LISTED:
        say(f"And {counts['differing'] - _MOST_LISTED:,} more: --table FILE has them all.")
    if counts["pending"]:
        say(f"Not compared, since a run has yet to screen them: {counts['pending']:,}.")
    if audit := comparison.audit:
        say(f"\nAudit of {audit['a']['counts']['graded']:,} graded {cases} for {audit['target']}")
        print_table(paired_table(audit))
        say(AUDIT_COUNTED)
        for run in comparison.runs:
            if audit["target"] == "referral" and not (run.rule and run.rule.referral):
                say(f"{run.name}: {NO_REFERRAL_SCORE}")
        if audit["left_out"]:
            say(f"Left out, since a model was trained on their patients: {audit['left_out']:,}.")
