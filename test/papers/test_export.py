import numpy as np
import pytest
import timm
import torch

from wivi.errors import WiviError
from wivi.model.folder import onnx_session
from wivi.papers.export import pretrained_backbone, to_onnx


def test_onnx_gives_what_torch_gives_for_any_batch_and_export_is_silent(capfd):
    module = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.Dropout(), torch.nn.BatchNorm1d(2))
    network = to_onnx(module, {"x": torch.zeros(2, 3)}, ["y"], {"x": [0], "y": [0]})
    assert capfd.readouterr() == ("", "")
    x = torch.rand(5, 3)
    served = onnx_session(network, threads=1).run(["y"], {"x": x.numpy()})[0]
    np.testing.assert_allclose(served, module(x).detach(), atol=1e-6)


def test_a_backbone_that_cannot_be_downloaded_is_named(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(timm, "create_model", offline)
    with pytest.raises(WiviError, match=r"Cannot download .* resnet18\.a1_in1k"):
        pretrained_backbone("resnet18.a1_in1k")


def test_an_unknown_backbone_is_named():
    with pytest.raises(WiviError, match="no backbone named 'resnet19'"):
        pretrained_backbone("resnet19")
