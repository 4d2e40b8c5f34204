"""The published methods on a backbone small enough for tests, with nothing to download."""

from dataclasses import replace
from urllib.error import URLError

import pytest
import torch
from torch import nn

from wivi.methods import load_model
from wivi.papers import networks, shared_cnn
from wivi.papers.jvwl import fit as jvwl
from wivi.papers.lrf_wivi import fit as lrf_wivi
from wivi.survey.sample import Survey
from wivi.train.settings import TrainSettings
from wivi.train.training import train


def small_backbone(name):
    torch.manual_seed(0)
    network = nn.Sequential(
        nn.AvgPool2d(16), nn.Conv2d(3, 16, 3), nn.ReLU(), nn.AvgPool2d(6), nn.Flatten()
    )
    network.num_features = 64
    return network


def offline(cameras):
    raise URLError("no network")


@pytest.fixture(scope="module")
def quick():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shared_cnn, "pretrained_backbone", small_backbone)
        patch.setattr(shared_cnn, "googlenet", offline)
        patch.setattr(lrf_wivi, "SCHEDULE", replace(lrf_wivi.SCHEDULE, epochs=15, batch=12))
        patch.setattr(jvwl, "SCHEDULE", replace(jvwl.SCHEDULE, epochs=50, rate=5e-3))
        yield


@pytest.fixture(scope="session")
def survey_with(sim_survey):
    """Gives 24 samples of the simulated survey, with the named fields of `Observation` only."""

    def subset(*kept):
        dropped = {field: () for field in ("frames", "csi", "scans") if field not in kept}
        samples = (sim_survey.samples[i * len(sim_survey.samples) // 24] for i in range(24))
        return Survey([replace(s, observation=replace(s.observation, **dropped)) for s in samples])

    return subset


@pytest.fixture(scope="module")
def trained(quick, tmp_path_factory):
    """Gives a localizer, with the torch networks that it was exported from in `.torch`."""

    def fit(survey, method, **settings):
        exported = {}
        to_onnx = networks.to_onnx

        def keep(module, *arguments):
            exported["cnn" if isinstance(module, shared_cnn.SharedCnn) else "head"] = module
            return to_onnx(module, *arguments)

        folder = tmp_path_factory.mktemp("model")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(networks, "to_onnx", keep)
            patch.setattr(shared_cnn, "to_onnx", keep)
            train(survey, folder, TrainSettings(method, threads=1, **settings))
        localizer = load_model(folder)
        localizer.torch = exported
        return localizer

    return fit
