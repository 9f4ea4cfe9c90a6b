"""What a detector is: a lazy stack of frames in, lazy probabilities out."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from typing import Any, ClassVar

import dask.array as da
import numpy as np

from exudask.arrays import Array
from exudask.errors import ExudaskError
from exudask.features.stack import Graph, computed_parts, stack_of
from exudask.lesion_types import EXUDATES
from exudask.methods.settings import NoSettings, read_settings
from exudask.models.model import Model
from exudask.retina.lesions import LEVELS


@dataclass(frozen=True)
class Prediction:
    """Lazy results. Maps are (image, side, side) float32, 0 to 1, and 0 outside the field of view.

    `probability` is the map of exudates, and `others` has those of any further lesion types.
    `evidence` is (image,), from a method that judges whole photographs in its own way.
    """

    probability: da.Array
    evidence: da.Array | None = None
    others: Mapping[str, da.Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Reading:
    """One frame's result: a (side, side) uint16 map by lesion type, and uncalibrated evidence."""

    maps: dict[str, Array]
    evidence: float
    referral_evidence: float | None = None

    @property
    def exudates(self) -> Array:
        return self.maps[EXUDATES]


class Method[Settings](ABC):
    """A detector, with its model and settings. It knows nothing of files, stores or clusters.

    A subclass gives a `name`, the `side` of its frames in pixels, and `predict`::

        class Bright(exudask.Method):
            name, side = "bright", 512

            def predict(self, frames):
                return exudask.Prediction((frames[..., 1] > 200).astype("float32"))
    """

    name: ClassVar[str]
    side: int
    #: Raised whenever the same model and settings would give other results.
    revision: ClassVar[int] = 1
    #: Lower probabilities are stored as 0.
    floor: ClassVar[float] = 0.01
    #: How many of a map's highest values make its evidence.
    peak_pixels: ClassVar[int] = 200
    #: A frozen dataclass of bool, int, float, str and Literal fields, all with defaults.
    settings_type: ClassVar[type[Any]] = NoSettings
    #: Settings that steer training alone, and so play no part in a run's name.
    training_settings: ClassVar[tuple[str, ...]] = ()
    #: Whether `predict` looks at no pixel until it is computed, so one graph serves all frames.
    keeps_graph: ClassVar[bool] = False

    def __init__(self, model: Model, settings: Mapping[str, Any] | None = None) -> None:
        self.model = model
        self.settings: Settings
        given = {**model.settings, **(settings or {})}
        self.settings, self.cut_offs = read_settings(self.name, self.settings_type, given)

    @classmethod
    def default_model(cls) -> Model:
        """What a method from another package runs with, unless it is given a model."""
        return Model(cls.name)

    @property
    def lesion_types(self) -> tuple[str, ...]:
        """What it outlines, exudates first."""
        return self.model.lesion_types

    @property
    def clears(self) -> bool:
        """Whether a low score may be read as "no exudates". If not, it only flags and outlines."""
        return True

    @property
    def chosen_settings(self) -> dict[str, Any]:
        return asdict(self.settings)  # type: ignore[call-overload, no-any-return]

    def check_settings(self) -> None:  # noqa: B027
        """Refuse settings with which this model cannot be run."""

    @abstractmethod
    def predict(self, frames: da.Array) -> Prediction:
        """Build the lazy graph for (image, side, side, 3) uint8 frames, chunked along `image`."""

    def evidence(self, probability: Array) -> float:
        """How strongly a map's values say "exudates": the log-odds of the highest ones' mean."""
        values, count = probability[probability > 0], self.peak_pixels
        if len(values) > count:
            values = np.partition(values, -count)[-count:]
        mean = np.clip(values.sum(dtype=np.float64) / count, 1e-4, 1 - 1e-4)
        return float(np.log(mean / (1 - mean)))

    def quantise(self, probability: Array) -> Array:
        """The uint16 form in which a map is stored and judged."""
        levels = np.zeros(probability.shape, np.uint16)
        kept = np.flatnonzero(probability >= self.floor)
        levels.ravel()[kept] = np.rint(np.minimum(probability.ravel()[kept], 1) * LEVELS)
        return levels

    def run(self, frame: Array) -> Reading:
        """Compute one (side, side, 3) frame in this thread."""
        if self.keeps_graph:
            parts = _graph(self, frame.shape).computed_parts(frame)
        else:
            parts = computed_parts(self._parts(stack_of(frame)))
        own = "evidence" in parts
        evidence = parts.pop("evidence", np.zeros(()))
        self._check(parts, evidence, frame.shape[:2])
        maps = {name: self.quantise(probability) for name, probability in parts.items()}
        if not own:
            levels = maps[EXUDATES]
            return Reading(maps, self.evidence(levels[levels > 0] * np.float32(1 / LEVELS)))
        return Reading(maps, float(evidence))

    def _parts(self, frames: da.Array) -> dict[str, da.Array]:
        lazy = self.predict(frames)
        own = {} if lazy.evidence is None else {"evidence": lazy.evidence}
        return {EXUDATES: lazy.probability, **lazy.others, **own}

    def _check(self, maps: dict[str, Array], evidence: Array, shape: tuple[int, ...]) -> None:
        """A wrong shape or range is the method's fault, and stops a job. NaN fails a photograph."""
        if maps.keys() != set(self.lesion_types):
            raise ExudaskError(f"{self.name} gave maps of {list(maps)}, not {self.lesion_types}.")
        for values in maps.values():
            if values.shape != shape or np.ndim(evidence):
                raise ExudaskError(
                    f"{self.name} gave a photograph a map of {values.shape} and evidence of "
                    f"{np.shape(evidence)}: it must give {shape}, and a single number."
                )
            least, most = values.min(), values.max()
            if np.isnan(most) or np.isnan(evidence):
                raise FloatingPointError("the method's result is not a number")
            if least < -1e-3 or most > 1 + 1e-3:
                raise ExudaskError(
                    f"{self.name} gave values from {least:g} to {most:g}, "
                    "and probabilities lie between 0 and 1."
                )


@lru_cache(maxsize=4)
def _graph(method: Method[Any], shape: tuple[int, ...]) -> Graph:
    return Graph(method._parts, shape)
