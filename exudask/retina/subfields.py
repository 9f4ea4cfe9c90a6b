"""The ETDRS grid: rings of 1, 3 and 6 mm across, round the fovea, cut along the diagonals."""

from dataclasses import dataclass

import numpy as np

from exudask.arrays import Array
from exudask.retina.frame import Transform

_QUADRANTS = ("superior", "nasal", "inferior", "temporal")
SUBFIELDS = ("centre", *(f"{ring}_{part}" for ring in ("inner", "outer") for part in _QUADRANTS))
_RADII_MM = (0.5, 1.5, 3.0)
_OUTSIDE = len(SUBFIELDS)
_SAMPLES = 200


@dataclass(frozen=True)
class Grid:
    """A grid on an upright photograph. `fovea` is (x, y) in its pixels."""

    fovea: tuple[float, float]
    mm_per_pixel: float
    disc_on_right: bool

    def count(self, mask: Array) -> Array:
        """How many pixels of a (height, width) bool mask lie in each of the `SUBFIELDS`."""
        y, x = np.divmod(np.flatnonzero(mask), mask.shape[1])
        return _tally(self._subfield(x, y))

    def in_view(self, field: Array, transform: Transform) -> Array:
        """Whether each of the `SUBFIELDS` lies wholly in a frame's (side, side) bool `field`."""
        steps = np.linspace(-1, 1, _SAMPLES) * _RADII_MM[-1] / self.mm_per_pixel
        x, y = np.meshgrid(self.fovea[0] + steps, self.fovea[1] + steps)
        column, row = np.rint(transform.point_to_frame(x, y)).astype(int)  # type: ignore[arg-type]
        padded = np.pad(field, 1)
        seen = padded[np.clip(row + 1, 0, len(field) + 1), np.clip(column + 1, 0, len(field) + 1)]
        return np.asarray(_tally(self._subfield(x[~seen], y[~seen])) == 0)

    def _subfield(self, x: Array, y: Array) -> Array:
        nasal = (x - self.fovea[0]) * (1 if self.disc_on_right else -1)
        down = y - self.fovea[1]
        ring = np.searchsorted(_RADII_MM, np.hypot(nasal, down) * self.mm_per_pixel)
        upright = np.abs(down) >= np.abs(nasal)
        quadrant = np.where(upright, np.where(down < 0, 0, 2), np.where(nasal > 0, 1, 3))
        return np.choose(ring, [0, 1 + quadrant, 5 + quadrant, _OUTSIDE])


def _tally(subfields: Array) -> Array:
    return np.bincount(subfields, minlength=_OUTSIDE)[:_OUTSIDE]
