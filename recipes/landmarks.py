"""Train the bundled landmark network: python -m recipes.landmarks DATA_FOLDER"""

import sys
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from exudask.methods.network.architecture import UNet
from exudask.methods.network.export import to_onnx
from exudask.methods.network.optimiser import Optimiser
from exudask.models.model import Model
from exudask.retina.landmarks import CELLS, THUMBNAIL
from recipes.common import bundle
from recipes.idrid import Photo, graded, outlined
from recipes.landmark_views import draw_view, read_eye

STEPS, BATCH, SEED = 9000, 8, 0
SPREADS = (1.0, 1.3)  # Of the disc's and the fovea's targets, in cells.


def loss(logits: Tensor, points: Tensor, in_view: Tensor, size: Tensor) -> Tensor:
    """Cross-entropy over the cells and "absent", the centre's distance, and the disc's size."""
    known = points[..., 0].isfinite()
    cells = (points.nan_to_num().float() + 0.5) * CELLS / THUMBNAIL - 0.5
    axis = torch.arange(CELLS, device=logits.device).float()
    offsets = torch.cartesian_prod(axis, axis).flip(1) - cells[:, :, None]
    squares = offsets.square().sum(-1)
    wanted = (-squares / (2 * logits.new_tensor(SPREADS)[:, None] ** 2)).softmax(-1)
    maps = logits.flatten(2)
    chances = torch.nn.functional.pad(maps[:, :2], (0, 1)).log_softmax(-1)
    entropy = -torch.where(in_view, (wanted * chances[..., :-1]).sum(-1), chances[..., -1])
    near = (maps[:, :2] - 1e4 * (squares > 25)).softmax(-1)
    distance = ((near[..., None] * offsets).sum(2).square().sum(-1) + 0.01).sqrt()
    misfit = (wanted[:, 0] * (maps[:, 2] - size.nan_to_num()[:, None]).abs()).sum(-1)
    sized = size.isfinite() & in_view[:, 0]
    return ((entropy + distance * in_view) * known).mean() + 6 * (misfit * sized).mean()


def train(photos: Sequence[Photo], steps: int = STEPS) -> Model:
    rng = np.random.default_rng(SEED)
    torch.manual_seed(SEED)
    eyes = [read_eye(photo) for photo in photos]
    network = UNet((16, 32, 48, 64, 64), (0, 1, 1, 1, 2), classes=3, finest=1, cell=1)
    torch.nn.init.constant_(network.head.bias[:2], -6)
    optimiser = Optimiser(network, steps, rate=4e-3, decay=0.05)
    losses = []
    for step in range(1, steps + 1):
        views = [draw_view(eyes[index], rng) for index in rng.integers(len(eyes), size=BATCH)]
        losses.append(optimiser.step(loss, *map(np.stack, zip(*views, strict=True))))
        if step % 500 == 0:
            print(f"step {step}: loss {np.mean(losses[-500:]):.3f}", flush=True)
    return Model(
        "landmarks",
        {"onnx": to_onnx(optimiser.average)},
        trained_on=tuple(sorted(photo.sha256 for photo in photos)),
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    data = Path(sys.argv[1])
    bundle(train(outlined(data) + graded(data)))
