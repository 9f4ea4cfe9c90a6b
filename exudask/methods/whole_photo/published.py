"""The paper's 102 features of a photograph. None of them sees the surround."""

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.features import bispectrum, cooccurrence, fractal, runs, shape

_THRESHOLDS = ("low", "otsu", "high")
_ANGLES = range(0, 180, 18)
_SHAPES = ("any", *(f"{name}_{end}" for name in shape.NAMES for end in ("min", "max")))
NAMES = (
    *(f"candidates_{threshold}_{name}" for threshold in _THRESHOLDS for name in _SHAPES),
    *(f"cooccurrence_{name}" for name in cooccurrence.NAMES),
    *(f"runs_{name}" for name in runs.NAMES),
    *(f"bispectrum_{angle}_{name}" for angle in _ANGLES for name in bispectrum.NAMES),
    *("fractal_vessel_dimension", "fractal_fourier_slope", "fractal_fourier_intercept"),
    *(f"fractal_{name}" for name in fractal.MULTIFRACTAL_NAMES),
)


def published_features(enhanced: Array, field: Array, candidates: Array, vessels: Array) -> Array:
    """`NAMES`, float64, from one photograph's stages."""
    half, half_field = _halve(enhanced.astype(np.float32)), _halve(field.astype(np.float32)) == 1
    centred = (half - np.float32(cv2.mean(half, half_field.view(np.uint8))[0])) * half_field
    projections = [bispectrum.radon(centred, angle) / len(centred) for angle in _ANGLES]
    return np.concatenate(
        [
            *(_extremes(candidates > level) for level in range(len(_THRESHOLDS))),
            cooccurrence.cooccurrence_features(cooccurrence.cooccurrence(enhanced, field)),
            # At 256 levels, noise would end nearly every run at its first pixel.
            runs.run_features(runs.run_lengths(enhanced >> 2, field)),
            *(bispectrum.bispectrum_features(bispectrum.bispectrum(p)[2]) for p in projections),
            [fractal.box_dimension(vessels, field), *fractal.fourier_line(half, half_field)],
            # One level more, or the negative orders would measure only the boxes of almost 0.
            fractal.multifractal_features(enhanced + np.float32(1), field),
        ]
    )


def _extremes(mask: Array) -> Array:
    shapes = shape.region_shapes(mask)
    if not len(shapes):
        return np.zeros(len(_SHAPES))
    return np.append(1, np.column_stack([shapes.min(0), shapes.max(0)]))


def _halve(picture: Array) -> Array:
    return cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
