"""Thumbnails of one eye as other cameras, aimed elsewhere, might have taken them."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from exudask.arrays import Array
from exudask.retina.frame import in_field
from exudask.retina.landmarks import THUMBNAIL, USUAL_DISC, standardise, thumbnail
from recipes.idrid import Photo

SIDE, MARGIN = 352, 176
_GRID = np.mgrid[:THUMBNAIL, :THUMBNAIL] - (THUMBNAIL - 1) / 2
_RADIUS = np.hypot(*_GRID).astype(np.float32) / (THUMBNAIL / 2)


@dataclass(frozen=True)
class Eye:
    """`canvas` is a frame continued past its rim, with the real field as a fourth channel.

    `points` holds the disc's and the fovea's (x, y). What was not annotated is NaN.
    """

    canvas: Array
    points: Array
    diameter: float


def read_eye(photo: Photo) -> Eye:
    frame, transform = photo.frame(2 * SIDE)
    if photo.disc and photo.fovea:
        centres = [transform.point_to_frame(*point) for point in (photo.disc, photo.fovea)]
        diameter = np.nan
    else:
        disc = cv2.moments(transform.mask_to_frame(photo.mask("disc")))
        centres = [(disc["m10"] / disc["m00"], disc["m01"] / disc["m00"]), (np.nan, np.nan)]
        diameter = np.sqrt(disc["m00"] / np.pi)
    points = (np.array(centres) - 0.5) / 2 + MARGIN
    small = np.pad(thumbnail(frame, SIDE), ((MARGIN,), (MARGIN,), (0,)))
    return Eye(_continued(small, points[0]), points, diameter)


def _continued(frame: Array, disc: Array) -> Array:
    """Fill the surround with the retina's mirror image, less its disc."""
    inside = in_field(frame)
    hole = cv2.circle(np.zeros(inside.shape, np.uint8), disc.astype(int).tolist(), 40, 1, -1)
    nearest = distance_transform_edt(~inside, return_distances=False, return_indices=True)
    extended = frame[tuple(nearest)]
    rows, columns = (2 * nearest - np.indices(inside.shape)).astype(np.float32)
    mirror = cv2.remap(cv2.inpaint(extended, hole, 3, cv2.INPAINT_TELEA), columns, rows, 1)
    filled = np.where(inside[..., None], frame, mirror)
    return np.dstack([filled, inside * np.uint8(255)])


def draw_view(eye: Eye, rng: np.random.Generator) -> tuple[Array, Array, Array, float]:
    """The network's input, the two points in it, whether each is in view, and the disc's size."""
    zoom = np.exp(rng.uniform(-0.3, 0.65) if rng.random() < 0.6 else rng.normal(0.03, 0.08))
    aim = rng.choice(3, p=[0.55, 0.2, 0.25])
    middle = np.full(2, MARGIN + SIDE / 2)
    centre = (eye.points[0] if aim == 1 else middle) + rng.normal(0, (15, 20, 70)[aim], 2)
    scale = zoom * THUMBNAIL / SIDE
    angle = rng.normal(0, 12) if rng.random() < 0.9 else rng.uniform(0, 360)
    linear = cv2.getRotationMatrix2D((0, 0), angle, scale)[:, :2] * rng.choice([-1, 1], (2, 1))
    linear *= np.exp(rng.normal(0, 0.03) * np.array([1, -1]))
    shift = (THUMBNAIL - 1) / 2 - linear @ centre
    view = cv2.warpAffine(eye.canvas, np.column_stack([linear, shift]), (THUMBNAIL, THUMBNAIL))
    points = eye.points @ linear.T + shift

    real = view[..., 3] == 255
    inside = (_RADIUS < 0.985) & (real if rng.random() < 0.3 else view[..., 0] > 0)
    if rng.random() < 0.5:
        inside &= np.abs(_GRID[0]) < rng.uniform(0.33, 0.48) * THUMBNAIL
    colours = cv2.cvtColor(view, cv2.COLOR_RGBA2RGB).astype(np.float32)
    for _ in range(rng.choice(4, p=[0.6, 0.2, 0.1, 0.1])):
        _paint_plaque(colours, points[1], rng)
    if nothing := rng.random() < 0.02:  # No retina at all: a closed lid, or a wall.
        colours = cv2.resize(cv2.resize(colours[::-1], (4, 4)), inside.shape, interpolation=2)
    small = cv2.copyTo(_rephotograph(colours, rng), inside.view(np.uint8))
    cells = np.nan_to_num(points).round().clip(0, THUMBNAIL - 1).astype(int)
    in_view = inside[cells[:, 1], cells[:, 0]] & (not nothing)
    size = np.log(eye.diameter * scale / THUMBNAIL / USUAL_DISC)
    return standardise(small), points, in_view, size


def _paint_plaque(colours: Array, fovea: Array, rng: np.random.Generator) -> None:
    """A bright patch up to the size of a disc, often on the macula."""
    near = rng.random() < 0.5 and np.isfinite(fovea).all()
    centre = fovea + rng.normal(0, 20, 2) if near else rng.uniform(20, THUMBNAIL - 20, 2)
    radius, paint = rng.uniform(4, 22), np.zeros(colours.shape[:2], np.float32)
    for blob in centre + rng.normal(0, radius * rng.uniform(0.1, 0.8), (rng.integers(1, 12), 2)):
        cv2.circle(paint, blob.astype(int).tolist(), round(radius * rng.uniform(0.15, 1)), 1, -1)
    paint = cv2.GaussianBlur(paint, (0, 0), rng.uniform(0.6, 2.5)) * rng.uniform(0.4, 1.3)
    colours += cv2.merge([paint * rng.uniform(*gain) for gain in ((30, 80), (50, 100), (0, 70))])


def _rephotograph(colours: Array, rng: np.random.Generator) -> Array:
    """Other lighting, colour response, focus and noise."""
    light = np.exp(rng.normal(0, rng.uniform(0, 0.25), (4, 4, 1)) + rng.normal(0, 0.03, (4, 4, 3)))
    colours = colours * cv2.resize(light.astype(np.float32), _RADIUS.shape, interpolation=2)
    colours *= cv2.merge([1 - rng.uniform(-0.15, 0.6) * _RADIUS**2] * 3)
    grey = rng.uniform(-0.15, 0.6) if rng.random() < 0.95 else 1
    mixing = (1 - grey) * np.eye(3) + grey * rng.dirichlet([2, 4, 1])
    gains = np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.15, (3, 1)))
    haze = rng.exponential(8) * rng.uniform(0.5, 1.5, (3, 1))
    colours = cv2.transform(colours, np.hstack([mixing * gains, haze]))
    if rng.random() < 0.3:
        colours = cv2.GaussianBlur(colours, (0, 0), rng.uniform(0.4, 1.8))
    if rng.random() < 0.3:
        colours += (rng.random(colours.shape, np.float32) - 0.5) * rng.uniform(0, 10)
    curve = 1 + 254 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.2))
    return cv2.LUT(colours.clip(0, 255).astype(np.uint8), curve.round().astype(np.uint8))
