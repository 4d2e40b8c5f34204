"""The feature subnetworks, the fusion and the classifier (equations 3, 4, 10 and 11)."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor, nn

from wivi.papers.loop import Head
from wivi.papers.lrf_wivi.csi_map import PACKETS, SUBCARRIERS
from wivi.papers.lrf_wivi.fusion import FEATURES, Concatenation, LowRankFusion

_WIDTHS = (16, 32, 32)
_DROPOUT = 0.1


class CsiSubnetwork(nn.Module):
    """A CNN for each branch of the map, alike but not shared, then one layer over them all."""

    def __init__(self, branches: int, channels: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(_branch(channels) for _ in range(branches))
        cells = (PACKETS >> len(_WIDTHS)) * (SUBCARRIERS >> len(_WIDTHS))
        self.linear = nn.Linear(branches * _WIDTHS[-1] * cells, FEATURES)

    def forward(self, maps: Tensor) -> Tensor:
        """(N, branches, channels, 30, 30) to (N, 256); zero for an empty map."""
        features = [
            branch(maps[:, index].contiguous(memory_format=torch.channels_last))
            for index, branch in enumerate(self.branches)
        ]
        heard = maps.flatten(1).amax(dim=1, keepdim=True) > 0
        return self.linear(torch.cat(features, dim=1)) * heard


class VisualSubnetwork(nn.Module):
    """SC-AFN after its shared CNN: the views' features are added, so their order is lost."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, FEATURES)

    def forward(self, views: Tensor) -> Tensor:
        """(N, cameras, width) to (N, 256). The sum is divided by the number of views that came."""
        came = (views.abs().amax(dim=2) > 0).sum(dim=1, keepdim=True)
        return self.linear(views.sum(dim=1) / came.clamp(min=1))


class LrfWivi(Head):
    """Scores the reference points from `csi`, from `views`, or from their fusion."""

    def __init__(
        self,
        inputs: Mapping[str, np.ndarray],
        points: int,
        fusion: Callable[[int], nn.Module] = LowRankFusion,
    ) -> None:
        """`inputs` are those of the examples, and give the layers their sizes."""
        super().__init__()
        self.inputs = tuple(inputs)
        self.subnetworks = nn.ModuleList(
            CsiSubnetwork(*values.shape[2:4])
            if name == "csi"
            else VisualSubnetwork(values.shape[-1])
            for name, values in inputs.items()
        )
        self.fusion = fusion(points) if len(inputs) == 2 else Concatenation(points, sources=1)

    def forward(self, *signals: Tensor) -> Tensor:
        """(N, points) scores, whose softmax is equation 10."""
        pairs = zip(self.subnetworks, signals, strict=True)
        return self.fusion(*(subnetwork(signal) for subnetwork, signal in pairs))

    def loss(self, batch: Mapping[str, Tensor], targets: Tensor) -> Tensor:
        return nn.functional.cross_entropy(self.run(batch), targets)


def _branch(channels: int) -> nn.Module:
    layers: list[nn.Module] = []
    for before, after in zip((channels, *_WIDTHS), _WIDTHS, strict=False):
        layers += [
            nn.Conv2d(before, after, 3, padding=1, bias=False),
            nn.BatchNorm2d(after),
            nn.MaxPool2d(2),
            nn.ReLU(),
            nn.Dropout(_DROPOUT),
        ]
    return nn.Sequential(*layers, nn.Flatten())
