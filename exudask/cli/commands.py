"""The list of commands. Each calls the job of the same name, and gives its exit status."""

from typing import Annotated

import typer
from typer import Option

import exudask
from exudask.cli.compare import compare
from exudask.cli.demo import demo
from exudask.cli.evaluate import evaluate
from exudask.cli.exits import WRONG_USAGE
from exudask.cli.export import export
from exudask.cli.forget import forget
from exudask.cli.ingest import ingest
from exudask.cli.report import report
from exudask.cli.review import review
from exudask.cli.screen import screen
from exudask.cli.status import status
from exudask.cli.terminal import say
from exudask.cli.train import train

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (
    *(demo, screen, ingest, train, evaluate, compare),
    *(export, report, review, status, forget),
):
    app.command()(command)


@app.callback(invoke_without_command=True)
def exudask_command(
    context: typer.Context,
    version: Annotated[bool, Option("--version", help="Show the version.")] = False,
) -> None:
    """Find exudates in photographs of the retina. Research software, not a medical device."""
    if version or context.invoked_subcommand is None:
        say(f"exudask {exudask.__version__}" if version else context.get_help())
        raise typer.Exit(0 if version else WRONG_USAGE)
