"""The second stages: support vector machines, and the nearest neighbour."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from exudask.arrays import Array
from exudask.errors import UsageError
from exudask.features.rbf import rbf_sum
from exudask.methods.pixels.two_stages import Arrays, LearnerSettings


@dataclass(frozen=True)
class KernelSettings(LearnerSettings):
    C: float = 10.0
    gamma: float = 0.5
    #: Whether to try other values round `C` and `gamma` too.
    search: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (0 < self.C < np.inf and 0 < self.gamma < np.inf):
            raise UsageError("The settings C and gamma must be numbers above 0.")


@dataclass(frozen=True)
class NeighbourSettings(LearnerSettings):
    neighbours: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.neighbours < 1:
            raise UsageError("The setting neighbours must be at least 1.")


@dataclass(frozen=True)
class SupportVectorLearner:
    settings: KernelSettings
    fuzzy: bool

    def candidates(self) -> list[dict[str, float]]:
        factors = (
            [(1, 1), (0.3, 1), (1, 0.4), (0.3, 2), (1, 2)] if self.settings.search else [(1, 1)]
        )
        return [{"C": self.settings.C * c, "gamma": self.settings.gamma * g} for c, g in factors]

    def fit(self, samples: Array, exudate: Array, parameters: Mapping[str, float]) -> Arrays:
        from exudask.estimators.fuzzy_svc import FuzzySVC

        machine = FuzzySVC(parameters["C"], parameters["gamma"], fuzzy=self.fuzzy)
        machine.fit(samples, exudate)
        return {
            "support_vectors": machine.support_vectors_.astype(np.float32),
            "coefficients": machine.dual_coef_[0].astype(np.float32),
            "intercept": machine.intercept_.astype(np.float32),
            "gamma": np.array(parameters["gamma"]),
        }

    def margins(self, arrays: Arrays, samples: Array) -> Array:
        vectors, gamma = arrays["support_vectors"], float(arrays["gamma"])
        return np.asarray(
            rbf_sum(samples, vectors, arrays["coefficients"], gamma) + arrays["intercept"]
        )


@dataclass(frozen=True)
class Neighbour:
    settings: NeighbourSettings

    def candidates(self) -> list[dict[str, float]]:
        return [{"neighbours": self.settings.neighbours}]

    def fit(self, samples: Array, exudate: Array, parameters: Mapping[str, float]) -> Arrays:
        return {"exudate": samples[exudate], "background": samples[~exudate]}

    def margins(self, arrays: Arrays, samples: Array) -> Array:
        """From −1 to 1, and above 0 where the nearest training pixel is exudate."""
        exudate, background = (
            self._distance(arrays[k], samples) for k in ("exudate", "background")
        )
        return np.asarray((background - exudate) / (background + exudate + 1e-12))

    def _distance(self, known: Array, samples: Array) -> Array:
        from scipy.spatial import KDTree

        ranks = range(1, min(self.settings.neighbours, len(known)) + 1)
        return np.asarray(KDTree(known).query(samples, list(ranks))[0].mean(1))
