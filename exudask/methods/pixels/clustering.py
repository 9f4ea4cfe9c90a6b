"""One photograph's coarse segmentation by fuzzy C-means, and its refinement by reconstruction."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.errors import UsageError
from exudask.estimators.cmeans_kernel import converge, nearest, random_centres
from exudask.features.morphology import reconstruct
from exudask.methods.pixels.edge_features import EdgeSettings

_CANDIDATE_SHARE = 3 / 8
# In grey levels above the median:
_PLAQUE = 15
# The threshold is this many times the median gradient, which exudates are too rare to move.
_THRESHOLD = 5.5
_LEAST_GRADIENT = 0.7


@dataclass(frozen=True)
class ClusterSettings(EdgeSettings):
    """The paper's form also has `sample_step=1`, `relief="intensity"` and no `fill_plaques`."""

    stage: Literal["fine", "coarse"] = "fine"
    clusters: int = 8
    m: float = 2.0
    tol: float = 1e-5
    max_iter: int = 200
    seed: int = 0
    #: The centres are fitted on one pixel in this many. Every pixel is then assigned.
    sample_step: int = 7
    relief: Literal["green", "intensity"] = "green"
    fill_plaques: bool = True

    def __post_init__(self) -> None:
        least = {"clusters": 2, "tol": 0, "max_iter": 1, "seed": 0, "sample_step": 1}
        for name, value in least.items():
            if not getattr(self, name) >= value:
                raise UsageError(f"The setting {name} must be at least {value}.")
        if not 1 < self.m < np.inf:
            raise UsageError("The setting m must be a number above 1.")


@dataclass(frozen=True)
class Segmentation:
    """Every stage, each (y, x)."""

    #: Numbered by rising edge count; −1 where nothing is searched.
    clusters: Array
    #: The coarse result: the pixels outside the background clusters.
    candidates: Array
    relief: Array
    marker: Array
    reconstructed: Array
    difference: Array
    threshold: float
    #: The fine result, graded: it is 0.5 where the difference meets the threshold.
    probability: Array


def segment(
    planes: Array, searched: Array, rgb: Array, intensity: Array, settings: ClusterSettings
) -> Segmentation:
    """Segment one photograph, given its parts of `EdgeFeatures`."""
    relief = cv2.extractChannel(rgb, 1) if settings.relief == "green" else intensity
    clusters = _cluster(planes, searched, settings)
    candidates = clusters >= settings.clusters - round(_CANDIDATE_SHARE * settings.clusters)
    if settings.fill_plaques and candidates.any():
        # A plaque's middle has no edges, and one background pixel there would rebuild all of it.
        bright = relief > np.median(relief[searched][::7]) + _PLAQUE
        candidates |= _enclosed(candidates) & bright & searched
    marker = relief * ~candidates
    reconstructed = reconstruct(marker, relief)
    difference = relief - reconstructed
    threshold = _THRESHOLD * _usual_gradient(relief, searched)
    squares = np.arange(256, dtype=np.float32) ** 2
    probability = cv2.LUT(difference, squares / (squares + threshold**2))
    return Segmentation(
        clusters, candidates, relief, marker, reconstructed, difference, threshold, probability
    )


def _cluster(planes: Array, searched: Array, settings: ClusterSettings) -> Array:
    if not searched.any():
        return np.full(searched.shape, -1, np.int32)
    points = np.empty((len(planes), searched.size), np.float32)
    for plane, standardised in zip(planes, points, strict=True):
        mean, spread = (each.item() for each in cv2.meanStdDev(plane, mask=searched.view(np.uint8)))
        np.subtract(plane.ravel(), mean, out=standardised)
        standardised /= max(spread, 1e-3)
    sample = points.take(np.flatnonzero(searched)[:: settings.sample_step], axis=1)
    rng = np.random.default_rng(settings.seed)
    centres = random_centres(sample, settings.clusters, settings.m, rng)
    centres, _ = converge(sample, centres, settings.m, settings.tol, settings.max_iter)
    by_edges = centres[np.argsort(centres[:, -1], kind="stable")]
    return np.where(searched, nearest(points, by_edges).reshape(searched.shape), -1)


def _enclosed(mask: Array) -> Array:
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), outlines, -1, 1, cv2.FILLED).view(bool)


def _usual_gradient(relief: Array, searched: Array) -> float:
    across, down = (part[searched][::7] for part in cv2.spatialGradient(relief))
    usual = float(np.median(np.hypot(across, down))) / 8 if len(across) else 0
    return max(usual, _LEAST_GRADIENT)
