"""Building the pretrained image network as ONNX, without torch.

The network is the first five stages of MobileNetV3-Large (Howard et al., 2019), for grey images.
Later stages describe what is in the image, but no longer where it is.
"""

import hashlib
from pathlib import Path

import numpy as np
import safetensors.numpy
from onnx import NodeProto, TensorProto, helper, numpy_helper

from wivi.errors import WiviError
from wivi.model.folder import Model
from wivi.retrieval.backbone import SIZE
from wivi.train.settings import TrainSettings

REPOSITORY = "timm/mobilenetv3_large_100.ra_in1k"
REVISION = "96f46a1c52932f27492dff66c72378eb99b443a7"
WEIGHTS_FILE = "model.safetensors"
WEIGHTS_SHA256 = "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85"

# For each stage: the number of blocks, the stride of its first block, and the activation.
_STAGES = ((1, 1, "Relu"), (2, 2, "Relu"), (3, 2, "Relu"), (4, 2, "HardSwish"), (2, 1, "HardSwish"))
_BATCH_NORM_EPSILON = 1e-5


def backbone_onnx(settings: TrainSettings | None = None) -> bytes:
    """The network, from "image" (1, 1, 128, 160) to "features" (1, 112, 8, 10).

    It comes from the folder `settings.weights`, or else from the model `settings.previous`, or
    else from the Hugging Face hub, which is contacted only once on a computer.
    """
    settings = settings or TrainSettings()
    if settings.weights:
        return _build(_read_weights(settings.weights / WEIGHTS_FILE))
    if settings.previous and "backbone" in (previous := Model(settings.previous)):
        return previous.read("backbone.onnx")
    return _build(_read_weights(_download()))


def _download() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(REPOSITORY, WEIGHTS_FILE, revision=REVISION, token=False))
    except Exception as error:  # The hub's client and its HTTP library share no narrower class.
        raise WiviError(
            f"Cannot download the pretrained backbone ({type(error).__name__}). Connect to the "
            f"internet once. Or copy {WEIGHTS_FILE} from https://huggingface.co/{REPOSITORY} into "
            "a folder, and name that folder with --weights, or in the surveyor's `weights`."
        ) from error


def _read_weights(path: Path) -> dict[str, np.ndarray]:
    if not path.is_file():
        raise WiviError(
            f"There is no {path}. Copy {WEIGHTS_FILE} there from https://huggingface.co/{REPOSITORY}."
        )
    data = path.read_bytes()
    if hashlib.sha256(data).hexdigest() != WEIGHTS_SHA256:
        raise WiviError(
            f"{path.resolve()} is damaged, or does not hold the weights of {REPOSITORY}: its "
            f"SHA-256 checksum is not {WEIGHTS_SHA256}. Delete the file and download it again."
        )
    return safetensors.numpy.load(data)


def _build(weights: dict[str, np.ndarray]) -> bytes:
    # A grey image acts as one whose three colour channels are equal.
    stem = weights["conv_stem.weight"].sum(axis=1, keepdims=True)
    graph = _Graph(weights | {"conv_stem.weight": stem})
    x = graph.node("HardSwish", graph.convolution("image", "conv_stem", "bn1", stride=2))
    for stage, (blocks, stride, activation) in enumerate(_STAGES):
        for block in range(blocks):
            x = graph.block(x, f"blocks.{stage}.{block}", 1 if block else stride, activation)
    graph.nodes[-1].output[0] = "features"

    width, height = SIZE
    shapes = {"image": (1, 1, height, width), "features": (1, 112, height // 16, width // 16)}
    image, features = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
        for name, shape in shapes.items()
    )
    network = helper.make_graph(graph.nodes, "backbone", [image], [features], graph.constants)
    # These versions are ones that the oldest supported ONNX Runtime reads.
    opsets = [helper.make_opsetid("", 17)]
    return helper.make_model(network, opset_imports=opsets, ir_version=8).SerializeToString()


class _Graph:
    """Collects ONNX nodes. Each method takes the name of its input and returns that of its output.

    Layers have the names that timm gives them in the weights file.
    """

    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        self._weights = weights
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def block(self, x: str, name: str, stride: int, activation: str) -> str:
        """An inverted residual block. The very first one has no expansion."""
        norms = (f"{name}.bn{number}" for number in (1, 2, 3))
        y, projection = x, f"{name}.conv_pw"
        if f"{name}.conv_pwl.weight" in self._weights:
            y = self.node(activation, self.convolution(y, f"{name}.conv_pw", next(norms)))
            projection = f"{name}.conv_pwl"
        y = self.node(activation, self.convolution(y, f"{name}.conv_dw", next(norms), stride))
        if f"{name}.se.conv_reduce.weight" in self._weights:
            y = self._squeeze_and_excite(y, f"{name}.se")
        y = self.convolution(y, projection, next(norms))
        channels_in = self._weights[f"{name}.conv_pw.weight"].shape[1]
        channels_out = self._weights[f"{projection}.weight"].shape[0]
        return self.node("Add", y, x) if stride == 1 and channels_in == channels_out else y

    def convolution(self, x: str, name: str, norm: str | None = None, stride: int = 1) -> str:
        """A convolution, with the batch normalisation that follows it folded into its weights."""
        kernel = self._weights[f"{name}.weight"]
        if norm:
            gain, shift, mean, variance = (
                self._weights[f"{norm}.{key}"]
                for key in ("weight", "bias", "running_mean", "running_var")
            )
            scale = gain / np.sqrt(variance + _BATCH_NORM_EPSILON)
            kernel, bias = kernel * scale[:, None, None, None], shift - mean * scale
        else:
            bias = self._weights[f"{name}.bias"]
        inputs = f"{name}.weight", f"{name}.bias"
        self.constants += map(numpy_helper.from_array, (kernel, bias), inputs)
        group = len(kernel) if name.endswith("conv_dw") else 1
        pads = [kernel.shape[-1] // 2] * 4
        return self.node("Conv", x, *inputs, group=group, pads=pads, strides=[stride] * 2)

    def _squeeze_and_excite(self, x: str, name: str) -> str:
        squeezed = self.convolution(self.node("GlobalAveragePool", x), f"{name}.conv_reduce")
        excited = self.convolution(self.node("Relu", squeezed), f"{name}.conv_expand")
        return self.node("Mul", x, self.node("HardSigmoid", excited, alpha=1 / 6, beta=0.5))

    def node(self, operator: str, *inputs: str, **attributes: object) -> str:
        output = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output
