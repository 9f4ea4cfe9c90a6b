"""The colour and Laws features of the fuzzy SVM paper (J. Digital Imaging, 2015), and context."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.features import colour, laws
from exudask.methods.pixels.tiles import Features, Window, whole, windows_over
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
_LEVELS = np.arange(256, dtype=np.float32)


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


def texture_features(frame: Array, settings: TextureSettings) -> Features:
    rgb = flatten(frame) if settings.colours == "flattened" else fill_surround(frame)
    searched = in_field(frame) & ~hough_disc_mask(frame)
    # A photograph's own scaling needs all of its pixels at once.
    windows = windows_over(searched) if settings.scaling == "training" else [whole(searched)]
    return Features(searched, _tiles(rgb, searched, windows, settings))


def _tiles(
    rgb: Array, searched: Array, windows: list[Window], settings: TextureSettings
) -> Iterator[tuple[Window, Array]]:
    green = cv2.extractChannel(rgb, 1)
    equalised = colour.clahe(green) if settings.equalise == "clahe" else cv2.equalizeHist(green)
    padded = np.pad(equalised, laws.MARGIN, "symmetric")
    context = _Context(green) if settings.context else None
    for window in windows:
        planes = np.empty((len(settings.names), *green[window].shape), np.float32)
        planes[0], planes[1], planes[2], planes[3] = colour.opponent_colours(rgb[window])
        around = tuple(slice(part.start, part.stop + 2 * laws.MARGIN) for part in window)
        energies = laws.laws_energy(padded[around], out=planes[4 : len(_PAPER)])
        if context:
            context.write(window, iter(planes[len(_PAPER) :]))
        if settings.scaling == "training":
            for energy in energies:
                cv2.log(np.add(energy, _LEAST_ENERGY, out=energy), energy)
        else:
            for plane in planes:
                lowest, highest, _, _ = cv2.minMaxLoc(plane, searched[window].view(np.uint8))
                plane[:] = (plane - lowest) / (highest - lowest or 1)
        yield window, planes


class _Context:
    """What energies cannot tell: whether a detail is bright or dark, and what lies round it."""

    def __init__(self, green: Array) -> None:
        self._green, smooth = green, cv2.blur(green, (3, 3))
        self._means = [
            cv2.boxFilter(green, cv2.CV_32F, (size, size), borderType=cv2.BORDER_REFLECT)
            for size in _MEAN_WINDOWS
        ]
        self._extremes = cv2.dilate(smooth, _square(9)), cv2.erode(smooth, _square(15))
        self._top_hats = [cv2.morphologyEx(smooth, cv2.MORPH_TOPHAT, _square(n)) for n in (11, 41)]
        self._extreme_of_level = _compress(_LEVELS - PLAIN[1])
        self._top_hat_of_level = cv2.log(_LEVELS + 2)
        self._regional = [
            average(self._top_hats[0], cv2.CV_32F, (61, 61))
            for average in (cv2.boxFilter, cv2.sqrBoxFilter)
        ]

    def write(self, window: Window, planes: Iterator[Array]) -> None:
        """Fill the next planes, in the order of `_CONTEXT`."""
        green = self._green[window].astype(np.float32)
        for mean in self._means:
            _compress(green - mean[window], next(planes))
        for extreme in self._extremes:
            cv2.LUT(extreme[window], self._extreme_of_level, next(planes))
        for top_hat in self._top_hats:
            cv2.LUT(top_hat[window], self._top_hat_of_level, next(planes))
        for regional in self._regional:
            cv2.log(regional[window] + 0.3, next(planes))


def _compress(contrast: Array, out: Array | None = None) -> Array:
    """Linear among the faint contrasts that are hard to judge, and logarithmic beyond."""
    return np.asarray(np.copysign(cv2.log(np.abs(contrast) / 3 + 1), contrast, out=out))


def _square(size: int) -> Array:
    return np.ones((size, size), np.uint8)
