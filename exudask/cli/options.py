"""Options that several commands share."""

from typing import Annotated

from typer import Argument, Option

from exudask.errors import UsageError
from exudask.methods.registry import method_names

Store = Annotated[str, Argument(metavar="STORE", help="The store: a folder or an s3:// URL.")]
OutputStore = Annotated[
    str, Option("--output", "-o", metavar="STORE", help="The store: a folder or an s3:// URL.")
]
Inputs = Annotated[
    list[str] | None,
    Argument(metavar="[INPUT]...", help="Folders, files, globs, URLs or tables of paths."),
]
Method = Annotated[
    str | None, Option("--method", metavar="M", help=f"One of {', '.join(method_names())}.")
]
Model = Annotated[
    str | None, Option("--model", metavar="PATH", help="A model from `exudask train`.")
]
Run = Annotated[
    str | None, Option("--run", metavar="NAME", help="A run that `exudask status` lists.")
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="A setting of the method.")
]
IdColumn = Annotated[
    str | None,
    Option(metavar="COLUMN", help="Show this column of a path table in place of the path."),
]
PathColumn = Annotated[str | None, Option(metavar="COLUMN", help="A path table's column of paths.")]
PatientColumn = Annotated[
    str | None,
    Option(metavar="COLUMN", help="The column that names the patient, if not `patient`."),
]
RetryFailed = Annotated[
    bool, Option("--retry-failed", help="Try failed files again, changed or not.")
]
Where = Annotated[
    list[str] | None, Option(metavar="COLUMN=VALUE", help="Only the rows with this value.")
]
Since = Annotated[
    str | None, Option(metavar="DATE", help="Only what was screened since, as in 2027-01-31.")
]
Scheduler = Annotated[
    str | None,
    Option(
        metavar="threads|local|ADDRESS",
        help="By default the cluster in Dask's configuration, else threads.",
    ),
]
Workers = Annotated[int | None, Option(metavar="N", help="How many cores to use. By default all.")]
Dashboard = Annotated[
    str | None,
    Option(metavar="HOST:PORT", help="Where `local` serves its dashboard. By default on loopback."),
]
PerformanceReport = Annotated[
    str | None, Option(metavar="FILE", help="Save Dask's performance report.")
]


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    parsed: dict[str, str] = {}
    for text in given or ():
        name, equals, value = text.partition("=")
        if not (name.strip() and equals):
            raise UsageError(f"{option} takes NAME=VALUE, not {text!r}.")
        if parsed.setdefault(name.strip(), value) != value:
            raise UsageError(f"{option} gives {name} two values, and it can have only one.")
    return parsed
