"""The weights of the bundled `net`: which photographs teach what, and for how long."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch

from exudask.arrays import Array
from exudask.lesion_types import EXUDATES, LESION_TYPES, MICROANEURYSMS
from exudask.methods.detectors.net import Net
from exudask.methods.network.architecture import UNet
from exudask.methods.network.learning import learn
from exudask.methods.network.scenes import Scene
from exudask.retina.frame import in_field
from recipes.idrid import Photo, graded, outlined

LAYOUT = {"widths": [16, 32, 64, 96, 96], "depths": [1, 1, 2, 2, 2]}
STEPS, RATE, SEED = 39_000, 2.5e-3, 0
REVIEWS = (0.1, 0.22, 0.36, 0.5, 0.63, 0.78, 0.88)


def split(data: Path) -> tuple[list[Photo], list[Photo]]:
    """The photographs that the network learns from, and those kept back to calibrate it."""
    photos = graded(data)
    kept = [p for p in photos if p.number % 4 in ((2, 3) if p.grade else (2,))]
    return outlined(data) + [p for p in photos if p not in kept], kept


def ruled_out(photo: Photo) -> Sequence[str]:
    """The lesion types that a photograph's grades exclude."""
    if photo.retinopathy == 0:
        return LESION_TYPES
    if photo.retinopathy == 1:  # Mild retinopathy is microaneurysms only.
        return [name for name in LESION_TYPES if name != MICROANEURYSMS]
    return [] if photo.grade else [EXUDATES]


def read_scene(photo: Photo, blur: float = 0) -> Scene:
    frame, transform = photo.frame(Net.side)
    if photo.grade is None:
        shares = {name: transform.mask_to_frame(photo.mask(name)) for name in LESION_TYPES}
    else:
        shares = dict.fromkeys(ruled_out(photo), np.zeros(frame.shape[:2], np.float32))
    if blur:
        frame = defocus(frame, blur, np.random.default_rng(photo.number))
        shares = {name: cv2.GaussianBlur(each, (0, 0), blur / 2) for name, each in shares.items()}
    return Scene.of(frame, shares, [EXUDATES, MICROANEURYSMS] if photo.grade else [MICROANEURYSMS])


def defocus(frame: Array, sigma: float, rng: np.random.Generator) -> Array:
    """Blur raises a frame's gain, so it is applied before the detail is taken."""
    inside = in_field(frame).astype(np.float32)
    blurred = cv2.GaussianBlur(np.dstack([frame, inside]), (0, 0), sigma)
    colours = blurred[..., :3] / (blurred[..., 3:] + 1e-6)
    colours += rng.standard_normal(frame.shape, np.float32) * rng.choice([0, 0.7, 1.5])
    return (colours.round().clip(1, 255) * inside[..., None]).astype(np.uint8)


def read_scenes(photos: Sequence[Photo]) -> list[Scene]:
    """With defocused copies, in which every smooth bright patch resembles a plaque."""
    rng = np.random.default_rng(SEED)
    healthy = [photo for photo in photos if photo.retinopathy == 0][::3]
    diseased = [photo for photo in photos if photo.grade is None][::7]
    return [
        *map(read_scene, photos),
        *(read_scene(photo, np.exp(rng.uniform(0.6, 2.6))) for photo in healthy),
        *(read_scene(photo, rng.uniform(1.5, 3)) for photo in diseased),
    ]


def train(photos: Sequence[Photo]) -> dict[str, Array]:
    torch.manual_seed(SEED)
    network = UNet(**LAYOUT, classes=len(LESION_TYPES))
    torch.nn.init.constant_(network.head.bias, -5)
    return learn(network, read_scenes(photos), steps=STEPS, rate=RATE, reviews=REVIEWS, seed=SEED)
