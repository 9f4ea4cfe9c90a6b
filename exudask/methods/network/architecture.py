"""A compact U-Net, laid out for one CPU core.

Nothing is computed at full resolution, skips are added rather than concatenated, and widths are
multiples of 16, the block of AVX-512 convolution kernels.
"""

from collections.abc import Sequence

from torch import Tensor, nn


def _unit(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class UNet(nn.Module):  # type: ignore[misc]
    """Each level halves the resolution to `widths[i]` channels, then convolves `depths[i]` times.

    The decoder climbs back to the level `finest`, whose stride is 2 ** (finest + 1). Each of its
    cells gives `classes` logits for `cell` × `cell` output pixels.
    """

    def __init__(
        self,
        widths: Sequence[int],
        depths: Sequence[int],
        classes: int,
        finest: int = 0,
        cell: int = 2,
    ) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(
            nn.Sequential(
                _unit(before, width, 3 if level else 4, stride=2),
                *(_unit(width, width) for _ in range(depth)),
            )
            for level, (before, width, depth) in enumerate(
                zip([3, *widths], widths, depths, strict=False)
            )
        )
        climb = range(len(widths) - 2, finest - 1, -1)
        self.lifts = nn.ModuleList(
            nn.Sequential(nn.Conv2d(widths[i + 1], widths[i], 1), nn.Upsample(scale_factor=2))
            for i in climb
        )
        self.decoder = nn.ModuleList(_unit(widths[i], widths[i]) for i in climb)
        self.head = nn.Conv2d(widths[finest], classes * cell**2, 1)
        self.unfold = nn.PixelShuffle(cell)

    def forward(self, values: Tensor) -> Tensor:
        skips = []
        for level in self.encoder:
            values = level(values)
            skips.append(values)
        for lift, level, skip in zip(self.lifts, self.decoder, skips[-2::-1], strict=False):
            values = level(lift(values) + skip)
        return self.unfold(self.head(values))
