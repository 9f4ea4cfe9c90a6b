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
    Argument(metavar="[INPUT]...", help="Folders, files, globs, URLs, path tables or zarr."),
]
Method = Annotated[
    str | None, Option("--method", metavar="M", help=f"One of {', '.join(method_names())}.")
]
Model = Annotated[
    str | None, Option("--model", metavar="PATH", help="From `exudask train`, or a .onnx file.")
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
    list[str] | None,
    Option(metavar="COLUMN=VALUE", help="Only the rows with a value, one of A,B, or from A..B."),
]
Level = Annotated[str, Option(metavar="photograph|eye|visit", help="What is counted.")]
Target = Annotated[
    str | None,
    Option(
        metavar="exudates|maculopathy|referral",
        help="What is asked. By default exudates if they are labelled, else referral.",
    ),
]
JsonFile = Annotated[str | None, Option("--json", metavar="FILE", help="Write the measures.")]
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
    parsed = _values_by_name(option, given)
    for name, values in parsed.items():
        if len(values) > 1:
            raise UsageError(f"{option} gives {name} two values, and it can have only one.")
    return {name: values[0] for name, values in parsed.items()}


def conditions(given: list[str] | None) -> dict[str, str | list[str]]:
    """`--where`. A column that is given several times may have any of exactly those values."""
    parsed = _values_by_name("--where", given)
    return {name: values if values[1:] else values[0] for name, values in parsed.items()}


def _values_by_name(option: str, given: list[str] | None) -> dict[str, list[str]]:
    parsed: dict[str, list[str]] = {}
    for text in dict.fromkeys(given or ()):
        name, equals, value = text.partition("=")
        if not (name.strip() and equals):
            raise UsageError(f"{option} takes NAME=VALUE, not {text!r}.")
        parsed.setdefault(name.strip(), []).append(value)
    return parsed
