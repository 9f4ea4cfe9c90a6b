"""Other cameras, imitated on a patch's detail."""

import cv2
import numpy as np
from numpy.random import Generator

from exudask.arrays import Array
from exudask.methods.network.scenes import Patch

_NOISE = np.random.default_rng(0).standard_normal((768, 768, 3), np.float32)


def turn(rng: Generator, zoom: float = 1.0) -> Array:
    """A random 2 × 2 matrix. Many only swap and flip axes, which keeps pixels sharp."""
    flips = np.eye(2)[rng.permutation(2)] * rng.choice([-1, 1], 2)
    if zoom == 1 and rng.random() < 0.35:
        return np.asarray(flips)
    scale = zoom * np.exp(rng.uniform(-0.36, 0.36) + rng.normal(0, 0.05, 2))
    return np.asarray(cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 90), 1)[:, :2] * scale @ flips)


def rephotograph(patch: Patch, rng: Generator) -> Patch:
    """Another camera's colours, contrast, focus, sharpening, noise, palette and compression."""
    strength = 1.0 if rng.random() < 0.6 else 0.3
    mixing = np.diag(np.exp(strength * rng.normal(0, (0.4, 0, 0.5))))
    mixing[:, 1] += strength * rng.uniform((-0.1, 0, -0.1), (0.3, 0, 0.6))
    mixing *= np.exp(rng.normal(0, 0.12 + 0.15 * strength))
    values = cv2.transform(patch.values, np.column_stack([mixing, rng.normal(0, 0.1, 3)]))
    side = len(values)
    if strength == 1:
        if (focus := rng.random()) < 0.25:
            values = cv2.GaussianBlur(values, (0, 0), rng.uniform(0.5, 1.7))
        elif focus < 0.35:
            coarse = (int(side * rng.uniform(0.35, 0.8)),) * 2
            values = cv2.resize(cv2.resize(values, coarse), (side, side))
        if rng.random() < 0.5:
            x, y = rng.integers(len(_NOISE) - side, size=2)
            cells = int(side / rng.uniform(1, 2.2))
            noise = cv2.resize(_NOISE[y : y + cells, x : x + cells], (side, side))
            shared = np.diag(rng.uniform(0, (1, 1, 2))) + rng.uniform(0, 0.6)
            values = cv2.add(values, cv2.transform(noise, shared * rng.uniform(0.02, 0.18)))
        if rng.random() < 0.25:
            soft, amount = (
                cv2.GaussianBlur(values, (0, 0), rng.uniform(1, 2.5)),
                rng.uniform(0, 1.3),
            )
            values = cv2.addWeighted(values, 1 + amount, soft, -amount, 0)
        if rng.random() < 0.04:
            values = _band(values, rng)
        if rng.random() < 0.25:
            values = _compress(values, rng)
    return patch._replace(values=cv2.copyTo(values, (patch.inside > 0.5).view(np.uint8)))


def _band(values: Array, rng: Generator) -> Array:
    """Few colours: the background's slope, which the detail lacks, breaks into terraces."""
    steps = rng.uniform(0.2, 0.9) * rng.uniform(0.7, 1.4, 3).astype(np.float32)
    slope = rng.normal(0, rng.uniform(0.3, 2), (3, 3, 1)) + rng.normal(0, 0.2, (3, 3, 3))
    ground = cv2.resize(slope.astype(np.float32), values.shape[:2], interpolation=cv2.INTER_CUBIC)
    return np.asarray(np.rint((values + ground) / steps) * steps - ground, np.float32)


def _compress(values: Array, rng: Generator) -> Array:
    levels = rng.uniform(7, 16)
    picture = (values[..., ::-1] * levels + 90).clip(0, 255).astype(np.uint8)
    _, data = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))])
    return (np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR), np.float32)[..., ::-1] - 90) / levels
