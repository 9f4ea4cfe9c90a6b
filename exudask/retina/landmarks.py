"""The optic disc and the fovea, found by a small network on a thumbnail of the frame."""

from dataclasses import dataclass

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
_REACH = 5  # In cells: what lies this near the peak votes for it.
_TRUSTED = 0.4  # The least share of the votes.
_LOGARITHM = np.log(np.arange(256, dtype=np.float32) + 16)


@dataclass(frozen=True)
class Landmarks:
    """Centres (x, y) and the diameter, in frame pixels. None where not in view or not trusted."""

    disc: tuple[float, float] | None
    disc_diameter: float | None
    fovea: tuple[float, float] | None

    @property
    def laterality(self) -> str:
        """The eye: L, R, or empty where unsure. The disc lies on the side of the nose."""
        if self.disc is None or self.fovea is None:
            return ""
        across, down = self.disc[0] - self.fovea[0], self.disc[1] - self.fovea[1]
        return "" if abs(across) <= abs(down) else "R" if across > 0 else "L"


def find_landmarks(frame: Array, model: Model | None = None) -> Landmarks:
    """Find the landmarks in a (side, side, 3) uint8 frame of any side."""
    small = thumbnail(frame)
    planes = standardise(small).transpose(2, 0, 1)
    # Judging the mirror image too treats left and right eyes exactly alike.
    direct, mirrored = run_network(
        model or bundled("landmarks"), np.stack([planes, planes[..., ::-1]])
    )
    disc_map, fovea_map, size_map = (direct + mirrored[..., ::-1]) / 2
    disc_votes, side = _votes(disc_map), len(frame)
    disc, fovea = _centre(disc_votes, frame), _centre(_votes(fovea_map), frame)
    if disc is None:
        return Landmarks(None, None, fovea)
    size = np.exp(np.average(size_map, weights=disc_votes))
    return Landmarks(disc, float(USUAL_DISC * side * size), fovea)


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


def _centre(votes: Array, frame: Array) -> tuple[float, float] | None:
    if votes.sum() < _TRUSTED:
        return None
    places = (np.arange(CELLS) + 0.5) * len(frame) / CELLS - 0.5
    x, y = (float(np.average(places, weights=votes.sum(axis))) for axis in (0, 1))
    return (x, y) if in_field(frame[round(y), round(x)]) else None
