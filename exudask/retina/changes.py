"""Which lesions came and which went, between two frames of one eye."""

from dataclasses import dataclass

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.retina.alignment import LEAST_OVERLAP, NotAligned, align
from exudask.retina.background import fill_surround
from exudask.retina.frame import in_field, resize
from exudask.retina.lesions import LEVELS

#: How near, as a share of the frame's side, a lesion of the other visit is the same lesion.
_NEAR = 0.005
# A lesion is plain this far from the threshold to 1, and absent below this share of the threshold.
_PLAIN, _ABSENT = 0.25, 0.25
#: A spot that keeps this share of its contrast is still there, whatever the map says.
_STILL_THERE = 0.5
#: Where one picture has this many times the other's detail, that one is in shadow, glare or blur.
_VEILED = 2.0
_DETAIL_SIDE, _DETAIL_WINDOW = 512, (35, 35)


@dataclass(frozen=True)
class View:
    """A (side, side, 3) frame, its uint16 map, and the level of its mask, or None for no mask."""

    frame: Array
    levels: Array
    level: int | None


@dataclass(frozen=True)
class Changes:
    """Within what both pictures show, in the later frame's pixels.

    `new` and `gone` are (lesion, 2) centres. `kept` counts later lesions that were there before,
    and `unsure` those of one visit alone that are neither new nor gone.
    """

    new: Array
    gone: Array
    kept: int
    unsure: int
    earlier_pixels: int
    later_pixels: int
    #: The share of the later field that was compared.
    overlap: float


def compare(earlier: View, later: View, threshold: float) -> Changes:
    """Compare two views of one side, or raise `NotAligned`. `threshold` is the model's, 0 to 1."""
    alignment = align(earlier.frame, later.frame)
    old_green, new_green = (fill_surround(view.frame)[..., 1] for view in (earlier, later))
    old_levels = alignment.moved(earlier.levels, cv2.INTER_NEAREST)
    old = _Layer(alignment.moved(old_green), old_levels, earlier.level)
    new = _Layer(new_green, later.levels, later.level)
    faint = np.maximum(old.levels, new.levels) >= _ABSENT * threshold * LEVELS
    lesions = faint | old.mask | new.mask
    gain, clear = _equally_clear(old.green, new.green, alignment.shared, lesions)
    shared = alignment.shared & clear
    overlap = float(shared.sum() / in_field(later.frame).sum())
    if overlap < LEAST_OVERLAP:
        raise NotAligned("too little is clear in both")
    came, kept, maybe_new = _only_in(new, old, shared, threshold, gain)
    went, _, maybe_gone = _only_in(old, new, shared, threshold, 1 / gain)
    earlier_pixels, later_pixels = (int((layer.mask & shared).sum()) for layer in (old, new))
    return Changes(came, went, kept, maybe_new + maybe_gone, earlier_pixels, later_pixels, overlap)


class _Layer:
    """One visit, as it lies on the later frame."""

    def __init__(self, green: Array, levels: Array, level: int | None) -> None:
        self.green, self.levels = green, levels
        self.mask = levels >= level if level else np.zeros(levels.shape, bool)


def _equally_clear(old: Array, new: Array, shared: Array, lesions: Array) -> tuple[float, Array]:
    """The contrast of the new picture over the old, and where neither is far below the other."""
    size = (_DETAIL_SIDE, _DETAIL_SIDE)
    inside, covered = (
        resize(mask.view(np.uint8) * np.uint8(255), *size) > 0 for mask in (shared, lesions)
    )
    plain = inside & (cv2.dilate(covered.view(np.uint8), np.ones((9, 9), np.uint8)) == 0)
    details = []
    for green in (old, new):
        small = resize(green, *size).astype(np.float32)
        detail = cv2.absdiff(*(cv2.GaussianBlur(small, (0, 0), sigma) for sigma in (1, 2.5)))
        # The constant evens the two out where lesions leave nothing to measure.
        details.append(cv2.blur(detail * plain, _DETAIL_WINDOW) + 1e-3)
    ratio = np.log(details[1] / details[0])
    gain = np.median(ratio[inside])
    measured = cv2.blur(plain.astype(np.float32), _DETAIL_WINDOW) > 0.1
    clear = (np.abs(ratio - gain) < np.log(_VEILED)) | ~measured
    return float(np.exp(gain)), cv2.resize(clear.view(np.uint8), shared.shape) > 0


def _only_in(
    one: _Layer, other: _Layer, shared: Array, threshold: float, gain: float
) -> tuple[Array, int, int]:
    """The centres of `one`'s lesions that `other` lacks, how many it has too, and how many it may.

    `gain` is the contrast of `one` over that of `other`.
    """
    reach = max(2, round(_NEAR * len(shared)))
    around = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2)
    count, labels, boxes, centres = cv2.connectedComponentsWithStats(one.mask.view(np.uint8))
    only, kept, unsure = [], 0, 0
    for label in range(1, count):
        x, y, width, height = boxes[label, :4].tolist()
        box = np.s_[max(0, y - reach) : y + height + reach, max(0, x - reach) : x + width + reach]
        lesion = labels[box] == label
        if shared[box][lesion].mean() < 0.5:
            continue
        near = cv2.dilate(lesion.view(np.uint8), around) > 0
        if other.mask[box][near].any():
            kept += 1
            continue
        own, left = (
            layer.green[box][lesion].mean() - np.median(layer.green[box][~lesion])
            for layer in (one, other)
        )
        if (
            one.levels[box][lesion].max() >= (threshold + _PLAIN * (1 - threshold)) * LEVELS
            and other.levels[box][near].max() < _ABSENT * threshold * LEVELS
            and gain * left * np.sign(own) < _STILL_THERE * abs(own)
        ):
            only.append(label)
        else:
            unsure += 1
    return centres[only], kept, unsure
