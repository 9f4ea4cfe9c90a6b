"""More lesions than the photographs show: grafted from other eyes, or painted."""

import cv2
import numpy as np
from numpy.random import Generator

from exudask.arrays import Array
from exudask.methods.network.lookalikes import texture
from exudask.methods.network.scenes import Patch


def paste(host: Patch, donor: Patch, rng: Generator) -> Patch:
    """Graft the donor's lesions, or just those round one spot, onto the host's background."""
    area = donor.covered * host.inside
    if rng.random() < 0.4 and (spots := cv2.findNonZero((area > 0.5).view(np.uint8))) is not None:
        spot = rng.choice(spots).ravel().astype(int).tolist()
        near = cv2.circle(np.zeros(area.shape, np.uint8), spot, int(rng.integers(10, 40)), 1, -1)
        _, labels = cv2.connectedComponents((area > 0).view(np.uint8))
        area = area * np.isin(labels, labels[near > 0])
    opacity = cv2.blur(cv2.dilate(area, np.ones((7, 7), np.uint8)), (5, 5))
    lesions = (donor.values - _surroundings(donor)) * rng.uniform(0.65, 1.15)
    values = cv2.blendLinear(lesions + _surroundings(host), host.values, opacity, 1 - opacity)
    truth = np.maximum(donor.truth * (area > 0)[..., None], host.truth * (1 - opacity)[..., None])
    return Patch(values, truth, host.inside)


def paint_plaque(patch: Patch, rng: Generator) -> Patch:
    """A confluent, lobed mass that hides the vessels, often so bright that the sensor clips it."""
    side = len(patch.truth)
    offsets = np.indices((side, side), np.float32) - rng.uniform(0, side, (2, 1, 1))
    radius = np.exp(rng.uniform(np.log(20), np.log(0.45 * side)))
    height = 1 - np.hypot(*(offsets * rng.uniform(0.7, 1.4, (2, 1, 1)))) / radius
    height += texture(side, radius * rng.uniform(0.25, 0.6), rng) * rng.uniform(0.12, 0.3)
    height += texture(side, rng.uniform(4, 10), rng) * rng.uniform(0, 4) / radius
    light = (1 + np.clip(height, 0, 0.5) * rng.uniform(0, 1)) * rng.uniform(0.9, 3.8)
    return _with_lipid(patch, height > 0, light, rng.uniform(0.8, 3), rng)


def paint_lumps(patch: Patch, rng: Generator) -> Patch:
    """A cluster of bright, sharp, lobed deposits, so that not all that is painted is harmless."""
    side, size = len(patch.truth), np.exp(rng.uniform(0.8, 2.2))
    shape = np.zeros((side, side), np.uint8)
    middle, count = rng.uniform(0.25, 0.75, 2) * side, rng.integers(2, 18)
    for lump in rng.normal(middle, rng.uniform(15, 50), (count, 2)):
        radius = size * np.exp(rng.normal(0, 0.35))
        for lobe in rng.normal(lump, radius * rng.uniform(0.3, 1), (rng.integers(1, 7), 2)):
            cv2.circle(shape, lobe.astype(int).tolist(), round(radius * rng.uniform(0.5, 1)), 1, -1)
    return _with_lipid(patch, shape, rng.uniform(2, 6), rng.uniform(0.4, 1.1), rng)


def _with_lipid(
    patch: Patch, shape: Array, light: Array | float, softness: float, rng: Generator
) -> Patch:
    truth = cv2.blur(shape.astype(np.float32), (3, 3)) * patch.inside
    opacity = cv2.GaussianBlur(truth, (0, 0), softness)
    light = light * (1 + texture(len(shape), rng.uniform(4, 20), rng) * rng.uniform(0, 0.12))
    colour = rng.uniform((0.1, 1, -0.4), (0.7, 1, 0.6))
    lipid: Array = light[..., None] * colour + _surroundings(patch) * rng.uniform(0, 1)
    lipid = lipid + (patch.values - cv2.blur(patch.values, (3, 3))) * rng.uniform(0, 1)
    values = cv2.blendLinear(lipid.astype(np.float32), patch.values, opacity, 1 - opacity)
    lesions: Array = patch.truth * (1 - truth)[..., None]
    lesions[..., 0] = lesions[..., 0] + truth
    return Patch(values, lesions, patch.inside)


def _surroundings(patch: Patch) -> Array:
    weight = (patch.inside[::4, ::4] * ~patch.truth[::4, ::4].any(2))[..., None]
    sums = cv2.blur(np.dstack([patch.values[::4, ::4] * weight, weight]), (11, 11))
    return cv2.resize(cv2.blur(sums[..., :3] / (sums[..., 3:] + 0.02), (5, 5)), patch.inside.shape)
