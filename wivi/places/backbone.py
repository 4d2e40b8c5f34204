"""The pretrained network that turns an image into a grid of features."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from wivi.model.folder import file_name
from wivi.signals.frame import Frame

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

BACKBONE = "mobilenetv3_large_100.ra_in1k"
STAGES = 5
"""Later stages know what things are, but no longer where they are."""
SIZE = (160, 128)
BLANK_CONTRAST = 1.5
"""The standard deviation, in grey levels, under which an image shows nothing."""


def describe_frames(
    network: "InferenceSession", frames: Sequence[Frame]
) -> list[tuple[Frame, np.ndarray]]:
    """Each frame that is not blank, with its (columns, rows, channels) features.

    Colour is dropped, because it follows the lighting more than the place.
    """
    described = []
    for frame in frames:
        pixels = cv2.resize(frame.grey(), SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
        if (contrast := pixels.std()) >= BLANK_CONTRAST:
            image = (pixels - pixels.mean()) / (contrast + BLANK_CONTRAST)
            described.append((frame, network.run(None, {"image": image[None, None]})[0][0].T))
    return described


def backbone_onnx() -> bytes:
    """The network as ONNX. Only the first call on a computer needs torch and the internet."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "wivi"
    stem = f"{BACKBONE}-{STAGES}-{SIZE[0]}x{SIZE[1]}"
    for path in folder.glob(f"{stem}.*.onnx"):
        if file_name(f"{stem}.onnx", network := path.read_bytes()) == path.name:
            return network
    network = _export()
    with contextlib.suppress(OSError):  # A home that cannot be written to costs only time.
        folder.mkdir(parents=True, exist_ok=True)
        (folder / file_name(f"{stem}.onnx", network)).write_bytes(network)
    return network


def _export() -> bytes:
    import torch

    from wivi.train.export import pretrained_backbone, to_onnx

    full = pretrained_backbone(BACKBONE, in_chans=1)
    early = torch.nn.Sequential(full.conv_stem, full.bn1, full.blocks[:STAGES])
    return to_onnx(early, {"image": torch.zeros(1, 1, *SIZE[::-1])}, ["features"])
