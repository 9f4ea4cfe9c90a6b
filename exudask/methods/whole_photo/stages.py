"""From frames to exudate candidates, one lazy picture at a time (Lee, Zee and Li, 2013, §2)."""

from dataclasses import dataclass

import cv2
import dask.array as da
import numpy as np
from skimage.filters import threshold_otsu

from exudask.arrays import Array
from exudask.features.adaptive_median import adaptive_median
from exudask.features.local import local_std
from exudask.features.morphology import (
    coarse_median,
    dilate_by_disc,
    disc_kernel,
    erode_by_disc,
    reconstruct,
    without_holes,
)
from exudask.features.stack import per_image
from exudask.retina.background import fill_surround
from exudask.retina.frame import in_field
from exudask.retina.hough_disc import hough_disc
from exudask.retina.vessels import segment_vessels

SIDE = 1280
# The paper's 25 pixels, where the field is about 1,410 across.
_TOP_HAT_RADIUS = 23
#: The three thresholds, as multiples of Otsu's.
_THRESHOLDS = np.array([0.9, 1, 1.1])
# In pixels of the frame. The paper gives none of these.
_UNSHARP_WINDOW = 5
_CLOSING_RADIUS = 8
_VARIATION_WINDOW = 9
_DILATION_RADIUS = 4
_RIM = 12
#: The disc is removed with its bright halo: this many radii, of at least a usual disc's.
_DISC_MARGIN = 1.6
_USUAL_DISC_RADIUS = 80


@dataclass(frozen=True)
class Stages[Stack]:
    """Every step, in order. Each is (image, side, side) uint8 unless it says otherwise."""

    #: bool: the field of view, less its rim.
    field: Stack
    #: bool: the same, less the optic disc.
    searched: Stack
    #: With the nearest retina in place of the surround.
    green: Stack
    #: bool.
    vessels: Stack
    top_hat: Stack
    denoised: Stack
    enhanced: Stack
    #: With the vessels closed over.
    closed: Stack
    #: float32: the local standard deviation of `closed`.
    variation: Stack
    #: bool: high variation, dilated, with its holes filled.
    regions: Stack
    #: `enhanced` less its reconstruction from outside `regions`; 0 outside `searched`.
    residue: Stack
    #: How many of the three thresholds the residue exceeds, 0 to 3.
    candidates: Stack
    #: float32: the residue, graded against the retina's texture instead.
    probability: Stack


def stages(frames: da.Array) -> Stages[da.Array]:
    """The lazy stages of (image, 1280, 1280, 3) frames, chunked along `image` only."""
    field = per_image(_without_rim, frames, dtype=bool)
    searched = per_image(_without_disc, frames, field, dtype=bool)
    green = per_image(_green, frames, dtype=np.uint8)
    top_hat = per_image(_top_hat, green, dtype=np.uint8)
    denoised = per_image(adaptive_median, top_hat, dtype=np.uint8)
    enhanced = per_image(_unsharp, denoised, dtype=np.uint8)
    closed = per_image(_close, enhanced, dtype=np.uint8)
    variation = local_std(closed, _VARIATION_WINDOW)
    regions = per_image(_regions, variation, searched, dtype=bool)
    residue = per_image(_residue, enhanced, regions, searched, dtype=np.uint8)
    candidates = per_image(_candidates, residue, dtype=np.uint8)
    vessels = per_image(segment_vessels, green, field, dtype=bool)
    return Stages(
        field=field,
        searched=searched,
        green=green,
        vessels=vessels,
        top_hat=top_hat,
        denoised=denoised,
        enhanced=enhanced,
        closed=closed,
        variation=variation,
        regions=regions,
        residue=residue,
        candidates=candidates,
        probability=per_image(
            _grade, residue, candidates, green, enhanced, searched, vessels, dtype=np.float32
        ),
    )


def _without_rim(frame: Array) -> Array:
    window = np.ones((2 * _RIM + 1,) * 2, np.uint8)
    return cv2.erode(in_field(frame).view(np.uint8), window, borderValue=(0,)).view(bool)


def _without_disc(frame: Array, field: Array) -> Array:
    x, y, radius = hough_disc(frame)
    reach = round(_DISC_MARGIN * max(radius, _USUAL_DISC_RADIUS))
    return cv2.circle(field.astype(np.uint8), (round(x), round(y)), reach, (0,), -1).view(bool)


def _green(frame: Array) -> Array:
    return cv2.extractChannel(fill_surround(frame), 1)


def _top_hat(green: Array) -> Array:
    return green - dilate_by_disc(erode_by_disc(green, _TOP_HAT_RADIUS), _TOP_HAT_RADIUS)


def _close(enhanced: Array) -> Array:
    return erode_by_disc(dilate_by_disc(enhanced, _CLOSING_RADIUS), _CLOSING_RADIUS)


def _unsharp(picture: Array) -> Array:
    blurred = cv2.blur(picture, (_UNSHARP_WINDOW,) * 2, borderType=cv2.BORDER_REFLECT)
    return cv2.addWeighted(picture, 2, blurred, -1, 0)


def _otsu(values: Array) -> float:
    """The lowest value of the upper class lies above it."""
    if not values.size:
        return np.inf
    return float(threshold_otsu(values)) + (0.5 if values.dtype == np.uint8 else 0)


def _regions(variation: Array, searched: Array) -> Array:
    varied = (variation > _otsu(variation[::2, ::2][searched[::2, ::2]])) & searched
    dilated = dilate_by_disc(varied.view(np.uint8), _DILATION_RADIUS)
    # The flat middle of a plaque is a hole. So is the retina inside a ring of noise, but larger.
    return without_holes(dilated, 0.01 * searched.size)


def _residue(enhanced: Array, regions: Array, searched: Array) -> Array:
    residue = (enhanced - reconstruct(enhanced * ~regions, enhanced)) * searched
    # Opening drops the single pixels that sharpening raised.
    return cv2.morphologyEx(residue, cv2.MORPH_OPEN, disc_kernel(1))


def _candidates(residue: Array) -> Array:
    thresholds = _otsu(residue[residue > 0]) * _THRESHOLDS
    return cv2.LUT(residue, (np.arange(256)[:, None] > thresholds).sum(1, dtype=np.uint8))


def _grade(
    residue: Array,
    candidates: Array,
    green: Array,
    enhanced: Array,
    searched: Array,
    vessels: Array,
) -> Array:
    # Otsu's threshold sinks into the noise of a quiet eye, and keeps only the cores of exudates in
    # a full one. The retina's own texture is a steadier measure.
    texture = np.median(enhanced[searched][::7]) if searched.any() else 0
    # A top-hat measures the strip between two vessels from their floors, so their depth comes off.
    depth = cv2.subtract(cv2.resize(coarse_median(green, 4, 21), green.shape), green) * vessels
    nearby = cv2.blur(cv2.dilate(depth, np.ones((31, 31), np.uint8)), (9, 9))
    odds = (np.arange(256) / (1.2 * max(float(texture), 1))) ** 3
    grades = cv2.LUT(cv2.subtract(residue, nearby), (odds / (1 + odds)).astype(np.float32))
    # Every candidate stays in the stored map, so a positive photograph has something to show.
    return np.asarray(np.maximum(grades, 0.02, out=grades, where=candidates > 0))
