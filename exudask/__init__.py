"""Finds exudates in colour photographs of the retina. Research software, not a medical device."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from exudask.errors import ExudaskError, UsageError
from exudask.version import __version__

# ONNX Runtime reads this once, on import. Otherwise it keeps a device id and reports to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from exudask import estimators
    from exudask.api.compare import compare
    from exudask.api.demo import demo
    from exudask.api.detect import detect
    from exudask.api.evaluate import evaluate
    from exudask.api.export import export
    from exudask.api.forget import forget
    from exudask.api.ingest import ingest
    from exudask.api.measure import Study
    from exudask.api.open import open
    from exudask.api.predict import predict
    from exudask.api.report import report
    from exudask.api.review import review
    from exudask.api.screen import screen
    from exudask.api.status import status
    from exudask.api.train import train
    from exudask.methods.base import Method, Prediction
    from exudask.models.model import Model
    from exudask.rendering.detection import Detection

__all__ = [
    "Detection",
    "ExudaskError",
    "Method",
    "Model",
    "Prediction",
    "Study",
    "UsageError",
    "__version__",
    "compare",
    "demo",
    "detect",
    "estimators",
    "evaluate",
    "export",
    "forget",
    "ingest",
    "open",
    "predict",
    "report",
    "review",
    "screen",
    "status",
    "train",
]

# Imported on first use, so that `exudask --help` need not wait for Dask.
_HOMES = {
    "Model": "models.model",
    "Study": "api.measure",
    "Detection": "rendering.detection",
    "Method": "methods.base",
    "Prediction": "methods.base",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "estimators":
        return import_module("exudask.estimators")
    return getattr(import_module(f"exudask.{_HOMES.get(name, f'api.{name}')}"), name)


def __dir__() -> list[str]:
    return __all__
