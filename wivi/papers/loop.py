"""The one training loop, behind both methods and every variant of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from wivi.papers.shared_cnn import DEVICE, SharedCnn
from wivi.progress import progress
from wivi.survey.sample import Sample

_BACKBONE_RATE = 0.2
"""Relative to the head's: pretrained weights need smaller steps than new ones."""


class Head(nn.Module):
    """All of a network that follows the shared CNN, whose output is the input named `views`."""

    inputs: tuple[str, ...]
    """The names of the arguments of `forward`, in order."""

    def loss(self, batch: Mapping[str, Tensor], targets: Tensor) -> Tensor:
        raise NotImplementedError

    def run(self, batch: Mapping[str, Tensor]) -> Tensor:
        return self(*(batch[name] for name in self.inputs))


@dataclass(frozen=True, eq=False)
class Examples:
    inputs: Mapping[str, np.ndarray]
    """(samples, takes, ...) each. Training draws one take, such as a CSI window, at every step."""
    targets: np.ndarray
    """(samples, ...)"""

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: np.ndarray) -> Examples:
        inputs = {name: values[rows] for name, values in self.inputs.items()}
        return replace(self, inputs=inputs, targets=self.targets[rows])

    @property
    def with_signal(self) -> np.ndarray:
        """(samples,) whether any input is there. A missing one is all zeros."""
        there = [values.reshape(len(self), -1).any(axis=1) for values in self.inputs.values()]
        return np.logical_or.reduce(there)

    def batch(
        self, names: Sequence[str], rows: np.ndarray, random: np.random.Generator | None = None
    ) -> dict[str, Tensor]:
        """The named inputs of some samples: a random take of each, or else the first."""
        batch = {}
        for name in names:
            values = self.inputs[name]
            takes = 0 if random is None else random.integers(values.shape[1], size=len(rows))
            batch[name] = torch.from_numpy(values[rows, takes]).to(DEVICE, torch.float32)
        return batch


@dataclass(frozen=True)
class Schedule:
    epochs: int
    rate: float
    """Adam's largest learning rate, which falls to zero along a cosine."""
    batch: int


def train(
    head: Head,
    examples: Examples,
    schedule: Schedule,
    seed: int,
    label: str,
    end_to_end: tuple[SharedCnn, Callable[[int], Sample]] | None = None,
) -> None:
    """With `end_to_end`, `views` comes from the samples' images, and the CNN learns too."""
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    groups = [{"params": head.to(DEVICE).train().parameters(), "lr": schedule.rate}]
    if end_to_end:
        cnn, sample_of = end_to_end
        groups.append({"params": cnn.to(DEVICE).parameters(), "lr": schedule.rate * _BACKBONE_RATE})
    adam = torch.optim.Adam(groups, fused=True)
    per_epoch = math.ceil(len(examples) / schedule.batch)
    steps = schedule.epochs * per_epoch
    rates = torch.optim.lr_scheduler.LambdaLR(adam, lambda step: _rate(step / steps))
    batches = (
        rows
        for _ in range(schedule.epochs)
        for rows in np.array_split(random.permutation(len(examples)), per_epoch)
    )
    for rows in progress(batches, label, steps):
        batch = examples.batch(head.inputs, rows, random)
        if end_to_end:
            batch["views"] = cnn.batch([sample_of(row).observation for row in rows], random)
        adam.zero_grad()
        head.loss(batch, torch.from_numpy(examples.targets[rows]).to(DEVICE)).backward()
        adam.step()
        rates.step()


def train_new(
    build: Callable[[], Head], examples: Examples, schedule: Schedule, seed: int, label: str
) -> Head:
    torch.manual_seed(seed)
    head = build()
    train(head, examples, schedule, seed, label)
    return head


@torch.no_grad()
def predict(head: Head, examples: Examples) -> np.ndarray:
    """(samples, ...) outputs."""
    head.to(DEVICE).eval()
    chunks = np.array_split(np.arange(len(examples)), math.ceil(len(examples) / 64))
    return torch.cat([head.run(examples.batch(head.inputs, rows)) for rows in chunks]).cpu().numpy()


def _rate(done: float) -> float:
    """Rises over the first tenth: Adam's first steps are full-sized whatever the gradient."""
    return min(0.1 + 9 * done, (1 + math.cos(math.pi * done)) / 2)
