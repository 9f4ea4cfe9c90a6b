"""Finding a method by name: in `detectors/NAME.py`, as `METHOD`, or by a package's entry point."""

import pkgutil
import re
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from exudask.errors import ExudaskError, UsageError
from exudask.methods import detectors

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

    from exudask.methods.base import Method
    from exudask.models.model import Model

DEFAULT_METHOD = "net"
#: The method that runs a user's own network.
ONNX = "onnx"
ENTRY_POINTS = "exudask.methods"


def method_names() -> list[str]:
    """Those that come with exudask, each with a bundled model."""
    return [module.name for module in pkgutil.iter_modules(detectors.__path__)]


def has_method(name: str) -> bool:
    return name in (ONNX, *method_names()) or name in _installed().names


def method_type(name: str) -> type[Method[Any]]:
    from exudask.methods.base import Method

    if name in method_names():
        return import_module(f"{detectors.__name__}.{name}").METHOD  # type: ignore[no-any-return]
    if name == ONNX:
        from exudask.methods.own_network import OwnNetwork

        return OwnNetwork
    if not (offers := sorted(_installed().select(name=name), key=str)):
        names = ", ".join([*method_names(), *sorted(_installed().names)])
        raise UsageError(f"There is no method {name!r}; choose from {names}.")
    places = " and ".join(offer.value for offer in offers)
    if len(offers) > 1:
        raise UsageError(f"Both {places} offer the method {name}: uninstall one.")
    try:
        kind = offers[0].load()
    except Exception as error:
        raise ExudaskError(f"The method {name} cannot be loaded from {places}: {error}.") from error
    if not (isinstance(kind, type) and issubclass(kind, Method) and vars(kind).get("name") == name):
        raise ExudaskError(f"{places} must be a subclass of exudask.Method with name = {name!r}.")
    if not re.fullmatch(r"\w[\w-]*", name, re.ASCII):  # It names a folder of the store.
        raise ExudaskError(f"A method's name has letters, digits, - and _, unlike {name!r}.")
    return kind


def load_method(
    name: str | None = None,
    model: Model | str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Method[Any]:
    """A ready method. The model implies the method, and the method its bundled model."""
    from exudask.models.model import bundled

    if model is None:
        kind = method_type(name or DEFAULT_METHOD)
        is_ours = kind.name in method_names()
        return kind(bundled(kind.name) if is_ours else kind.default_model(), settings)
    loaded = load_model(model, name)
    return method_type(loaded.method)(loaded, settings)


def load_model(model: Model | str | Path, name: str | None = None) -> Model:
    """A model file or an ONNX graph, which must be for the method `name` if that is given."""
    from exudask.models.model import Model

    if not isinstance(model, Model) and str(model).lower().endswith(".onnx"):
        from exudask.models.onnx_file import read_onnx

        model = read_onnx(model, ONNX)
    loaded = model if isinstance(model, Model) else Model.load(model)
    if name is not None and name != loaded.method:
        raise UsageError(f"The model is for the method {loaded.method}, not {name}.")
    return loaded


def _installed() -> EntryPoints:
    """Reading every package's metadata is slow, so only an unknown name leads here."""
    from importlib.metadata import entry_points

    return entry_points(group=ENTRY_POINTS)
