"""`exudask forget`."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

import exudask
from exudask.cli import options as o
from exudask.cli import printing
from exudask.cli.exits import ERROR
from exudask.cli.terminal import computing, say

if TYPE_CHECKING:
    from exudask.api.forget import Removal


def forget(
    store: o.Store,
    where: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=VALUE", help="The rows with exactly this value. Repeat for more."),
    ] = None,
    patient_column: o.PatientColumn = None,
    yes: Annotated[bool, Option("--yes", help="Do not ask first.")] = False,
    scheduler: o.Scheduler = None,
    workers: o.Workers = None,
) -> int:
    """Remove photographs for good, as when consent is withdrawn."""

    def confirm(removal: Removal) -> bool:
        _print_removal(removal)
        return yes or typer.confirm("Remove them for good?")

    with computing(scheduler, workers) as compute:
        removal = exudask.forget(
            store,
            o.conditions(where),
            patient_column=patient_column,
            confirm=confirm,
            **compute,
        )
    say(
        f"Removed {printing.photographs(len(removal.sources))}."
        if removal.done
        else "Nothing was removed."
    )
    return 0 if removal.done else ERROR


def _print_removal(removal: Removal) -> None:
    printing.print_names(
        "To be removed, with their labels and their results in every run", removal.sources, most=200
    )
    say(f"This cannot reach: {'; '.join(removal.out_of_reach)}.")
    printing.print_names("Runs whose model was fitted on some of them", removal.fitted_runs)
