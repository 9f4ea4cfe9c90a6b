"""Second visits made from one real photograph: another gaze, other light, and grafted lesions."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

SIDE = 1280
_Y, _X = (np.mgrid[:SIDE, :SIDE].astype(np.float32) + 0.5) * 2 / SIDE - 1
_RADIUS = np.hypot(_X, _Y)
_ARC = np.radians(32)  # From the middle of the field to its rim, seen from the middle of the eye.


def revisit(frame, rng):
    """A new photograph of a frame's retina, and the (x, y) in the frame of each of its pixels."""
    zoom, distortion = rng.uniform(1.08, 1.25), rng.uniform(-0.02, 0.02)
    arc = _RADIUS * (1 + distortion * _RADIUS**2) * _ARC / zoom
    sphere = np.dstack([np.sin(arc) * _X / _RADIUS, np.sin(arc) * _Y / _RADIUS, np.cos(arc)])
    gaze = Rotation.from_euler("xyz", rng.uniform(-1, 1, 3) * (4, 4, 7), degrees=True)
    x, y, z = cv2.split(cv2.transform(sphere, gaze.as_matrix()))
    sine = np.hypot(x, y) + 1e-9
    stretch = np.arctan2(sine, z) / sine / _ARC
    sources = ((np.dstack([x * stretch, y * stretch]) + 1) * SIDE / 2 - 0.5).astype(np.float32)
    moved = cv2.remap(frame, sources, None, cv2.INTER_LINEAR)
    inside = cv2.erode(((moved[..., 0] > 0) & (_RADIUS < 0.99)).view(np.uint8), np.ones((5, 5)))
    return cv2.copyTo(_relit(moved, rng), inside), sources


def _relit(picture, rng):
    """Focus, gamma, colour, a slope of light, a shadow and a haze at the edge, and fresh noise."""
    light = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.4, 1.6))
    curve = 255 * np.linspace(0, 1, 256, dtype=np.float32) ** rng.uniform(0.85, 1.15)
    across, down = rng.uniform(-0.2, 0.2, 2).tolist()
    shade = (1 + across * _X + down * _Y) * (1 - rng.uniform(0, 0.6) * _patch(rng))
    gains = (rng.uniform(0.75, 1.15) * rng.uniform(0.92, 1.08, 3)).astype(np.float32)
    light = cv2.LUT(light, curve) * shade[..., None] * gains
    light += (rng.uniform(0, 30) * _patch(rng))[..., None]
    light += rng.uniform(1, 3) * rng.standard_normal(light.shape, np.float32)
    return np.clip(light, 0, 255).astype(np.uint8)


def _patch(rng):
    x, y = rng.permutation([rng.choice([-0.9, 0.9]), rng.uniform(-0.6, 0.6)]).tolist()
    return np.exp(-((_X - x) ** 2 + (_Y - y) ** 2) / 0.15)


def cuttings(photo):
    """An outlined photograph's separate exudates, each as a 64 × 64 gain over its surroundings."""
    frame, transform = photo.frame(SIDE)
    mask = (transform.mask_to_frame(photo.mask("exudates")) > 0.5).view(np.uint8)
    _, labels, boxes, centres = cv2.connectedComponentsWithStats(mask)
    for label, (x, y) in enumerate(centres.astype(int)):
        box = np.s_[y - 32 : y + 32, x - 32 : x + 32]
        whole = labels[box].shape == (64, 64) and frame[box][..., 0].all()
        if whole and boxes[label, 4] >= 30 and boxes[label, 2:4].max() <= 30:
            own = cv2.dilate((labels[box] == label).view(np.uint8), np.ones((5, 5)))
            ring = (cv2.dilate(own, np.ones((9, 9))) > own) & (mask[box] == 0)
            gain = (frame[box] + 8.0) / (np.median(frame[box][ring], 0) + 8)
            yield 1 + (gain - 1) * cv2.blur(own.astype(np.float32), (3, 3))[..., None]


def grafted(frame, stock, count, rng):
    """The frame with some of the `stock` of cuttings, well apart, and their (x, y)."""
    frame, steps = frame.copy(), np.arange(-320, 321, 80) + SIDE // 2
    places = rng.permutation([(x, y) for x in steps for y in steps])[:count]
    for x, y in places:
        box = np.s_[y - 32 : y + 32, x - 32 : x + 32]
        frame[box] = np.clip(frame[box] * stock[rng.integers(len(stock))], 0, 255)
    return frame, places
