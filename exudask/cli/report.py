"""`exudask report`."""

from typing import Annotated

from typer import Option

import exudask
from exudask.cli import options as o
from exudask.cli import printing
from exudask.cli.exits import INCOMPLETE
from exudask.cli.terminal import computing

Columns = Annotated[
    list[str] | None,
    Option(
        metavar="NAME",
        help="Show this column of yours. By default all show, or in a pseudonymised store none.",
    ),
]


def report(
    store: o.Store,
    output: Annotated[
        str, Option("--output", "-o", metavar="DIR", help="Where to write the pages.")
    ],
    method: o.Method = None,
    run: o.Run = None,
    pictures: Annotated[int, Option(metavar="N", help="How many of the worst get pictures.")] = 200,
    where: o.Where = None,
    since: o.Since = None,
    column: Columns = None,
    patient_column: o.PatientColumn = None,
    scheduler: o.Scheduler = None,
    workers: o.Workers = None,
) -> int:
    """Write review pages that open from disk."""
    chosen = o.conditions(where)
    with computing(scheduler, workers) as compute:
        written = exudask.report(
            store,
            output,
            method=method,
            run=run,
            pictures=pictures,
            where=chosen,
            since=since,
            columns=column,
            patient_column=patient_column,
            **compute,
        )
    printing.print_exported(written, f"{output}/index.html")
    return 0 if written.finished else INCOMPLETE
