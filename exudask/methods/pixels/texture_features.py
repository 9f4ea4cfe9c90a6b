"""The colour and Laws features of the fuzzy SVM paper (J. Digital Imaging, 2015), and context."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

import cv2
import dask.array as da
import numpy as np

from exudask.arrays import Array
from exudask.features import colour, laws, local
from exudask.features.stack import per_image
from exudask.retina.background import PLAIN, fill_surround, flatten
from exudask.retina.frame import in_field
from exudask.retina.hough_disc import hough_disc_mask

#: Near the width of the field in the paper's photographs.
SIDE = 1280
_PAPER = ("r", "g", "O1", "O2", *laws.NAMES)
_MEAN_WINDOWS = (5, 15, 45)
_CONTEXT = (
    *(f"above mean {window}" for window in _MEAN_WINDOWS),
    *("brightest near", "darkest near", "small top-hat", "large top-hat"),
    *("regional top-hat", "regional squared top-hat"),
)
# The energy of rounding noise: it keeps the logarithm of a flat patch finite.
_LEAST_ENERGY = 50


@dataclass(frozen=True)
class TextureSettings:
    """The paper's form is `colours="raw"`, `equalise="global"`, `"photograph"` and no context."""

    colours: Literal["flattened", "raw"] = "flattened"
    equalise: Literal["clahe", "global"] = "clahe"
    #: Log energies, standardised over the training set; or min-max within each photograph.
    scaling: Literal["training", "photograph"] = "training"
    context: bool = True

    @property
    def names(self) -> tuple[str, ...]:
        return _PAPER + _CONTEXT if self.context else _PAPER


def texture_features(frames: da.Array, settings: TextureSettings) -> tuple[da.Array, da.Array]:
    """Lazy (image, feature, y, x) float32 planes, and the field without the disc, (image, y, x)."""
    prepare = flatten if settings.colours == "flattened" else fill_surround
    rgb = per_image(prepare, frames, dtype=np.uint8, shape=frames.shape[1:])
    searched = in_field(frames) & ~per_image(hough_disc_mask, frames, dtype=bool)
    means = [local.local_mean(rgb[..., 1], size) for size in _MEAN_WINDOWS if settings.context]
    shape = (len(settings.names), *frames.shape[1:3])
    planes = per_image(
        partial(_planes, settings), rgb, searched, *means, dtype=np.float32, shape=shape
    )
    return planes, searched


def _planes(settings: TextureSettings, rgb: Array, searched: Array, *means: Array) -> Array:
    planes = np.empty((len(settings.names), *searched.shape), np.float32)
    planes[0], planes[1], planes[2], planes[3] = colour.opponent_colours(rgb)
    green = cv2.extractChannel(rgb, 1)
    equalised = colour.clahe(green) if settings.equalise == "clahe" else cv2.equalizeHist(green)
    energies = laws.laws_energy(equalised, out=planes[4 : len(_PAPER)])
    if settings.context:
        for plane, values in zip(planes[len(_PAPER) :], _context(green, means), strict=True):
            plane[:] = values
    if settings.scaling == "training":
        for energy in energies:
            np.log(np.add(energy, _LEAST_ENERGY, out=energy), out=energy)
    else:
        for plane in planes:
            lowest, highest, _, _ = cv2.minMaxLoc(plane, searched.view(np.uint8))
            plane[:] = (plane - lowest) / (highest - lowest or 1)
    return planes


def _context(green: Array, means: tuple[Array, ...]) -> Iterator[Array]:
    """What energies cannot tell: whether a detail is bright or dark, and what lies round it."""
    for mean in means:
        yield _compress(green - mean)
    smooth = cv2.blur(green, (3, 3))
    yield _compress(cv2.dilate(smooth, _square(9)) - np.float32(PLAIN[1]))
    yield _compress(cv2.erode(smooth, _square(15)) - np.float32(PLAIN[1]))
    small, large = (
        cv2.morphologyEx(smooth, cv2.MORPH_TOPHAT, _square(size)).astype(np.float32)
        for size in (11, 41)
    )
    yield np.log(small + 2)
    yield np.log(large + 2)
    yield np.log(cv2.blur(small, (61, 61)) + 0.3)
    yield np.log(cv2.blur(small * small, (61, 61)) + 0.3)


def _compress(contrast: Array) -> Array:
    """Linear among the faint contrasts that are hard to judge, and logarithmic beyond."""
    return np.asarray(np.copysign(np.log(np.abs(contrast) / 3 + 1), contrast))


def _square(size: int) -> Array:
    return np.ones((size, size), np.uint8)
