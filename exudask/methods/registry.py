"""Finding a method by name: `detectors/NAME.py` names its class `METHOD`."""

import pkgutil
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from exudask.errors import UsageError
from exudask.methods import detectors

if TYPE_CHECKING:
    from exudask.methods.base import Method
    from exudask.models.model import Model

DEFAULT_METHOD = "net"


def method_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(detectors.__path__)]


def method_type(name: str) -> type[Method[Any]]:
    if name not in method_names():
        raise UsageError(f"There is no method {name!r}; choose from {', '.join(method_names())}.")
    return import_module(f"{detectors.__name__}.{name}").METHOD  # type: ignore[no-any-return]


def load_method(
    name: str | None = None,
    model: Model | str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Method[Any]:
    """A ready method. The model implies the method, and the method its bundled model."""
    from exudask.models.model import Model, bundled

    if model is None:
        kind = method_type(name or DEFAULT_METHOD)
        return kind(bundled(kind.name), settings)
    loaded = model if isinstance(model, Model) else Model.load(model)
    if name is not None and name != loaded.method:
        raise UsageError(f"The model is for the method {loaded.method}, not {name}.")
    return method_type(loaded.method)(loaded, settings)
