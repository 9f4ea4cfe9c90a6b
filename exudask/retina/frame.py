"""The frame: a photograph's field of view, cropped and scaled to a square.

A frame is (side, side, 3) uint8. It is black outside the field, and its red is at least 1
inside, so a frame carries its own mask through any lazy graph.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from exudask.arrays import Array
from exudask.inputs.photos import Decoded, decode
from exudask.retina.banding import banding
from exudask.retina.field import Field, find_field, has_neighbour
from exudask.retina.lettering import erase_lettering

# The outermost ring blends retina with surround. As a share of the field's diameter:
_RIM = 0.004


@dataclass(frozen=True)
class Transform:
    """Where a frame lies in its photograph of `width` × `height` pixels.

    The frame's corner is at (`left`, `top`), and one of its pixels spans `step_x` × `step_y`.
    Points are pixel indices: (0, 0) is the middle of the first pixel.
    """

    side: int
    width: int
    height: int
    left: float
    top: float
    step_x: float
    step_y: float
    #: What the frame cannot show: whether another picture lies beside it in the photograph, and
    #: how coarse its colours were before scaling, where 1 is too coarse.
    has_neighbour: bool = False
    banding: float = 0.0

    @property
    def placement(self) -> tuple[float, float, float, float]:
        return self.left, self.top, self.step_x, self.step_y

    @property
    def step(self) -> float:
        return (self.step_x + self.step_y) / 2

    def point_to_original(self, x: float, y: float) -> tuple[float, float]:
        return self.left + (x + 0.5) * self.step_x - 0.5, self.top + (y + 0.5) * self.step_y - 0.5

    def point_to_frame(self, x: float, y: float) -> tuple[float, float]:
        return (x + 0.5 - self.left) / self.step_x - 0.5, (y + 0.5 - self.top) / self.step_y - 0.5

    def to_original(self, values: Array) -> Array:
        """Resample a (side, side) uint8, uint16 or float32 map to (height, width), bilinearly."""
        return self.window_to_original(values, (0, 0), (0, 0, self.width, self.height))

    def window_to_original(
        self, window: Array, corner: tuple[int, int], box: tuple[int, int, int, int]
    ) -> Array:
        """Resample the part of a map at `corner` (x, y) to the original's `box` (x, y, w, h)."""
        x, y = self.point_to_frame(box[0], box[1])
        matrix = [[1 / self.step_x, 0, x - corner[0]], [0, 1 / self.step_y, y - corner[1]]]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(window, np.array(matrix), box[2:], flags=flags)

    def mask_to_frame(self, mask: Array) -> Array:
        """The share of each frame pixel, float32, that a (height, width) bool mask covers."""
        x, y = max(0, round(self.left)), max(0, round(self.top))
        right = min(self.width, round(self.left + self.side * self.step_x))
        bottom = min(self.height, round(self.top + self.side * self.step_y))
        column, row = round((x - self.left) / self.step_x), round((y - self.top) / self.step_y)
        columns = min(self.side - column, max(1, round((right - x) / self.step_x)))
        rows = min(self.side - row, max(1, round((bottom - y) / self.step_y)))
        covered = resize(mask[y:bottom, x:right].astype(np.uint8) * np.uint8(255), columns, rows)
        shares = np.zeros((self.side, self.side), np.float32)
        shares[row : row + rows, column : column + columns] = covered / np.float32(255)
        return shares


def in_field(frames: Array) -> Array:
    """Which pixels of a frame, or of a NumPy or dask stack of frames, show retina."""
    return frames[..., 0] > 0


def frame_photo(rgb: Array, side: int) -> tuple[Array, Transform]:
    """Frame a (y, x, 3) uint8 photograph."""
    return _frame(Decoded(rgb, rgb.shape[1], rgb.shape[0]), find_field(rgb), side)


