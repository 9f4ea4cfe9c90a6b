"""`exudask ingest`."""

from typing import Annotated, Literal

from typer import Option

import exudask
from exudask.cli import options as o
from exudask.cli import printing
from exudask.cli.exits import INCOMPLETE
from exudask.cli.terminal import computing

DateOrder = Annotated[
    Literal["dmy", "mdy"] | None, Option(help="How a table writes dates, if 03/04 may be either.")
]
HeaderIds = Annotated[
    bool, Option("--header-ids", help="Take the patient, eye and date from DICOM headers.")
]


def ingest(
    output: o.OutputStore,
    inputs: o.Inputs = None,
    masks: Annotated[
        str | None,
        Option(metavar="DIR", help="Masks of any lesion type, named like the photographs."),
    ] = None,
    labels: Annotated[
        str | None,
        Option(metavar="TABLE", help="A table of yes, no or ungradable, or of graders' codes."),
    ] = None,
    label_column: Annotated[
        str | None, Option(metavar="COLUMN", help="Its column of labels.")
    ] = None,
    name_column: Annotated[
        str | None, Option(metavar="COLUMN", help="Its column of names.")
    ] = None,
    scale: Annotated[
        Literal["international", "english"] | None, Option(help="The scale of its graders' codes.")
    ] = None,
    replace_labels: Annotated[
        bool, Option("--replace-labels", help="Overrule stored masks and labels.")
    ] = False,
    id_column: o.IdColumn = None,
    path_column: o.PathColumn = None,
    patient_column: o.PatientColumn = None,
    date_order: DateOrder = None,
    header_ids: HeaderIds = False,
    retry_failed: o.RetryFailed = False,
    scheduler: o.Scheduler = None,
    workers: o.Workers = None,
    dashboard: o.Dashboard = None,
    performance_report: o.PerformanceReport = None,
) -> int:
    """Copy photographs, masks and labels into a store."""
    with computing(scheduler, workers, dashboard, performance_report) as compute:
        summary = exudask.ingest(
            inputs,
            output,
            masks=masks,
            labels=labels,
            label_column=label_column,
            name_column=name_column,
            scale=scale,
            replace_labels=replace_labels,
            id_column=id_column,
            path_column=path_column,
            patient_column=patient_column,
            date_order=date_order,
            header_ids=header_ids,
            retry_failed=retry_failed,
            **compute,
        )
    printing.print_summary(summary)
    return INCOMPLETE if summary.failed or (summary.truth and summary.truth.rejected) else 0
