"""`exudask status`."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Option

import exudask
from exudask.cli import options as o
from exudask.cli import printing
from exudask.cli.exits import ERROR
from exudask.cli.terminal import computing, say

if TYPE_CHECKING:
    from exudask.api.status import Status


def status(
    store: o.Store,
    method: o.Method = None,
    run: o.Run = None,
    verify: Annotated[bool, Option("--verify", help="Read every chunk, to find damage.")] = False,
    repair: Annotated[
        bool, Option("--repair", help="Rebuild a damaged log, verify, and set damage aside.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    scheduler: o.Scheduler = None,
    workers: o.Workers = None,
) -> int:
    """Show what a store holds, and what is pending."""
    with computing(scheduler, workers) as compute:
        found = exudask.status(
            store, method=method, run=run, verify=verify, repair=repair, **compute
        )
    if as_json:
        runs = {run.name: asdict(run) for run in found.runs}
        say(json.dumps(asdict(found) | {"runs": runs, "finished": found.finished}, indent=1))
    else:
        _print_status(found)
    return ERROR if found.damaged else 0


def _print_status(status: Status) -> None:
    printing.print_counts(status)
    if status.labelled:
        say(f"Ground truth: {status.labelled:,} labelled, {status.outlined:,} of them with masks.")
    if status.graded:
        say(f"With graders' codes: {printing.photographs(status.graded)}.")
    for run in status.runs:
        current = " (current)" if run.name == status.current_run else ""
        say(f"Run {run.name}{current}: {run.describe()}.")
        say(f"  Begun on {run.created_at[:10]}, with exudask {run.version}.")
    if status.repaired:
        printing.print_names("Repaired", status.repaired)
    if set(status.repaired) - {"log"}:
        say("Screen the inputs again for what was unreadable, and give lost labels or masks again.")
    if status.damaged:
        printing.print_names("Damaged", status.damaged)
        say("The next `exudask screen` repairs what can be read or computed again.")
    elif status.damaged is not None:
        say("Verified: no chunk is missing or damaged.")
