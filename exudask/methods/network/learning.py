"""The training loop, shared by the bundled model's recipe and by fine-tuning."""

import logging
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from exudask.arrays import Array
from exudask.methods.network.architecture import UNet
from exudask.methods.network.export import to_onnx
from exudask.methods.network.optimiser import Optimiser
from exudask.methods.network.patches import Sampler
from exudask.methods.network.quantisation import quantise
from exudask.methods.network.scenes import Scene

log = logging.getLogger(__name__)

#: Each step's patches and their side, in turn. The large ones hold a whole disc or plaque.
SHAPES = ((8, 160), (8, 160), (8, 160), (4, 288))
_DECAY = 0.05
# Of pixels and of peaks, by lesion type. Microaneurysms have very few pixels.
_WEIGHTS = ((10, 6, 20, 6), (1.5, 1, 1.2, 0.7))


def loss(logits: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy and Dice over pixels, and cross-entropy over the peaks of 32-pixel cells.

    The last makes a speck, found or imagined, count for as much as it does in a decision.
    """
    types = logits.shape[1]
    truth = truth[..., :types].permute(0, 3, 1, 2)
    pixel_weights, peak_weights = logits.new_tensor(_WEIGHTS)[:, :types, None, None]
    entropy = functional.binary_cross_entropy_with_logits
    probability, axes = logits.sigmoid(), (0, 2, 3)
    overlap, total = (probability * truth).sum(axes), probability.sum(axes) + truth.sum(axes)
    dice = (2 * overlap + 100) / (total + 100)
    peaks, true_peaks = (functional.max_pool2d(each, 32) for each in (logits, truth))
    entropies = entropy(logits, truth, pixel_weights) + entropy(peaks, true_peaks, peak_weights)
    return types * entropies + 0.4 * (1 - dice).sum()


def learn(
    network: UNet,
    scenes: Sequence[Scene],
    *,
    steps: int,
    rate: float,
    reviews: Sequence[float],
    seed: int,
) -> dict[str, Array]:
    """Train `network`. Gives a model's arrays: those that run it, and `weights` to train further.

    At each share of the steps in `reviews`, the average looks over all scenes for its mistakes.
    """
    rng = np.random.default_rng(seed)
    optimiser, sampler = Optimiser(network, steps, rate, _DECAY), Sampler(scenes, rng)
    review_steps, losses = {int(share * steps) for share in reviews}, []
    for step in range(steps):
        if step in review_steps:
            for scene in scenes:
                logits = optimiser.logits(optimiser.average, scene.values[None])
                scene.review(torch.sigmoid(logits[0]).contiguous().cpu().numpy())
            sampler = Sampler(scenes, rng)
        losses.append(optimiser.step(loss, *sampler.batch(*SHAPES[step % len(SHAPES)])))
        if (step + 1) % 1000 == 0:
            log.info("Step %d of %d: loss %.3f", step + 1, steps, np.mean(losses[-1000:]))
    weights = to_onnx(optimiser.average)
    typical = (sampler.batch(*SHAPES[0])[0] for _ in range(32))
    return quantise(weights, typical) | {"weights": weights}
