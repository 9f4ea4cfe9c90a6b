"""The settings of the method `multimodel`."""

from dataclasses import dataclass
from typing import Literal

from exudask.errors import UsageError


@dataclass(frozen=True)
class Settings:
    """All but `outline` take effect in training, and are then fixed for that model."""

    #: Whether the map grades candidates against the retina's texture, or by the paper's thresholds.
    outline: Literal["texture", "otsu"] = "texture"
    #: What the selection chooses from: bright spots with dark dots, spots alone, or the paper's.
    features: Literal["company", "spots", "published", "all"] = "company"
    classifier: Literal["logistic", "network"] = "logistic"
    interactions: bool = True
    #: Pelora's groups, and the most features in one.
    groups: int = 4
    group_size: int = 2
    #: The most terms in a logistic model.
    max_terms: int = 8
    hidden_units: int = 5
    weight_decay: float = 1.0
    #: Random 70/30 splits for validation and calibration.
    splits: int = 50

    def __post_init__(self) -> None:
        for name in ("groups", "group_size", "max_terms", "hidden_units", "splits"):
            if getattr(self, name) < 1:
                raise UsageError(f"The setting {name} must be at least 1.")
        if not 0 <= self.weight_decay < float("inf"):
            raise UsageError("The setting weight_decay must be a number from 0 up.")
