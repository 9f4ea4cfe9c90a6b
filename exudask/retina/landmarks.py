"""The optic disc and the fovea, found by a small network on a thumbnail of the frame."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.models.model import Model, bundled
from exudask.models.runtime import run_network
from exudask.retina.frame import in_field

#: The thumbnail's side, and that of the network's maps.
THUMBNAIL, CELLS = 256, 64
#: The network gives the logarithm of the disc's diameter over this share of the frame's side.
USUAL_DISC = 0.16
#: Their usual distance, in disc diameters.
FOVEA_TO_DISC = 2.55
_REACH = 5  # In cells: what lies this near the peak votes for it.
# The least share of the votes: for a landmark, and for doing without the mirror image's opinion.
_TRUSTED, _SURE = 0.4, 0.9
# The sides of closer looks as shares of the frame's.
_CLOSER = (0.65, 0.42, 0.27)
# The network takes any smaller disc for one of about 0.12 of the side that it is shown.
_SMALL_DISC = 0.13
_ROUND = (np.hypot(*np.ogrid[-1 : 1 : 2j * THUMBNAIL, -1 : 1 : 2j * THUMBNAIL]) < 1).view(np.uint8)
_LOGARITHM = np.log(np.arange(256, dtype=np.float32) + 16)

type Point = tuple[float, float]


@dataclass(frozen=True)
class Landmarks:
    """Centres (x, y) and the diameter, in frame pixels. None where not in view or not trusted."""

    disc: Point | None
    disc_diameter: float | None
    fovea: Point | None

    @property
    def is_consistent(self) -> bool:
        """Whether both were found, as far apart as they can be in an eye."""
        if not (self.disc and self.disc_diameter and self.fovea):
            return False
        return 2 < math.dist(self.disc, self.fovea) / self.disc_diameter < 3.5

    @property
    def laterality(self) -> str:
        """The eye: L, R, or empty where unsure. The disc lies on the side of the nose."""
        if not (self.disc and self.fovea and self.is_consistent):
            return ""
        across, down = self.disc[0] - self.fovea[0], self.disc[1] - self.fovea[1]
        return "" if abs(across) <= abs(down) else "R" if across > 0 else "L"


def find_landmarks(frame: Array, model: Model | None = None) -> Landmarks:
    """Find the landmarks in a (side, side, 3) uint8 frame of any side."""
    model, side = model or bundled("landmarks"), float(len(frame))
    found = _look(frame, model)
    for share in _CLOSER:
        small = found.disc_diameter is not None and found.disc_diameter < _SMALL_DISC * side
        if found.is_consistent and not small:
            break
        side = share * len(frame)
        found = _look_closer(frame, model, found, side, small)
    return found


def shows_two_discs(frame: Array) -> bool:
    """Whether a long field has a disc in each half, as two eyes that touch or overlap have."""
    step = max(1, len(frame) // CELLS)
    box = cv2.boundingRect(in_field(frame[::step, ::step]).view(np.uint8))
    corner, size = step * np.reshape(box, (2, 2))
    if size.max() <= 1.45 * size.min():
        return False
    offset = size / 4 * (size == size.max())
    first, second = (
        _look_at(frame, bundled("landmarks"), corner + size / 2 + way * offset, size.max() / 1.9)
        for way in (-1, 1)
    )
    if not (first.disc and second.disc and first.disc_diameter):
        return False
    return math.dist(first.disc, second.disc) > 1.5 * first.disc_diameter


def _look(frame: Array, model: Model) -> Landmarks:
    planes = standardise(thumbnail(frame)).transpose(2, 0, 1)

    def maps(step: int) -> Array:
        return np.asarray(run_network(model, planes[None, ..., ::step].copy())[0, ..., ::step])

    # The lighter half goes left, so that left and right eyes are treated exactly alike.
    step = 1 if planes[1, :, : THUMBNAIL // 2].sum() >= 0 else -1
    first = maps(step)
    found = _read(first, frame, _SURE)
    return found if found.is_consistent else _read((first + maps(-step)) / 2, frame, _TRUSTED)


def _read(maps: Array, frame: Array, least: float) -> Landmarks:
    disc_votes, fovea_votes = _votes(maps[0]), _votes(maps[1])
    disc, fovea = _centre(disc_votes, frame, least), _centre(fovea_votes, frame, least)
    if disc is None:
        return Landmarks(None, None, fovea)
    size = np.exp(np.average(maps[2], weights=disc_votes))
    return Landmarks(disc, float(USUAL_DISC * len(frame) * size), fovea)


def _look_closer(
    frame: Array, model: Model, found: Landmarks, side: float, small: bool
) -> Landmarks:
    """`found`, corrected by a look at `side` pixels round a `small` disc, or else the middle."""
    middle = np.array(found.disc if small else [(len(frame) - 1) / 2] * 2)
    if found.is_consistent:
        middle = (middle + found.fovea) / 2
    close = _look_at(frame, model, middle, side)
    if close.is_consistent:
        return close
    if not (small and found.disc and close.disc and close.disc_diameter):
        return found
    is_same = math.dist(found.disc, close.disc) < close.disc_diameter
    return replace(close, fovea=found.fovea) if is_same else found


def _look_at(frame: Array, model: Model, middle: Array, side: float) -> Landmarks:
    """The landmarks in a circle of `side` pixels across, in the whole frame's coordinates."""
    scale = float(side) / (2 * THUMBNAIL)
    left, top = (middle - scale * (THUMBNAIL - 0.5)).tolist()
    matrix = np.array([[scale, 0, left], [0, scale, top]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    crop = cv2.warpAffine(frame, matrix, (2 * THUMBNAIL,) * 2, flags=flags)
    found = _look(cv2.copyTo(crop, _ROUND), model)
    disc, fovea = (
        point and (left + scale * point[0], top + scale * point[1])
        for point in (found.disc, found.fovea)
    )
    return Landmarks(disc, found.disc_diameter and scale * found.disc_diameter, fovea)


def thumbnail(frame: Array, side: int = THUMBNAIL) -> Array:
    """A smaller frame, without the pixels that would blend field and surround."""
    double = cv2.resize(frame, (2 * side, 2 * side), interpolation=cv2.INTER_LINEAR)
    small = cv2.resize(double, (side, side), interpolation=cv2.INTER_AREA)
    inside = cv2.erode(in_field(small).view(np.uint8), np.ones((3, 3), np.uint8))
    return cv2.copyTo(small, inside)


def standardise(small: Array) -> Array:
    """Log colour, (y, x, 3) float32, freed of the camera's gains and gamma. 0 outside the field."""
    inside = in_field(small).view(np.uint8)
    logarithm = cv2.LUT(small, _LOGARITHM)
    mean, spread = cv2.meanStdDev(logarithm, mask=inside)
    gain = 1 / (spread + 0.03)
    scaled = cv2.transform(logarithm, np.hstack([np.diagflat(gain), -gain * mean]))
    return cv2.copyTo(scaled, inside)


def _votes(logits: Array) -> Array:
    """The probability of each cell near the peak. All cells compete with "absent", of logit 0."""
    top = max(float(logits.max()), 0.0)
    odds = np.exp(logits - top)
    row, column = np.unravel_index(logits.argmax(), logits.shape)
    rows, columns = np.ogrid[:CELLS, :CELLS]
    near = (rows - row) ** 2 + (columns - column) ** 2 <= _REACH**2
    return np.asarray(near * odds / (odds.sum() + np.exp(-top)))


def _centre(votes: Array, frame: Array, least: float) -> Point | None:
    if votes.sum() < least:
        return None
    places = (np.arange(CELLS) + 0.5) * len(frame) / CELLS - 0.5
    x, y = (float(np.average(places, weights=votes.sum(axis))) for axis in (0, 1))
    return (x, y) if in_field(frame[round(y), round(x)]) else None
