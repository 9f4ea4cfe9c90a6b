"""Laying an earlier frame of an eye over a later one, by its vessels, or refusing to.

SIFT's matches give the turn, zoom and shift. Tracked corners then give a cubic map, for the
curve of the retina under another gaze, and the distortion of another lens.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.polynomial.polynomial import polygrid2d

from exudask.arrays import Array
from exudask.retina.background import fill_surround
from exudask.retina.frame import in_field, resize

# All sizes are in pixels of a frame of this side.
_SIDE = 512
_FEWEST_MATCHES, _FEWEST_CORNERS = 6, 30
_ON_THE_MAP = 1.5
#: Of x and of y, in each of a cubic's terms.
_POWERS = np.nonzero(np.add.outer(range(4), range(4)) < 4)
#: How far from a corner that agrees with the map it is still trusted.
_REACH = 70
#: The least correlation of the aligned pictures' detail, and the least share of the later field.
LEAST_LIKENESS, LEAST_OVERLAP = 0.4, 0.3
_NO_MATCH = "the vessels do not match, so it may be another eye or another part of it"


class NotAligned(Exception):
    """Says why two pictures cannot be laid over each other."""


@dataclass(frozen=True)
class Alignment:
    """`sources` is (side, side, 2): the (x, y) in the earlier frame of each pixel of the later.

    `shared` is (side, side) bool: what lies in both fields, near corners that bear the map out.
    """

    sources: Array
    shared: Array
    likeness: float

    def moved(self, earlier: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
        """An earlier frame or map, as it lies on the later one."""
        return cv2.remap(earlier, self.sources, None, interpolation)


def align(earlier: Array, later: Array) -> Alignment:
    """Align two (side, side, 3) uint8 frames, or raise `NotAligned`."""
    (old, old_field), (new, new_field) = _detail(earlier), _detail(later)
    rough = _rough_map(old, old_field, new, new_field)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    turned, turned_field = (
        cv2.warpAffine(each, rough, new.shape, flags=flags) for each in (old, old_field)
    )
    corners, tracked = _tracked(new, turned, new_field & turned_field)
    weights, agreeing = _cubic_map(corners, tracked @ rough[:, :2].T + rough[:, 2])
    sources = _sources(weights, _SIDE)
    moved, moved_field = (
        cv2.remap(each, sources, None, cv2.INTER_LINEAR) for each in (old, old_field)
    )
    near = np.zeros(new.shape, np.uint8)
    for corner in corners[agreeing].astype(int).tolist():
        cv2.circle(near, corner, _REACH, 1, cv2.FILLED)
    both = (new_field & moved_field) > 0
    likeness = cv2.computeECC(new, moved, both.view(np.uint8))
    if agreeing.sum() < _FEWEST_CORNERS or not likeness >= LEAST_LIKENESS:
        raise NotAligned(_NO_MATCH)
    shared = near & both
    if shared.sum() < LEAST_OVERLAP * new_field.sum():
        raise NotAligned("they overlap too little")
    shared = cv2.resize(shared, later.shape[:2], interpolation=cv2.INTER_NEAREST_EXACT) > 0
    return Alignment(_sources(weights, len(later)), shared, likeness)


def _detail(frame: Array) -> tuple[Array, Array]:
    """The vessels at an even contrast, whatever the lighting, and the field as 0 and 1."""
    field = cv2.resize(
        in_field(frame).view(np.uint8), (_SIDE, _SIDE), interpolation=cv2.INTER_NEAREST_EXACT
    )
    green = resize(fill_surround(frame)[..., 1], _SIDE, _SIDE).astype(np.float32)
    detail = cv2.GaussianBlur(green, (0, 0), 1) - cv2.GaussianBlur(green, (0, 0), 5)
    contrast = cv2.blur(np.abs(detail), (61, 61))
    detail /= contrast + 0.5 * contrast[field > 0].mean() + 0.01
    # Exudates come and go, so what is bright may count for less than what is dark.
    picture = (np.clip(detail, -3, 1.25) * 60 + 180).astype(np.uint8)
    return picture, cv2.erode(field, np.ones((7, 7), np.uint8), borderValue=(0,))


def _rough_map(old: Array, old_field: Array, new: Array, new_field: Array) -> Array:
    """The (2, 3) similarity from the later picture to the earlier."""
    sift = cv2.SIFT.create(1000, enable_precise_upscale=True)
    old_points, old_looks = sift.detectAndCompute(old, old_field)
    new_points, new_looks = sift.detectAndCompute(new, new_field)
    if min(len(old_points), len(new_points)) < _FEWEST_MATCHES:
        raise NotAligned(_NO_MATCH)
    matches = cv2.BFMatcher(crossCheck=True).match(new_looks, old_looks)
    starts = np.array([new_points[match.queryIdx].pt for match in matches])
    ends = np.array([old_points[match.trainIdx].pt for match in matches])
    rough, kept = cv2.estimateAffinePartial2D(starts, ends, ransacReprojThreshold=5, maxIters=10000)
    if rough is None or kept.sum() < _FEWEST_MATCHES or not 0.4 < np.hypot(*rough[0, :2]) < 2.5:
        raise NotAligned(_NO_MATCH)
    return rough


def _tracked(new: Array, turned: Array, both: Array) -> tuple[Array, Array]:
    """(corner, 2) points of the later picture, and where each is in the turned earlier one."""
    inner = cv2.erode(both, np.ones((15, 15), np.uint8))
    corners = cv2.goodFeaturesToTrack(new, 400, 0.01, 14, mask=inner, blockSize=7)
    if corners is None or len(corners) < _FEWEST_CORNERS:
        raise NotAligned(_NO_MATCH)
    tracked, *_ = cv2.calcOpticalFlowPyrLK(new, turned, corners, corners.copy(), maxLevel=2)
    return corners.reshape(-1, 2), tracked.reshape(-1, 2)


def _cubic_map(starts: Array, ends: Array) -> tuple[Array, Array]:
    """The (10, 2) weights of `_terms`, which stray corners cannot sway, and who agrees."""
    terms, trust = _terms(starts), np.ones((len(starts), 1))
    for tolerance in (16, 8, 4, 2, 1, 1, 1):
        weights = np.linalg.lstsq(terms * trust, ends * trust)[0]
        misses = np.linalg.norm(terms @ weights - ends, axis=1, keepdims=True)
        trust = 1 / (1 + (misses / tolerance) ** 2)
    return weights, misses[:, 0] < _ON_THE_MAP


def _terms(points: Array) -> Array:
    x, y = _centred(points).T[..., None]
    return np.asarray(x ** _POWERS[0] * y ** _POWERS[1])


def _centred(pixels: Array) -> Array:
    return np.asarray(pixels / _SIDE - 0.5)


def _sources(weights: Array, side: int) -> Array:
    """The map for every pixel of a frame of this side."""
    zoom = side / _SIDE
    steps = _centred((np.arange(side) + 0.5) / zoom - 0.5)
    by_power = np.zeros((4, 4, 2))
    by_power[_POWERS] = weights
    x, y = polygrid2d(steps, steps, by_power).transpose(0, 2, 1).astype(np.float32)
    return np.asarray((cv2.merge([x, y]) + 0.5) * zoom - 0.5)
