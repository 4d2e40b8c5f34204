"""One pretrained CNN for all the views, in both methods."""

import contextlib
import sys
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from wivi.papers.export import pretrained_backbone, to_onnx
from wivi.papers.views import SIDE_PX, rig_frames, view_pixels
from wivi.progress import progress
from wivi.signals.observation import Observation
from wivi.survey.sample import Survey

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
RESNET = "resnet18.a1_in1k"
GOOGLENET = "GoogLeNet"


class SharedCnn(nn.Module):
    """Keep it in evaluation mode: a batch of a few samples would ruin its normalisation layers."""

    def __init__(self, name: str, backbone: nn.Module, width: int, cameras: Sequence[str]) -> None:
        super().__init__()
        self.name = name
        self.width = width
        self.cameras = cameras
        self.backbone = backbone.to(memory_format=torch.channels_last)
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(()))
        self.eval()

    def forward(self, pixels: Tensor) -> Tensor:
        """(views, 3, 224, 224) to (views, width)."""
        features = self.backbone(pixels.contiguous(memory_format=torch.channels_last))
        return (features - self.mean) / self.spread

    def batch(
        self, observations: Sequence[Observation], random: np.random.Generator | None = None
    ) -> Tensor:
        """(observations, cameras, width); zero for a camera that sent nothing."""
        came, rigs = zip(*(rig_frames(seen, self.cameras) for seen in observations), strict=True)
        views = self.mean.new_zeros(len(came), len(self.cameras), self.width)
        if frames := [frame for rig in rigs for frame in rig]:
            pixels = torch.from_numpy(view_pixels(frames, random)).to(views.device)
            views[torch.tensor(came)] = self(pixels)
        return views

    @torch.no_grad()
    def features(self, observations: Iterable[Observation], count: int) -> np.ndarray:
        """(count, 1, cameras, width), by the weights as they are now."""
        self.to(DEVICE)
        each = progress(observations, f"Images through {self.name}", count)
        return np.array([self.batch([observation]).cpu().numpy() for observation in each])

    def survey_features(self, survey: Survey) -> np.ndarray:
        """As `features`. From here on, outputs have zero mean and unit spread over this survey."""
        features = self.features((s.observation for s in survey.samples), len(survey.samples))
        came = features.any(axis=-1)
        mean, spread = features[came].mean(axis=0), np.sqrt(features[came].var(axis=0).mean()) or 1
        self.mean.copy_(torch.from_numpy(mean))
        self.spread.fill_(float(spread))
        return (features - mean) / spread * came[..., None]

    def onnx(self) -> bytes:
        example = {"pixels": torch.zeros(2, 3, SIDE_PX, SIDE_PX)}
        return to_onnx(self.cpu(), example, ["views"], {"pixels": [0], "views": [0]})


def resnet(cameras: Sequence[str]) -> SharedCnn:
    backbone = pretrained_backbone(RESNET)
    return SharedCnn(RESNET, backbone, backbone.num_features, cameras)


def googlenet(cameras: Sequence[str], weights: str | None = "IMAGENET1K_V1") -> SharedCnn:
    """torchvision's, up to the average pool. Raises OSError when the weights cannot be had."""
    import torchvision

    with contextlib.redirect_stdout(sys.stderr):  # torch announces downloads on standard output.
        network = torchvision.models.googlenet(weights=weights, init_weights=False)
    width = network.fc.in_features
    network.fc = nn.Identity()
    network.aux1 = network.aux2 = None
    return SharedCnn(GOOGLENET, network, width, cameras)
