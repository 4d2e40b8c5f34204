import os
import subprocess
import sys

import huggingface_hub
import numpy as np
import pytest

from wivi import WiviError
from wivi.model.folder import onnx_session
from wivi.model.manifest import Manifest
from wivi.model.writer import ModelWriter
from wivi.train import backbone
from wivi.train.backbone import backbone_onnx
from wivi.train.settings import TrainSettings


@pytest.fixture(scope="module")
def weights():
    """A folder that holds the published weights."""
    return backbone._download().parent


@pytest.fixture
def offline(monkeypatch):
    def refuse(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)


def test_the_network_computes_what_timm_computes():
    torch, timm = pytest.importorskip("torch"), pytest.importorskip("timm")
    full = timm.create_model(backbone.REPOSITORY.split("/")[1], pretrained=True, in_chans=1).eval()
    image = np.random.default_rng(0).normal(size=(1, 1, 128, 160)).astype(np.float32)
    with torch.no_grad():
        expected = full.blocks[:5](full.bn1(full.conv_stem(torch.from_numpy(image))))
    (features,) = onnx_session(backbone_onnx(), 1).run(["features"], {"image": image})
    np.testing.assert_allclose(features, expected.numpy(), atol=1e-3)


def test_a_named_folder_replaces_the_hub(weights, offline):
    network = onnx_session(backbone_onnx(TrainSettings(weights=weights)), 1)
    assert network.get_outputs()[0].shape == [1, 112, 8, 10]


def test_the_model_in_use_replaces_the_hub(tmp_path, offline):
    model = ModelWriter()
    model.network("backbone", b"network")
    model.save(tmp_path, Manifest("jvwl", 0, {}, (), (), False))
    assert backbone_onnx(TrainSettings(previous=tmp_path)) == b"network"


def test_a_failed_download_says_how_to_train_offline(offline):
    with pytest.raises(WiviError, match=r"Cannot download.*--weights"):
        backbone_onnx()


def test_missing_or_changed_weights_are_refused(tmp_path, weights):
    with pytest.raises(WiviError, match=r"There is no .*model\.safetensors"):
        backbone_onnx(TrainSettings(weights=tmp_path))
    data = bytearray((weights / backbone.WEIGHTS_FILE).read_bytes())
    data[-1] ^= 1
    (tmp_path / backbone.WEIGHTS_FILE).write_bytes(data)
    with pytest.raises(WiviError, match="checksum"):
        backbone_onnx(TrainSettings(weights=tmp_path))


TRAIN_WITHOUT_TORCH = """
import sys
from pathlib import Path

from wivi import load_model
from wivi.survey.database import SurveyDatabase
from wivi.train.settings import TrainSettings
from wivi.train.training import train

import huggingface_hub.constants

assert huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY
database, weights, out = map(Path, sys.argv[1:])
with SurveyDatabase.open(database) as site:
    survey = site.survey(site.labels()[:12])
train(survey, out, TrainSettings(threads=1, weights=weights))
sample = survey.samples[5]
print(load_model(out).locate(sample.observation).pose.distance_to(sample.pose))
assert not {"onnxscript", "sklearn", "timm", "torch", "torchvision"} & set(sys.modules)
"""


def test_default_training_needs_no_torch_and_leaves_no_telemetry(tmp_path, sim_database, weights):
    home = tmp_path / "home"
    home.mkdir()
    variables = {k: v for k, v in os.environ.items() if "TELEMETRY" not in k and "XDG" not in k}
    result = subprocess.run(
        [sys.executable, "-c", TRAIN_WITHOUT_TORCH, sim_database, weights, tmp_path / "model"],
        env=variables | {"HOME": str(home)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert float(result.stdout) < 0.25
    # With telemetry on, ONNX Runtime keeps a device id and a queue of events under ~/.cache.
    assert not list(home.rglob("*"))
