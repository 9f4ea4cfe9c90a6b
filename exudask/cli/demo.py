"""`exudask demo`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

import exudask
from exudask.cli import options as o
from exudask.cli import printing
from exudask.cli.terminal import computing, say

if TYPE_CHECKING:
    pass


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
