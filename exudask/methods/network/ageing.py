"""What older and fairer eyes show without diabetes, painted on a patch's detail.

All of it lies beneath the retina's vessels, so it is added to them. Lipid hides them.
"""

import cv2
import numpy as np
from numpy.random import Generator

from exudask.arrays import Array
from exudask.methods.network.lookalikes import lit, texture
from exudask.methods.network.scenes import Patch


def paint_drusen(patch: Patch, rng: Generator) -> Patch:
    """Round yellow deposits: small and hard, or large, soft and running together."""
    side, radius = len(patch.inside), np.exp(rng.uniform(0.4, 2.6))
    count = round(np.exp(rng.uniform(0.5, 5.6 - radius**0.4)))
    centres = rng.normal(rng.uniform(0.2, 0.8, 2), rng.uniform(0.1, 0.5), (count, 2)) * side
    light: Array = np.zeros((side, side), np.float32)
    for centre in centres.astype(int).tolist():
        size = radius * np.exp(rng.normal(0, 0.3) + rng.normal(0, 0.12, 2))
        axes = size.round().astype(int).tolist()
        cv2.ellipse(light, centre, axes, rng.uniform(0, 180), 0, 360, rng.uniform(0.4, 1), -1)
    light = _roughened(light, radius * rng.uniform(0.05, 0.25), radius * 2, rng)
    light = cv2.GaussianBlur(light, (0, 0), radius**0.7 * rng.uniform(0.55, 1.1))
    light = light * (1 + texture(side, rng.uniform(2, 6), rng) * rng.uniform(0, 0.25))
    if rng.random() < 0.35:  # Pigment gathers round them.
        light = light - cv2.GaussianBlur(light, (0, 0), radius * 1.3) * rng.uniform(0.2, 0.8)
    light = light * np.exp(rng.uniform(-0.7, 1.05))
    return lit(patch, light, rng.uniform(0.3, 0.9), rng.uniform(0, 0.7))


def raise_highlights(patch: Patch, rng: Generator) -> Patch:
    """Make an eye's own faint drusen and sheen as plain as another eye's."""
    smooth = cv2.GaussianBlur(patch.values, (0, 0), rng.uniform(1, 2))
    spots = smooth - cv2.blur(smooth, (int(rng.integers(17, 45)),) * 2)
    weight = np.clip(spots[..., 1] * 4 - rng.uniform(0.3, 1), 0, 1) * rng.uniform(0.3, 1.3)
    return patch._replace(values=patch.values + spots * weight[..., None])


def paint_atrophy(patch: Patch, rng: Generator) -> Patch:
    """A pale patch with a pigmented edge, as beside a myopic disc or in an old scar."""
    side, radius = len(patch.inside), np.exp(rng.uniform(2.3, 4.3))
    offsets = np.indices((side, side), np.float32) - rng.uniform(0.2, 0.8, (2, 1, 1)) * side
    depth = radius - np.hypot(*(offsets * rng.uniform(0.6, 1.6, (2, 1, 1))))
    depth += texture(side, radius * rng.uniform(0.4, 1), rng) * radius * rng.uniform(0.05, 0.25)
    clear = 1 - cv2.blur(cv2.dilate(patch.covered, np.ones((9, 9), np.uint8)), (7, 7))
    pale = np.clip(depth / rng.uniform(2, 9), 0, 1) * clear
    pale *= 1 - _ridges(side, rng) * rng.uniform(0.1, 0.7)
    pale *= 1 + texture(side, rng.uniform(3, 10), rng) * rng.uniform(0.05, 0.25)
    edge = np.exp(-((depth / rng.uniform(2, 6)) ** 2)) * clear
    edge *= np.clip(texture(side, rng.uniform(8, 30), rng) + rng.uniform(0, 1), 0, 1.5)
    patch = lit(patch, pale * rng.uniform(0.7, 3.2), rng.uniform(0.3, 0.8), rng.uniform(0.5, 1.4))
    return lit(patch, edge * -rng.uniform(0.2, 1.6), rng.uniform(0.9, 1.5), rng.uniform(0.4, 1))


def show_choroid(patch: Patch, rng: Generator) -> Patch:
    """The deep vessels of a fair or myopic eye: bright on pigment, or dark on the pale sclera."""
    side = len(patch.inside)
    bands: Array = np.maximum(_ridges(side, rng), _ridges(side, rng) * rng.uniform(0, 1))
    bands = cv2.GaussianBlur(bands - bands.mean(), (0, 0), rng.uniform(1.5, 3.5))
    bands = bands * np.clip(1 + 0.4 * texture(side, 90, rng), 0, 2) * rng.uniform(0.3, 1.1)
    if rng.random() < 0.6:
        return lit(patch, bands, rng.uniform(0.8, 2.2), rng.uniform(0.2, 0.8))
    return lit(patch, -bands, rng.uniform(0, 0.5), rng.uniform(0.6, 1.2))


def _ridges(side: int, rng: Generator) -> Array:
    """Winding bands, 0 to 1."""
    noise = texture(side, rng.uniform(12, 30), rng, rng.uniform(1.5, 4))
    return np.asarray(np.clip(1.3 - np.abs(noise) * rng.uniform(2, 4), 0, 1))


def _roughened(light: Array, amount: float, grain: float, rng: Generator) -> Array:
    shifts = np.stack([texture(len(light), grain, rng) for _ in "yx"]) * np.float32(amount)
    places: Array = np.indices(light.shape, np.float32) + shifts
    return cv2.remap(light, places[1], places[0], cv2.INTER_LINEAR)
