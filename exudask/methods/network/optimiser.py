"""Gradient steps, with a moving average of the weights."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn

from exudask.arrays import Array


class Optimiser:
    """`steps` steps: a short warm-up to `rate`, then a straight line down to 0.

    The inner kernels follow Muon (Jordan et al., 2024), and the rest AdamW. `average` follows the
    weights over the last fiftieth of the steps, and is the one to keep.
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
        weights = list(network.parameters())
        kernels = [p for p in weights if p.shape[2:] == (3, 3)]
        others = [p for p in weights if p.shape[2:] != (3, 3)]
        self._rules = [
            _Muon(kernels, rate, decay),
            torch.optim.AdamW(others, rate, betas=(0.9, 0.99), weight_decay=0, fused=True),
        ]
        self._schedules = [
            torch.optim.lr_scheduler.LambdaLR(
                rule, lambda step: min(50 * (step + 1) / steps, 1.25 * (1 - step / steps), 1)
            )
            for rule in self._rules
        ]

    def tensor(self, values: Array) -> Tensor:
        return torch.from_numpy(values).to(self.device)

    def logits(self, network: nn.Module, pictures: Array) -> Tensor:
        """(image, class, y, x) float32 for (image, y, x, 3) float32 `pictures`."""
        return network(self.tensor(pictures).permute(0, 3, 1, 2))

    def step(self, loss: Callable[..., Tensor], pictures: Array, *targets: Array) -> float:
        """Descend `loss(logits, *targets)` once, and give its value."""
        value = loss(self.logits(self.network, pictures), *map(self.tensor, targets))
        self.network.zero_grad()
        value.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 2.0, foreach=True)
        for part in (*self._rules, *self._schedules):
            part.step()
        for average, current in zip(*self._pairs, strict=True):
            average.lerp_(current, self._pull)
        return float(value.detach())


class _Muon(torch.optim.Optimizer):  # type: ignore[misc]
    """Momentum whose singular values are all made about 1.

    PyTorch's own takes no kernels, and computes in bfloat16, which many processors only emulate.
    """

    def __init__(self, kernels: list[Tensor], rate: float, decay: float) -> None:
        super().__init__(kernels, {"lr": rate, "decay": decay})

    def step(self) -> None:
        (group,) = self.param_groups
        for kernel in group["params"]:
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
            momentum.lerp_(kernel.grad, 0.05)
            direction = _orthogonal(kernel.grad.lerp(momentum, 0.95).flatten(1))
            # This gives the steps about the size of AdamW's, so that one rate serves both.
            length = 0.2 * max(direction.shape) ** 0.5 * group["lr"]
            kernel.data.mul_(1 - group["lr"] * group["decay"])
            kernel.data.sub_(direction.view(kernel.shape), alpha=length)


def _orthogonal(wide: Tensor) -> Tensor:
    """Five Newton–Schulz steps, taken on the small Gram matrix."""
    wide = wide / (wide.norm() + 1e-12)
    gram = wide @ wide.T
    total = identity = torch.eye(len(gram), device=gram.device)
    for _ in range(5):
        factor = 3.4445 * identity - 4.775 * gram + 2.0315 * gram @ gram
        total, gram = factor @ total, factor @ gram @ factor
    return total @ wide
