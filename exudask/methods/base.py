"""What a detector is: a lazy stack of frames in, lazy probabilities out."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, Literal, get_args, get_origin

import dask.array as da
import numpy as np

from exudask.arrays import Array
from exudask.errors import UsageError
from exudask.features.stack import computed, stack_of
from exudask.models.model import Model
from exudask.retina.lesions import LEVELS

if TYPE_CHECKING:
    from exudask.methods.training import Cohort


@dataclass(frozen=True)
class NoSettings:
    pass


@dataclass(frozen=True)
class Prediction:
    """`probability` is (image, side, side) float32, and 0 outside the field of view.

    `evidence` is (image,), from a method that judges whole photographs in its own way.
    """

    probability: da.Array
    evidence: da.Array | None = None


class Method[SettingsT](ABC):
    """A detector, with its model and settings. It knows nothing of files, stores or clusters."""

    name: ClassVar[str]
    #: The side of the frames that it takes, in pixels.
    side: ClassVar[int]
    #: Raised whenever the same model and settings would give other results.
    revision: ClassVar[int] = 1
    #: Lower probabilities are stored as 0.
    floor: ClassVar[float] = 0.01
    #: How many of a map's highest values make its evidence.
    peak_pixels: ClassVar[int] = 200
    #: A frozen dataclass of bool, int, float, str and Literal fields, all with defaults.
    settings_type: ClassVar[type[Any]] = NoSettings
    #: Whether `fit` needs outlined exudates, or only a label for each photograph.
    needs_outlines: ClassVar[bool] = True
    #: Whether `fit` builds on the given model, and so inherits its credit and its photographs.
    fine_tunes: ClassVar[bool] = False
    #: The names of what `describe` returns, for a method that measures whole photographs.
    feature_names: ClassVar[tuple[str, ...]] = ()

    def __init__(self, model: Model, settings: Mapping[str, Any] | None = None) -> None:
        self.model = model
        self.settings: SettingsT = self._parse({**model.settings, **(settings or {})})

    @abstractmethod
    def predict(self, frames: da.Array) -> Prediction:
        """Build the lazy graph for (image, side, side, 3) frames, chunked along `image` only."""

    def evidence(self, probability: Array) -> float:
        """How strongly a map's values say "exudates": the log-odds of the highest ones' mean."""
        values, count = probability[probability > 0], self.peak_pixels
        if len(values) > count:
            values = np.partition(values, -count)[-count:]
        mean = np.clip(values.sum(dtype=np.float64) / count, 1e-4, 1 - 1e-4)
        return float(np.log(mean / (1 - mean)))

    def fit(self, cohort: Cohort) -> Model:
        """Learn a calibrated model. `self.model` is where fine-tuning starts."""
        raise UsageError(f"The method {self.name} learns no weights: use --calibrate-only.")

    def describe(self, frame: Array) -> Array:
        """One frame's `feature_names`. They depend on neither the settings nor the model."""
        raise UsageError(f"The method {self.name} has no features of whole photographs.")

    def quantise(self, probability: Array) -> Array:
        """The uint16 form in which a map is stored and judged."""
        levels = np.zeros(probability.shape, np.uint16)
        kept = np.flatnonzero(probability >= self.floor)
        levels.ravel()[kept] = np.rint(np.minimum(probability.ravel()[kept], 1) * LEVELS)
        return levels

    def run(self, frame: Array) -> tuple[Array, float]:
        """Compute one frame in this thread. Gives its quantised map and its evidence."""
        lazy = self.predict(stack_of(frame))
        probability, *own = computed(*(part for part in vars(lazy).values() if part is not None))
        if np.isnan(probability.max()) or np.isnan(own).any():
            raise FloatingPointError("the method's result is not a number")
        levels = self.quantise(probability)
        if own:
            return levels, float(own[0])
        return levels, self.evidence(levels[levels > 0] * np.float32(1 / LEVELS))

    def check_settings(self) -> None:
        """Refuse settings that differ from those which shaped the model."""
        for name, fitted in self.model.settings.items():
            if (
                self.is_fixed_by_training(name)
                and (asked := getattr(self.settings, name)) != fitted
            ):
                raise UsageError(
                    f"This {self.name} model was fitted with {name}={fitted}: "
                    f"train another to use {name}={asked}."
                )

    def is_fixed_by_training(self, setting: str) -> bool:
        return False

    @property
    def chosen_settings(self) -> dict[str, Any]:
        return asdict(self.settings)  # type: ignore[call-overload, no-any-return]

    def _parse(self, given: Mapping[str, Any]) -> Any:
        kinds = {field.name: field.type for field in fields(self.settings_type)}
        if unknown := sorted(given.keys() - kinds.keys()):
            known = ", ".join(kinds) or "none"
            raise UsageError(f"{self.name} has no setting {unknown[0]!r}; it has: {known}.")
        return self.settings_type(**{k: _convert(k, v, kinds[k]) for k, v in given.items()})


def _convert(name: str, value: Any, kind: Any) -> Any:
    """Settings arrive as text from the command line, and as values from Python."""
    if kind is bool or get_origin(kind) is Literal:
        choices = {str(choice).lower(): choice for choice in get_args(kind) or (True, False)}
        if str(value).lower() not in choices:
            raise UsageError(f"The setting {name} is one of {', '.join(choices)}, not {value!r}.")
        return choices[str(value).lower()]
    try:
        return kind(str(value))
    except ValueError:
        raise UsageError(f"The setting {name} takes {kind.__name__}, not {value!r}.") from None
