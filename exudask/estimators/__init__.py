"""The papers' learners, as scikit-learn estimators."""

from importlib import import_module
from typing import Any

# Imported on first use, so that screening does not pay for scikit-learn's start-up.
_MODULES = {
    "FuzzyCMeans": "fuzzy_cmeans",
    "FuzzySVC": "fuzzy_svc",
    "MultimodelLogit": "multimodel_logit",
    "Pelora": "pelora",
    "ScaledConjugateMLP": "mlp",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
