"""`exudask review`."""

from typing import Annotated

from typer import Option

import exudask
from exudask.cli import options as o
from exudask.cli.report import Columns
from exudask.cli.terminal import say


def review(
    store: o.Store,
    reader: Annotated[
        str | None, Option(metavar="NAME", help="Who marks. By default your login name.")
    ] = None,
    blind: Annotated[
        bool, Option("--blind", help="Hide each result until its photograph is marked.")
    ] = False,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    method: o.Method = None,
    run: o.Run = None,
    where: o.Where = None,
    since: o.Since = None,
    column: Columns = None,
    patient_column: o.PatientColumn = None,
) -> int:
    """Review and mark any photograph of a store, in a browser."""
    with exudask.review(
        store,
        reader=reader,
        blind=blind,
        browser=not no_browser,
        method=method,
        run=run,
        where=o.conditions(where),
        since=since,
        columns=column,
        patient_column=patient_column,
    ) as room:
        say(f"The reading room is at {room.address}")
        say("Keep the address to yourself. Ctrl-C stops the server.")
        room.wait()
    return 0
