"""A frame as another camera might have taken it, of a retina with more sheen, drusen or dust."""

import cv2
import numpy as np
from numpy.random import Generator

from exudask.arrays import Array
from exudask.lesion_types import LESION_TYPES
from exudask.methods.network.detail import detail
from exudask.methods.network.lookalikes import distract
from exudask.methods.network.scenes import Patch
from exudask.retina.frame import in_field

#: The side of the frames that are imitated, at which the lookalikes have their true size.
SIDE = 1280
_TILE = 448
_WINDOW = np.minimum(np.outer(*[np.hanning(_TILE)] * 2) * 6, 1).astype(np.float32)[..., None]


def imitate(frame: Array, rng: Generator) -> Array:
    """Takes and gives a (SIDE, SIDE, 3) frame."""
    picture = _rephotographed(_with_lookalikes(frame, rng), rng)
    return cv2.copyTo(cv2.max(picture, (1, 0, 0, 0)), in_field(frame).view(np.uint8))


def _with_lookalikes(frame: Array, rng: Generator) -> Array:
    frame = frame.copy()
    for y, x in rng.integers(200, SIDE - 200 - _TILE, (rng.integers(3), 2)):
        tile = frame[y : y + _TILE, x : x + _TILE]
        values = np.dstack(detail(frame, slice(y, y + _TILE))[..., x : x + _TILE])
        truth = np.zeros((_TILE, _TILE, len(LESION_TYPES)), np.float32)
        light = (
            distract(Patch(values, truth, in_field(tile).astype(np.float32)), rng).values - values
        )
        levels = tile + np.float32(16)
        steps = [np.abs(np.diff(each[..., 1])).mean() for each in (np.log(levels), values)]
        tile[:] = (levels * np.exp(light * _WINDOW * steps[0] / steps[1]) - 16).clip(0, 255)
    return frame


def _rephotographed(frame: Array, rng: Generator) -> Array:
    """Other colours, gamma, haze, resolution, noise, sharpening and compression."""
    mixing = np.diag(np.exp(rng.normal((-0.15, 0, 0), 0.2)))
    mixing[2, 1] = rng.uniform(0, 0.5)
    curve = 90 * (np.arange(256) / 90) ** np.exp(rng.normal(0, 0.25)) + rng.uniform(0, 15)
    picture = cv2.LUT(cv2.transform(frame, mixing), curve.clip(0, 255).astype(np.uint8))
    side = round(SIDE * rng.uniform(0.65, 1))
    picture = cv2.resize(picture, (side, side))
    cv2.setRNGSeed(int(rng.integers(2**31)))
    grain = cv2.randn(np.empty((side, side), np.int16), 0, rng.uniform(0.3, 2.5))
    picture = cv2.add(picture, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
    amount = rng.uniform(-0.6, 1.5)
    picture = cv2.addWeighted(picture, 1 + amount, cv2.GaussianBlur(picture, (7, 7), 2), -amount, 0)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 96))]
    data = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), quality)[1]
    return cv2.resize(cv2.imdecode(data, cv2.IMREAD_COLOR_RGB), (SIDE, SIDE))
