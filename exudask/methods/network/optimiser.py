"""Gradient steps, with a moving average of the weights."""

import copy
import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from exudask.arrays import Array


class Optimiser:
    """AdamW over `steps` steps: a short warm-up to `rate`, then half a cosine down to 0.

    `average` follows the weights over the last fiftieth of the steps, and is the one to keep.
    """

    def __init__(self, network: nn.Module, steps: int, rate: float, decay: float) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.network = network.to(self.device, memory_format=torch.channels_last).train()
        self.average = copy.deepcopy(self.network).eval().requires_grad_(False)
        self._pull = min(1.0, 50 / steps)
        self._pairs = [
            [tensor for tensor in each.state_dict().values() if tensor.is_floating_point()]
            for each in (self.average, self.network)
        ]
        groups = [
            {"params": [p for p in network.parameters() if p.ndim > 1], "weight_decay": decay},
            {"params": [p for p in network.parameters() if p.ndim == 1], "weight_decay": 0},
        ]
        self._adam = torch.optim.AdamW(groups, rate, betas=(0.9, 0.99), fused=True)
        self._schedule = torch.optim.lr_scheduler.LambdaLR(
            self._adam,
            lambda step: min(30 * (step + 1) / steps, (1 + math.cos(math.pi * step / steps)) / 2),
        )
        # Emulated bfloat16 is many times slower than float32.
        self._halved = self.device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()

    def tensor(self, values: Array) -> Tensor:
        return torch.from_numpy(values).to(self.device)

    def logits(self, network: nn.Module, pictures: Array) -> Tensor:
        """(image, class, y, x) float32 for (image, y, x, 3) float32 `pictures`."""
        with torch.autocast("cpu", torch.bfloat16, enabled=self._halved):
            return network(self.tensor(pictures).permute(0, 3, 1, 2)).float()

    def step(self, loss: Callable[..., Tensor], pictures: Array, *targets: Array) -> float:
        """Descend `loss(logits, *targets)` once, and give its value."""
        value = loss(self.logits(self.network, pictures), *map(self.tensor, targets))
        self._adam.zero_grad()
        value.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 2.0, foreach=True)
        self._adam.step()
        self._schedule.step()
        for average, current in zip(*self._pairs, strict=True):
            average.lerp_(current, self._pull)
        return float(value.detach())
