"""`exudask export`."""

from typing import Annotated

from typer import Option

import exudask
from exudask.cli import options as o
from exudask.cli import printing
from exudask.cli.exits import INCOMPLETE
from exudask.cli.terminal import computing, say
from exudask.lesion_types import EXUDATES, LESION_TYPES


def export(
    store: o.Store,
    method: o.Method = None,
    model: o.Model = None,
    run: o.Run = None,
    table: Annotated[
        str | None, Option(metavar="FILE", help="A row a photograph: .csv or .parquet.")
    ] = None,
    lesions: Annotated[str | None, Option(metavar="FILE", help="A row a lesion.")] = None,
    visits: Annotated[str | None, Option(metavar="FILE", help="A row a patient and day.")] = None,
    eyes: Annotated[str | None, Option(metavar="FILE", help="A row an eye.")] = None,
    patients: Annotated[str | None, Option(metavar="FILE", help="A row a patient.")] = None,
    subfields: Annotated[
        str | None, Option(metavar="FILE", help="A row a photograph: areas in the ETDRS grid.")
    ] = None,
    changes: Annotated[
        str | None, Option(metavar="FILE", help="A row an eye and visit: what is new and gone.")
    ] = None,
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
    dicom: Annotated[
        str | None, Option(metavar="DIR", help="A Segmentation and a report for DICOM sources.")
    ] = None,
    zarr: Annotated[
        str | None, Option(metavar="PATH", help="Frames, maps and columns, for xarray.")
    ] = None,
    lesion_type: Annotated[
        str,
        Option(metavar="TYPE", help=f"Of lesions, areas and masks: {', '.join(LESION_TYPES)}."),
    ] = EXUDATES,
    where: o.Where = None,
    since: o.Since = None,
    patient_column: o.PatientColumn = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace or remove files that somebody has changed.")
    ] = False,
    scheduler: o.Scheduler = None,
    workers: o.Workers = None,
) -> int:
    """Write a run's tables and pictures as files."""
    with computing(scheduler, workers) as compute:
        exported = exudask.export(
            store,
            method=method,
            model=model,
            run=run,
            table=table,
            lesions=lesions,
            visits=visits,
            eyes=eyes,
            patients=patients,
            subfields=subfields,
            changes=changes,
            features=features,
            masks=masks,
            probabilities=probabilities,
            overlays=overlays,
            ome_zarr=ome_zarr,
            dicom=dicom,
            zarr=zarr,
            lesion_type=lesion_type,
            where=o.conditions(where),
            since=since,
            patient_column=patient_column,
            overwrite=overwrite,
            **compute,
        )
    printing.print_exported(exported)
    if exported.removed:
        say(f"Stale pictures removed: {exported.removed:,}.")
    for reason, count in exported.left_out.items():
        say(f"No DICOM for {printing.photographs(count)}: {reason}.")
    return 0 if exported.finished else INCOMPLETE
