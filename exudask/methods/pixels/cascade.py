"""Running the two stages over one frame's features."""

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.methods.pixels.tiles import Features
from exudask.methods.pixels.two_stages import Arrays, Learner, first_odds, scaled, sigmoid

# Bounds the copy of the features that a learner is given.
_PIXELS_AT_ONCE = 1 << 15
_BILINEAR = np.array([0.5, 1, 0.5])


def classify(
    arrays: Arrays, learner: Learner | None, features: Features, lattice: int | None
) -> Array:
    """The (y, x) float32 probabilities. The learner judges the pixels that pass the gate.

    Given `lattice`, it judges only the strongest so many on even rows and columns, which bounds
    its work. Its changes to the first stage are interpolated, and the map is smoothed.
    """
    searched, step = features.searched, 2 if lattice else 1
    odds = np.zeros(searched.shape, np.float32)
    gate = arrays["gate"] if learner else np.inf
    places, values = [], []
    for window, planes in features.tiles:
        odds[window] = tile = first_odds(arrays, planes)
        passed = (tile[::step, ::step] > gate) & searched[window][::step, ::step]
        rows, columns = (step * each for each in np.divmod(np.flatnonzero(passed), passed.shape[1]))
        places.append((rows + window[0].start) * odds.shape[1] + columns + window[1].start)
        values.append(planes.reshape(len(planes), -1).take(rows * tile.shape[1] + columns, axis=1))
    if learner:
        pixels, samples = np.concatenate(places), np.concatenate(values, axis=1)
        if lattice and len(pixels) > lattice:
            kept = np.sort(np.argpartition(odds.ravel()[pixels], -lattice)[-lattice:])
            pixels, samples = pixels[kept], samples.take(kept, axis=1)
        change = np.zeros_like(odds)
        change.ravel()[pixels] = _second_odds(arrays, learner, samples) - odds.ravel()[pixels]
        odds += cv2.sepFilter2D(change, -1, _BILINEAR, _BILINEAR) if lattice else change
    probability = sigmoid(odds)
    probability *= searched
    if lattice:
        cv2.GaussianBlur(probability, (5, 5), 1, probability)
        probability *= searched
    return probability


def _second_odds(arrays: Arrays, learner: Learner, samples: Array) -> Array:
    odds, (slope, intercept) = np.empty(samples.shape[1], np.float32), arrays["platt"]
    for start in range(0, len(odds), _PIXELS_AT_ONCE):
        part = slice(start, start + _PIXELS_AT_ONCE)
        odds[part] = slope * learner.margins(arrays, scaled(arrays, samples[:, part].T)) + intercept
    return odds
