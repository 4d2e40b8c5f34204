"""What a user may choose about training."""

import os
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class TrainSettings:
    method: str | None = None
    """None picks by the survey's signals."""
    grid_m: float | None = None
    """The spacing of the reference points; None finds them in the survey."""
    threads: int = field(default_factory=lambda: len(os.sched_getaffinity(0)))
    seed: int = 0
    epochs: int | None = None
    """For the published methods; None leaves it to the method."""
    freeze_backbone: bool = False
    """For the published methods: quick, but not as published."""
    weights: Path | None = None
    """A folder with the pretrained backbone's model.safetensors. None uses the model hub."""
    previous: Path | None = None
    """The folder of the model in use. Training reuses its parts where nothing has changed."""
