"""Light and shade that look like lesions, painted on a patch's detail."""

import cv2
import numpy as np
from numpy.random import Generator

from exudask.arrays import Array
from exudask.methods.network.scenes import Patch


def distract(patch: Patch, rng: Generator) -> Patch:
    """Add light or shade that is no lesion. White light, on a red fundus, is bluish."""
    kinds = (_sheen, _dust, _flare, _shade, _lettering)
    kind = kinds[rng.choice(len(kinds), p=[0.52, 0.2, 0.08, 0.16, 0.04])]
    light = kind(patch, rng) * rng.uniform(0.3, 0.9)
    if kind is _shade:  # Blood takes mostly green. Dust and pigment take red as well.
        return lit(patch, light, rng.uniform(0.9, 1.5), rng.uniform(0.4, 1.1))
    yellow = kind is _lettering and rng.random() < 0.3
    blue = rng.uniform(0, 0.6) if yellow else rng.uniform(0.7, 2)
    return lit(patch, light, rng.uniform(0.2, 0.7), blue)


def light_the_rim(patch: Patch, rng: Generator) -> Patch:
    """The crescent of a misaligned camera: soft or sharp, and white, yellow or orange."""
    side, width = len(patch.inside), rng.uniform(6, 90)
    depth = cv2.distanceTransform((patch.inside > 0.5).view(np.uint8), cv2.DIST_L2, 3)
    reach = width * np.maximum(1 + 0.5 * texture(side, rng.uniform(90, 200), rng), 0)
    light = np.clip((reach - depth) / (width * np.exp(rng.uniform(-3, 0)) + 1), 0, 1)
    if rng.random() < 0.5:  # Bright enough to wash the retina out.
        kept = (1 - light * (1 - patch.covered)).astype(np.float32)
        patch = patch._replace(values=patch.values * kept[..., None])
    light *= np.exp(rng.uniform(-0.7, 2.1))
    return lit(patch, light, rng.uniform(0.2, 0.9), rng.uniform(0, 1.8))


def lit(patch: Patch, green: Array, red: float, blue: float) -> Patch:
    """Add `green` to that channel, and those multiples of it to the others."""
    green = green.astype(np.float32)
    return patch._replace(values=patch.values + cv2.merge([green * red, green, green * blue]))


def texture(side: int, grain: float, rng: Generator, stretch: float = 1.0) -> Array:
    """Smooth noise of about unit spread, with a `grain` in pixels, drawn out along one way."""
    cells = int(1.5 * side / grain) + 3
    linear = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 180), grain)[:, :2] * (stretch, 1)
    matrix = np.column_stack([linear, side / 2 - linear.sum(1) * (cells - 1) / 2])
    noise = cv2.warpAffine(rng.standard_normal((cells, cells), np.float32), matrix, (side, side))
    return cv2.blur(noise, (int(grain / 2) + 1,) * 2) * np.float32(1.6)


def _sheen(patch: Patch, rng: Generator) -> Array:
    """The reflexes of a young retina: beside its vessels, along their crests, or in streaks."""
    side, green = len(patch.truth), cv2.blur(patch.values[..., 1], (3, 3))
    depth = cv2.morphologyEx(green, cv2.MORPH_BLACKHAT, np.ones((17, 17), np.uint8))
    vessels = cv2.blur(np.clip(depth * 2.5 - 1, 0, 1), (3, 3))
    style = rng.random()
    if style < 0.6:
        shifted = np.roll(vessels, rng.integers(-9, 10, 2), (0, 1))
        place = np.clip(2 * cv2.blur(shifted, (int(rng.integers(3, 18)),) * 2), 0, 1)
        place = place * (1 - vessels)
    elif style < 0.75:
        place = cv2.erode(vessels, np.ones((int(rng.integers(3, 8)),) * 2, np.uint8))
    else:
        place = np.clip(texture(side, rng.uniform(8, 30), rng, 3) - 0.5, 0, 1) * (1 - vessels)
    patches = np.clip(texture(side, rng.uniform(12, 60), rng) + rng.uniform(-0.3, 0.6), 0, 1)
    grain = texture(side, rng.uniform(1.5, 5), rng, rng.uniform(1, 4)) * rng.uniform(0.1, 0.6)
    return np.asarray(place * patches * np.maximum(1 + grain, 0) * rng.uniform(0.4, 2.2))


def _dust(patch: Patch, rng: Generator) -> Array:
    """Specks on the lens and its own reflections: round, and some of them rings."""
    light = np.zeros(patch.inside.shape, np.float32)
    for centre in rng.integers(len(light), size=(rng.integers(1, 5), 2)).tolist():
        radius, strength = round(np.exp(rng.uniform(1, 3.4))), rng.uniform(0.3, 2.5)
        cv2.circle(light, centre, radius, strength, -1)
        if rng.random() < 0.3:
            cv2.circle(light, centre, int(radius * 0.65), strength * rng.uniform(0, 0.7), -1)
    return cv2.GaussianBlur(light, (0, 0), rng.uniform(0.8, 3.5))


def _shade(patch: Patch, rng: Generator) -> Array:
    """Specks on the sensor, and clumps of pigment."""
    shade = np.zeros(patch.inside.shape, np.float32)
    for centre in rng.integers(len(shade), size=(rng.integers(1, 6), 2)).tolist():
        cv2.circle(shade, centre, round(np.exp(rng.uniform(0.4, 2.8))), -rng.uniform(0.4, 1.8), -1)
    return cv2.GaussianBlur(shade, (0, 0), rng.uniform(0.8, 3.5))


def _flare(patch: Patch, rng: Generator) -> Array:
    flare = np.maximum(texture(len(patch.inside), rng.uniform(40, 90), rng, 2) - 0.3, 0)
    return np.asarray(flare * rng.uniform(0.5, 2.5))


def _lettering(patch: Patch, rng: Generator) -> Array:
    """What is left of a camera's caption when it is too short or faint to be erased."""
    ink = np.zeros(patch.inside.shape, np.uint8)
    text = "".join(rng.choice(list("0123456789ODSLRAEMabeo:/.-"), rng.integers(1, 9)))
    corner = (rng.uniform(0.1, 0.8, 2) * len(ink)).astype(int).tolist()
    size, thickness = rng.uniform(0.3, 1.2), int(rng.integers(1, 3))
    cv2.putText(ink, text, corner, int(rng.integers(5)), size, (255,), thickness, cv2.LINE_AA)
    return cv2.GaussianBlur(ink * np.float32(rng.uniform(1.5, 8) / 255), (0, 0), 0.7)
