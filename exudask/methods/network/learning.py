"""The training loop, shared by the bundled model's recipe and by fine-tuning."""

import logging
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from exudask.methods.network.architecture import UNet
from exudask.methods.network.optimiser import Optimiser
from exudask.methods.network.patches import Sampler
from exudask.methods.network.scenes import Scene

#: Each step's patches and their side, in turn. The large ones hold a whole disc or plaque.
SHAPES = ((8, 160), (8, 160), (8, 160), (4, 288))
CELL_WEIGHT, DICE_WEIGHT, DECAY = 0.15, 0.5, 0.05
_log = logging.getLogger(__name__)


def loss(logits: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy and Dice over pixels, and cross-entropy over the peaks of 32-pixel cells.

    The last makes a speck, found or imagined, count for as much as it does in a decision.
    """
    truth = truth[:, None]
    entropy = functional.binary_cross_entropy_with_logits
    probability = logits.sigmoid()
    dice = (2 * (probability * truth).sum() + 100) / ((probability + truth).sum() + 100)
    peaks = entropy(functional.max_pool2d(logits, 32), functional.max_pool2d(truth, 32))
    return 10 * entropy(logits, truth) + DICE_WEIGHT * (1 - dice) + 10 * CELL_WEIGHT * peaks


def learn(
    network: UNet,
    scenes: Sequence[Scene],
    *,
    steps: int,
    rate: float,
    reviews: Sequence[float],
    seed: int,
) -> UNet:
    """Train `network`, and give the moving average of its weights.

    At each share of the steps in `reviews`, the average looks over all scenes for its mistakes.
    """
    rng = np.random.default_rng(seed)
    optimiser, sampler = Optimiser(network, steps, rate, DECAY), Sampler(scenes, rng)
    review_steps, losses = {int(share * steps) for share in reviews}, []
    for step in range(steps):
        if step in review_steps:
            for scene in scenes:
                logits = optimiser.logits(optimiser.average, scene.values[None])
                scene.review(torch.sigmoid(logits)[0, 0].cpu().numpy())
            sampler = Sampler(scenes, rng)
        losses.append(optimiser.step(loss, *sampler.batch(*SHAPES[step % len(SHAPES)])))
        if (step + 1) % 1000 == 0:
            _log.info("Step %d of %d: loss %.3f", step + 1, steps, np.mean(losses[-1000:]))
    average: UNet = optimiser.average
    return average
