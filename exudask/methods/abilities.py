"""What some methods can do besides detecting: learn, and describe whole photographs."""

from abc import abstractmethod
from typing import ClassVar

from exudask.arrays import Array
from exudask.errors import UsageError
from exudask.methods.base import Method
from exudask.methods.training import Cohort
from exudask.models.model import Model


class TrainableMethod[Settings](Method[Settings]):
    #: Whether `fit` needs outlined exudates, or only a label for each photograph.
    needs_outlines: ClassVar[bool] = True
    #: Whether `fit` builds on the given model, and so inherits its credit and its photographs.
    fine_tunes: ClassVar[bool] = False

    @abstractmethod
    def fit(self, cohort: Cohort) -> Model:
        """Learn a calibrated model. `self.model` is where fine-tuning starts."""

    def is_fixed_by_training(self, setting: str) -> bool:
        return False

    def check_settings(self) -> None:
        for name, fitted in self.model.settings.items():
            asked = getattr(self.settings, name, fitted)
            if asked != fitted and self.is_fixed_by_training(name):
                raise UsageError(
                    f"This {self.name} model was fitted with {name}={fitted}: "
                    f"train another to use {name}={asked}."
                )


class DescribingMethod[Settings](Method[Settings]):
    #: The names of what `describe` returns.
    feature_names: ClassVar[tuple[str, ...]]

    @abstractmethod
    def describe(self, frame: Array) -> Array:
        """One frame's `feature_names`. They depend on neither the settings nor the model."""


def describing[Settings](method: Method[Settings]) -> DescribingMethod[Settings]:
    if not isinstance(method, DescribingMethod):
        raise UsageError(f"The method {method.name} has no features of whole photographs.")
    return method