def frame_file(
    data: bytes, side: int, *, index: int = 0, check: bool = True
) -> tuple[Array, Transform]:
    """Frame an encoded photograph, decoding no more pixels than the frame needs."""
    decoded = decode(data, index=index, min_side=side, check=check)
    field = find_field(decoded.rgb)
    shortfall = side / (2 * field.radius)
    if decoded.reduction > 1 and shortfall > 1.1:  # Wide borders: the field itself came out small.
        larger = int(min(decoded.rgb.shape[:2]) * shortfall)
        decoded = decode(data, index=index, min_side=larger, check=check)
        field = find_field(decoded.rgb)
    return _frame(decoded, field, side)


def _frame(decoded: Decoded, field: Field, side: int) -> tuple[Array, Transform]:
    height, width = decoded.rgb.shape[:2]
    x, right, column, columns = _span(field.x, field.radius, width, side)
    y, bottom, row, rows = _span(field.y, field.radius, height, side)
    step = np.array([(right - x) / columns, (bottom - y) / rows])
    corner = np.array([x, y]) - step * (column, row)

    def fixed_point(points: Array) -> Array:
        return np.asarray(np.rint(((points - corner) / step - 0.5) * 16), np.int32)

    rim = max(1, round(_RIM * side))
    circle, inside = np.zeros((2, side, side), np.uint8)
    centre = fixed_point(np.array([field.x, field.y])).tolist()
    cv2.circle(circle, centre, round((side / 2 - rim) * 16), 1, cv2.FILLED, shift=4)
    cv2.fillConvexPoly(inside, fixed_point(field.outline), 1, shift=4)
    cv2.polylines(inside, [fixed_point(field.outline)], True, 0, 2 * rim, shift=4)

    window = np.s_[row : row + rows, column : column + columns]
    inside = (inside & circle)[window]
    crop = decoded.rgb[y:bottom, x:right]
    frame = np.zeros((side, side, 3), np.uint8)
    scaled = frame[window]
    _scale_without_lettering(crop, inside, side, scaled)
    cv2.max(scaled, (1, 0, 0, 0), scaled)
    # Painting the surround takes a fraction of the time of a masked copy.
    surround = cv2.findContours(1 - inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.drawContours(scaled, surround, -1, (0, 0, 0), cv2.FILLED)
    placement = (np.concatenate([corner, step]) * decoded.reduction).tolist()
    return frame, replace(
        Transform(side, decoded.width, decoded.height, *placement),
        has_neighbour=has_neighbour(decoded.rgb, field),
        banding=banding(crop),
    )


def _scale_without_lettering(crop: Array, inside: Array, side: int, out: Array) -> None:
    """Scale a crop into `out`, erasing lettering at the smaller of the two sizes."""
    rows, columns = inside.shape
    if len(crop) >= rows:
        resize(crop, columns, rows, out)
        erase_lettering(out, inside, side)
        return
    crop = crop.copy()
    own_inside = cv2.resize(inside, crop.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    erase_lettering(crop, own_inside, side * len(crop) / rows)
    resize(crop, columns, rows, out)


def _span(centre: float, radius: float, length: int, side: int) -> tuple[int, int, int, int]:
    """Along one axis: the crop's start and end, and its start and length in the frame."""
    scale = side / (2 * radius)
    start = min(max(0, round(centre - radius)), length - 1)
    end = max(min(length, round(centre + radius)), start + 1)
    offset = min(max(0, round((start - centre + radius) * scale)), side - 1)
    return start, end, offset, min(side - offset, max(1, round((end - start) * scale)))


def resize(picture: Array, width: int, height: int, out: Array | None = None) -> Array:
    """Scale by halving, then bilinearly: several times faster than OpenCV's area filter."""
    while picture.shape[1] >= 2 * width and picture.shape[0] >= 2 * height:
        half = ((picture.shape[1] + 1) // 2, (picture.shape[0] + 1) // 2)
        if half == (width, height):
            break
        picture = cv2.resize(picture, half, interpolation=cv2.INTER_LINEAR)
    return cv2.resize(picture, (width, height), out, interpolation=cv2.INTER_LINEAR)
