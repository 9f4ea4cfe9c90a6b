"""Other cameras, and things that look like exudates, imitated on a patch's detail."""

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
    scale = zoom * np.exp(rng.uniform(-0.3, 0.4) + rng.normal(0, 0.05, 2))
    return np.asarray(cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 90), 1)[:, :2] * scale @ flips)


def paste(host: Patch, donor: Patch, rng: Generator) -> Patch:
    """Graft the donor's lesions, or just those round one spot, onto the host's background."""
    truth = donor.truth * host.inside
    if rng.random() < 0.4 and (spots := cv2.findNonZero((truth > 0.5).view(np.uint8))) is not None:
        spot = rng.choice(spots).ravel().tolist()
        near = cv2.circle(np.zeros(truth.shape, np.uint8), spot, int(rng.integers(10, 40)), 1, -1)
        _, labels = cv2.connectedComponents((truth > 0).view(np.uint8))
        truth = truth * np.isin(labels, labels[near > 0])
    opacity = cv2.blur(cv2.dilate(truth, np.ones((7, 7), np.uint8)), (5, 5))
    lesions = (donor.values - _surroundings(donor)) * rng.uniform(0.65, 1.15)
    values = cv2.blendLinear(lesions + _surroundings(host), host.values, opacity, 1 - opacity)
    return Patch(values, np.maximum(truth, host.truth * (1 - opacity)), host.inside)


def paint_plaque(patch: Patch, rng: Generator) -> Patch:
    """A confluent, lobed mass that hides the vessels, often so bright that the sensor clips it."""
    side = len(patch.truth)
    offsets = np.indices((side, side), np.float32) - rng.uniform(0, side, (2, 1, 1))
    radius = np.exp(rng.uniform(np.log(20), np.log(0.45 * side)))
    height = 1 - np.hypot(*(offsets * rng.uniform(0.7, 1.4, (2, 1, 1)))) / radius
    height += _texture(side, radius * rng.uniform(0.25, 0.6), rng) * rng.uniform(0.12, 0.3)
    height += _texture(side, rng.uniform(4, 10), rng) * rng.uniform(0, 4) / radius
    truth = cv2.blur((height > 0).astype(np.float32), (3, 3)) * patch.inside
    opacity = cv2.GaussianBlur(truth, (0, 0), rng.uniform(0.8, 3))
    mottle = _texture(side, rng.uniform(4, 20), rng) * rng.uniform(0, 0.12)
    light = (1 + mottle + np.clip(height, 0, 0.5) * rng.uniform(0, 1)) * rng.uniform(0.9, 3.8)
    colour = rng.uniform((0.1, 1, -0.4), (0.7, 1, 0.6))
    lipid = light[..., None] * colour + _surroundings(patch) * rng.uniform(0, 1)
    lipid += (patch.values - cv2.blur(patch.values, (3, 3))) * rng.uniform(0, 1)
    values = cv2.blendLinear(lipid.astype(np.float32), patch.values, opacity, 1 - opacity)
    return Patch(values, np.maximum(truth, patch.truth), patch.inside)


def _surroundings(patch: Patch) -> Array:
    weight = (patch.inside[::4, ::4] * (patch.truth[::4, ::4] == 0))[..., None]
    sums = cv2.blur(np.dstack([patch.values[::4, ::4] * weight, weight]), (11, 11))
    return cv2.resize(cv2.blur(sums[..., :3] / (sums[..., 3:] + 0.02), (5, 5)), patch.truth.shape)


def distract(patch: Patch, rng: Generator) -> Patch:
    """Add light that is no exudate. Reflected light is white, which on a red fundus is bluish."""
    kind = (_sheen, _dust, _glare, _drusen)[rng.choice(4, p=[0.45, 0.2, 0.1, 0.25])]
    blue = rng.uniform(0, 0.6) if kind is _drusen else rng.uniform(0.7, 2)
    light = kind(patch, rng).astype(np.float32) * rng.uniform(0.3, 0.9)
    tinted = cv2.merge([light * rng.uniform(0.2, 0.7), light, light * blue])
    return patch._replace(values=patch.values + tinted)


def _texture(side: int, grain: float, rng: Generator, stretch: float = 1.0) -> Array:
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
        place = np.clip(_texture(side, rng.uniform(8, 30), rng, 3) - 0.5, 0, 1) * (1 - vessels)
    patches = np.clip(_texture(side, rng.uniform(12, 60), rng) + rng.uniform(-0.3, 0.6), 0, 1)
    grain = _texture(side, rng.uniform(1.5, 5), rng, rng.uniform(1, 4)) * rng.uniform(0.1, 0.6)
    return np.asarray(place * patches * np.maximum(1 + grain, 0) * rng.uniform(0.4, 2.2))


def _dust(patch: Patch, rng: Generator) -> Array:
    """Specks on the lens and its own reflections: round, and some of them rings."""
    light = np.zeros(patch.truth.shape, np.float32)
    for centre in rng.integers(len(light), size=(rng.integers(1, 5), 2)).tolist():
        radius, strength = round(np.exp(rng.uniform(1, 3.4))), rng.uniform(0.3, 2.5)
        cv2.circle(light, centre, radius, strength, -1)
        if rng.random() < 0.3:
            cv2.circle(light, centre, int(radius * 0.65), strength * rng.uniform(0, 0.7), -1)
    return cv2.GaussianBlur(light, (0, 0), rng.uniform(0.8, 3.5))


def _glare(patch: Patch, rng: Generator) -> Array:
    """A crescent at the field's rim, or a broad flare."""
    side = len(patch.truth)
    rim = 1 - cv2.blur(patch.inside, (int(rng.integers(7, 90)),) * 2)
    flare = np.maximum(_texture(side, rng.uniform(40, 90), rng, 2) - 0.3, 0)
    return np.asarray(rim * rng.uniform(2, 12) + flare * rng.uniform(0, 2.5))


def _drusen(patch: Patch, rng: Generator) -> Array:
    """Round, soft-edged yellow deposits. Beside exudates, nobody could tell them apart."""
    light = np.zeros(patch.truth.shape, np.float32)
    radius = rng.uniform(1.5, 7)
    count = 0 if patch.truth.any() else round(np.exp(rng.uniform(0, 3.5)))
    for centre in rng.integers(len(light), size=(count, 2)).tolist():
        cv2.circle(light, centre, round(radius * rng.uniform(0.7, 1.3)), rng.uniform(0.3, 1.7), -1)
    return cv2.GaussianBlur(light, (0, 0), radius * rng.uniform(0.5, 0.8))


def rephotograph(patch: Patch, rng: Generator) -> Patch:
    """Another camera's colour response, contrast, focus, sharpening, noise and compression."""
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
        if rng.random() < 0.2:
            values = _compress(values, rng)
    return patch._replace(values=cv2.copyTo(values, (patch.inside > 0.5).view(np.uint8)))


def _compress(values: Array, rng: Generator) -> Array:
    levels = rng.uniform(7, 16)
    picture = (values[..., ::-1] * levels + 90).clip(0, 255).astype(np.uint8)
    _, data = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))])
    return (np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR), np.float32)[..., ::-1] - 90) / levels
