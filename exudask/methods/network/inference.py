"""One frame through the network. Nearly all of its output is "no lesion", and is never touched."""

from dataclasses import dataclass

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.methods.network.detail import detail
from exudask.models.model import Model
from exudask.models.runtime import run_network
from exudask.retina.crescent import crescent_cells
from exudask.retina.frame import in_field

_STRIDE = 32  # Of the network's coarsest level.
#: The side of the squares in which a frame is judged coarsely.
CELL = 16
#: Less is given as 0: a probability of 0.01 for exudates, and of 0.03 for the other types, whose
#: faint haloes would otherwise double the size of a result.
LEAST_LOGIT, _LEAST_OF_OTHERS = -4.595, -3.5


@dataclass(frozen=True)
class Logits:
    """The pixels of (type, side, side) maps that are not given as 0, as parallel arrays."""

    shape: tuple[int, int, int]
    types: Array
    rows: Array
    columns: Array
    values: Array

    @property
    def chances(self) -> Array:
        return np.asarray(1 / (1 + np.exp(-self.values)))

    def spread(self, values: Array) -> Array:
        """Whole maps with a value for each pixel here, and 0 elsewhere."""
        maps = np.zeros(self.shape, values.dtype)
        maps[self.types, self.rows, self.columns] = values
        return maps


def retina_rows(frame: Array) -> slice:
    """The rows that show retina, and as few more as make a height that the network takes."""
    _, top, _, height = cv2.boundingRect(cv2.extractChannel(frame, 0))
    needed = -(-height // _STRIDE) * _STRIDE
    top = min(top, len(frame) - needed)
    return slice(top, top + needed)


def lesion_logits(model: Model, frame: Array) -> Logits:
    """Of a (side, side, 3) frame. Rows without retina are not computed, nor is a crescent kept."""
    shape, band = (len(model.lesion_types), len(frame), len(frame)), retina_rows(frame)
    if band.start == band.stop:
        nowhere = np.zeros(0, int)
        return Logits(shape, nowhere, nowhere, nowhere, np.zeros(0, np.float32))
    output = run_network(model, detail(frame, band)[None])[0]
    if (table := model.arrays.get("logits")) is None:
        types, rows, columns, values = _from_maps(output)
    else:
        types, rows, columns, values = _from_cells(output, table)
    rows += band.start
    crescent = crescent_cells(frame, len(frame) // CELL)
    kept = in_field(frame)[rows, columns] & ~crescent[rows // CELL, columns // CELL]
    return Logits(shape, types[kept], rows[kept], columns[kept], values[kept])


def _from_cells(cells: Array, table: Array) -> tuple[Array, ...]:
    """`cells` is (y / 2, x / 2, type × 2 × 2) uint8, and `table` has the logit of each integer."""
    least = np.full(cells.shape[1:], np.searchsorted(table, _LEAST_OF_OTHERS), np.uint8)
    least[:, :4] = np.searchsorted(table, LEAST_LOGIT)
    places = np.flatnonzero(cells >= least).astype(np.int32)
    cell, channel = np.divmod(places, cells.shape[2])
    row, column = np.divmod(cell, cells.shape[1])
    values = table[cells.ravel()[places]]
    return channel >> 2, 2 * row + (channel >> 1 & 1), 2 * column + (channel & 1), values


def _from_maps(logits: Array) -> tuple[Array, ...]:
    """`logits` is (type, y, x) float32, as the networks of format 1 give it."""
    if np.isnan(logits.max()):
        raise FloatingPointError("the network's result is not a number")
    places = np.flatnonzero(logits >= LEAST_LOGIT)
    return *np.unravel_index(places, logits.shape), logits.ravel()[places]
