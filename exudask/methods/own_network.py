"""A user's ONNX graph, from (image, 3, side, side) RGB to (image, type, side, side) maps."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
from dask.tokenize import tokenize

from exudask.arrays import Array
from exudask.errors import ExudaskError, UsageError
from exudask.features.stack import per_image
from exudask.lesion_types import EXUDATES, LESION_TYPES, lesion_type_named
from exudask.methods.base import Method, Prediction
from exudask.models.model import Model
from exudask.models.runtime import run_network
from exudask.retina.frame import in_field
from exudask.retina.lesions import LEVELS

_BACKGROUND, _OTHER = "background", "other"
_SIDES = range(32, 4097)

type Listed = str | list[Any]


@dataclass(frozen=True)
class Settings:
    """The lists may be text, with commas. `types` names each of the output's channels."""

    side: int = 0
    mean: Listed = "0"
    std: Listed = "1"
    logits: bool = False
    types: Listed = EXUDATES


class OwnNetwork(Method[Settings]):
    name = "onnx"
    settings_type = Settings

    def __init__(self, model: Model, settings: Mapping[str, Any] | None = None) -> None:
        super().__init__(model, settings)
        fixed, asked = model.parameters["side"], self.settings.side
        if fixed and asked not in (0, fixed):
            raise UsageError(f"This graph takes a side of {fixed}, so it cannot take {asked}.")
        self.side = fixed or asked
        if self.side not in _SIDES:
            raise UsageError(
                f"Give the side that the graph was trained at, from {_SIDES[0]} to {_SIDES[-1]} "
                "pixels, as in --set side=1024."
            )
        self._mean, self._std = (self._by_colour(name) for name in ("mean", "std"))
        if (self._std <= 0).any():
            raise UsageError("The setting std takes numbers above 0.")
        self._channels = [
            name if name in (_BACKGROUND, _OTHER) else lesion_type_named(name)
            for name in _items(self.settings.types)
        ]
        if EXUDATES not in self._channels or max(map(self._channels.count, LESION_TYPES)) > 1:
            raise UsageError("The setting types must name exudates, and no lesion type twice.")

    @classmethod
    def default_model(cls) -> Model:
        raise UsageError("The method onnx runs your own graph: give --model mine.onnx.")

    @property
    def lesion_types(self) -> tuple[str, ...]:
        return tuple(name for name in LESION_TYPES if name in self._channels)

    @property
    def chosen_settings(self) -> dict[str, Any]:
        """In one spelling, so that equal settings make one run."""
        lists: dict[str, Any] = {
            "mean": self._mean.ravel(),
            "std": self._std.ravel(),
            "types": self._channels,
        }
        texts = {name: ",".join(map(str, values)) for name, values in lists.items()}
        return super().chosen_settings | texts | {"side": self.side}

    def check_settings(self) -> None:
        self.run(np.full((self.side, self.side, 3), (170, 90, 40), np.uint8))

    def predict(self, frames: da.Array) -> Prediction:
        shape = len(self.lesion_types), *frames.shape[1:3]
        name = f"onnx-{tokenize(self.model.findings_digest, self.chosen_settings, frames.name)}"
        stack = per_image(self._maps, frames, dtype=np.float32, shape=shape, name=name)
        maps = {name: stack[:, index] for index, name in enumerate(self.lesion_types)}
        return Prediction(maps.pop(EXUDATES), others=maps)

    def evidence(self, probability: Array) -> float:
        """The peak's log-odds, plus the log of the mask's area: above 0 just if there is a mask."""
        peak = min(max(float(probability.max(initial=0)), 1 / LEVELS), 1 - 1 / LEVELS)
        return math.log(peak / (1 - peak) * max(1, int((probability >= 0.5).sum())))

    def _maps(self, frame: Array) -> Array:
        pixels = np.ascontiguousarray(frame.transpose(2, 0, 1), np.float32) / np.float32(255)
        try:
            output = run_network(self.model, ((pixels - self._mean) / self._std)[None])
        except ExudaskError, MemoryError:
            raise
        except Exception as error:  # The runtime's errors share no narrower base.
            raise UsageError(f"The graph fails at a side of {len(frame)}: {error}") from error
        if output.shape != (wanted := (1, len(self._channels), *frame.shape[:2])):
            raise UsageError(
                f"The graph gave {output.shape}, and not {wanted}. It must keep the side, and "
                "--set types=exudates,haemorrhages,... must name each of its channels."
            )
        chances = self._probabilities(output[0].astype(np.float32, copy=False))
        kept = chances[[self._channels.index(name) for name in self.lesion_types]]
        return np.asarray(kept * in_field(frame))

    def _probabilities(self, output: Array) -> Array:
        if not self.settings.logits:
            if output.min() < -1e-3 or output.max() > 1 + 1e-3:
                raise UsageError(
                    f"The graph gave values from {output.min():g} to {output.max():g}, which are "
                    "no probabilities. If they are logits, give --set logits=true."
                )
            return output
        if _BACKGROUND in self._channels:  # The classes exclude each other.
            odds = np.exp(output - output.max(0))
            return np.asarray(odds / odds.sum(0))
        return np.asarray(0.5 + 0.5 * np.tanh(output / 2))

    def _by_colour(self, name: str) -> Array:
        given = getattr(self.settings, name)
        try:
            values = np.broadcast_to(np.asarray_chkfinite(_items(given), np.float32), 3)
        except ValueError:
            raise UsageError(f"The setting {name} takes 1 or 3 numbers, not {given!r}.") from None
        return values.reshape(3, 1, 1)


def _items(listed: Listed) -> list[str]:
    parts = listed.strip("[]()").split(",") if isinstance(listed, str) else listed
    return [str(part).strip().lower() for part in parts]
