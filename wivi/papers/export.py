"""Pretrained networks into torch, and torch networks out to ONNX."""

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from wivi.errors import WiviError


def pretrained_backbone(name: str, **options: Any) -> torch.nn.Module:
    """A timm model without its classifier, in evaluation mode. `options` go to `create_model`."""
    import timm

    if not timm.is_model(name):
        raise WiviError(f"timm has no backbone named '{name}'.")
    try:
        return timm.create_model(name, pretrained=True, num_classes=0, **options).eval()
    except Exception as error:  # The hub's client and its HTTP library share no narrower class.
        raise WiviError(
            f"Cannot download the pretrained backbone {name} from huggingface.co "
            f"({type(error).__name__}). Training needs the internet once: connect, copy "
            "~/.cache/huggingface from a computer that has trained, or train there."
        ) from error


def to_onnx(
    module: torch.nn.Module,
    inputs: Mapping[str, torch.Tensor],
    outputs: Sequence[str],
    dynamic_axes: Mapping[str, Sequence[int]] | None = None,
) -> bytes:
    """The module, in evaluation mode, as ONNX.

    `inputs` holds an example of each argument of `forward`, in order, under its name in the
    network. `dynamic_axes` lists, for any input or output, the axes whose length may vary.
    """
    axes = {
        name: {axis: f"{name}_{axis}" for axis in varying}
        for name, varying in (dynamic_axes or {}).items()
    }
    network = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # Tracing takes a fraction of the time that torch.export does, and prints nothing.
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            network,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
    return network.getvalue()
