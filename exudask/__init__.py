"""Finds exudates in colour photographs of the retina. Research software, not a medical device."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from exudask.errors import ExudaskError, UsageError
from exudask.version import __version__

if TYPE_CHECKING:
    from exudask import estimators
    from exudask.jobs.demo import demo
    from exudask.jobs.detect import detect
    from exudask.jobs.evaluate import evaluate
    from exudask.jobs.export import export
    from exudask.jobs.forget import forget
    from exudask.jobs.ingest import ingest
    from exudask.jobs.report import report
    from exudask.jobs.screen import screen
    from exudask.jobs.status import status
    from exudask.jobs.study import open
    from exudask.jobs.train import train
    from exudask.models.model import Model

__all__ = [
    "ExudaskError",
    "Model",
    "UsageError",
    "__version__",
    "demo",
    "detect",
    "estimators",
    "evaluate",
    "export",
    "forget",
    "ingest",
    "open",
    "report",
    "screen",
    "status",
    "train",
]

# Imported on first use, so that `exudask --help` need not wait for Dask.
_HOMES = {"Model": "models.model", "open": "jobs.study"}

# `exudask.report` is the job. Python binds that name to the subpackage, but only on first import.
import_module("exudask.report")
del globals()["report"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "estimators":
        return import_module("exudask.estimators")
    return getattr(import_module(f"exudask.{_HOMES.get(name, f'jobs.{name}')}"), name)


def __dir__() -> list[str]:
    return __all__
