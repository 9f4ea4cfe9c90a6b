"""The commands that show what a store holds."""

import json
from dataclasses import asdict
from typing import Annotated

from typer import Option

import exudask
from exudask.cli import options as o
from exudask.cli import printing
from exudask.cli.exits import ERROR, INCOMPLETE
from exudask.cli.terminal import computing, say


def export(
    store: o.Store,
    method: o.Method = None,
    run: o.Run = None,
    table: Annotated[
        str | None, Option(metavar="FILE", help="A row a photograph: .csv or .parquet.")
    ] = None,
    lesions: Annotated[str | None, Option(metavar="FILE", help="A row a lesion.")] = None,
    eyes: Annotated[str | None, Option(metavar="FILE", help="A row an eye.")] = None,
    patients: Annotated[str | None, Option(metavar="FILE", help="A row a patient.")] = None,
    features: Annotated[
        str | None, Option(metavar="FILE", help="The features of multimodel.")
    ] = None,
    masks: Annotated[str | None, Option(metavar="DIR", help="PNGs of 0 and 255.")] = None,
    probabilities: Annotated[str | None, Option(metavar="DIR", help="16-bit PNGs.")] = None,
    overlays: Annotated[
        str | None, Option(metavar="DIR", help="Photographs with outlines.")
    ] = None,
    ome_zarr: Annotated[
        str | None, Option(metavar="DIR", help="Photographs with labels, as OME-Zarr.")
    ] = None,
    where: o.Where = None,
    since: o.Since = None,
    scheduler: o.Scheduler = None,
    workers: o.Workers = None,
) -> int:
    """Write a run's tables and pictures as files."""
    with computing(scheduler, workers) as compute:
        exported = exudask.export(
            store,
            method=method,
            run=run,
            table=table,
            lesions=lesions,
            eyes=eyes,
            patients=patients,
            features=features,
            masks=masks,
            probabilities=probabilities,
            overlays=overlays,
            ome_zarr=ome_zarr,
            where=o.pairs("--where", where),
            since=since,
            **compute,
        )
    printing.print_exported(exported)
    return 0 if exported.finished else INCOMPLETE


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
    scheduler: o.Scheduler = None,
    workers: o.Workers = None,
) -> int:
    """Write review pages that open from disk."""
    chosen = o.pairs("--where", where)
    with computing(scheduler, workers) as compute:
        written = exudask.report(
            store,
            output,
            method=method,
            run=run,
            pictures=pictures,
            where=chosen,
            since=since,
            **compute,
        )
    printing.print_exported(written, f"{output}/index.html")
    return 0 if written.finished else INCOMPLETE


def status(
    store: o.Store,
    method: o.Method = None,
    run: o.Run = None,
    verify: Annotated[bool, Option("--verify", help="Read every chunk, to find damage.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    scheduler: o.Scheduler = None,
    workers: o.Workers = None,
) -> int:
    """Show what a store holds, and what is pending."""
    with computing(scheduler, workers) as compute:
        found = exudask.status(store, method=method, run=run, verify=verify, **compute)
    if as_json:
        runs = {run.name: asdict(run) for run in found.runs}
        say(json.dumps(asdict(found) | {"runs": runs, "finished": found.finished}, indent=1))
    else:
        printing.print_status(found)
    return ERROR if found.damaged else 0
