"""Models that release 0.1.0 wrote must open, and localize no worse than they did."""

import json
import shutil
from pathlib import Path

import pytest

from wivi import Status, load_model
from wivi.evaluate.outcomes import answer
from wivi.evaluate.replay import replay
from wivi.evaluate.scores import score
from wivi.model.folder import file_name
from wivi.recordings.inputs import open_recording
from wivi.sim import conditions, drives
from wivi.sim.radio import Card
from wivi.sim.rig import four_cameras
from wivi.sim.simulator import Simulator
from wivi.sim.site import TINY, Site
from wivi.train.backbone import backbone_onnx

FORMAT_1 = Path(__file__).with_name("format_1_model.zip")
"""Trained on 16 samples of the simulated room, with these cameras and this card."""
RIG = {name: four_cameras()[name] for name in ("front", "left")}
CARD = Card(antennas=2, streams=1, subcarriers=tuple(range(-28, 29, 4)))


@pytest.fixture(scope="module")
def own_model(tmp_path_factory):
    """The archive lacks the pretrained network, whose weights are not this project's."""
    folder, network = tmp_path_factory.mktemp("format_1"), backbone_onnx()
    shutil.unpack_archive(FORMAT_1, folder)
    manifest = json.loads((folder / "manifest.json").read_text())
    assert manifest["format_version"] == 1
    name = manifest["files"]["backbone.onnx"] = file_name("backbone.onnx", network)
    (folder / name).write_bytes(network)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return load_model(folder)


@pytest.fixture(scope="module")
def queries():
    later = Simulator(Site(TINY, day=1), RIG, CARD)
    return list(later.queries(drives.anywhere(later.building.occupancy, 20)))


def test_a_format_1_model_localizes_as_well_as_it_did(own_model, queries):
    """The release placed 16 of these 20 within 2 cm, and called those `ok`."""
    scores = score(list(answer(own_model.locate, queries)), own_model.points)
    assert min(scores.within(0.05), scores.share(Status.OK)) >= 0.8
    assert scores.error_m.median < 0.01
    assert scores.ok_and_wrong == 0


def test_a_format_1_model_still_uses_its_wifi(own_model, queries):
    heard = [(conditions.only_cameras(())(seen), truth) for seen, truth in queries]
    scores = score(list(answer(own_model.locate, heard)), own_model.points)
    assert scores.unanswered == 0
    assert scores.error_m.median < 1.0


def test_a_format_1_model_has_one_floor_with_its_map(own_model, simulator):
    assert set(own_model.point_floors) == set(own_model.model.maps) == {""}
    assert (own_model.model.maps[""].cells == simulator.building.occupancy.cells).all()


def released_scores(data, tmp_path, model, test):
    source = data.parent / "released" / "1" / model
    if not source.is_dir():
        pytest.skip("the released models are not beside the checkout")
    localizer = load_model(shutil.copytree(source, tmp_path / model))
    return score(list(replay(localizer, open_recording(data / test))), localizer.points)


def test_the_released_lab_model_keeps_its_accuracy(data, tmp_path):
    scores = released_scores(data, tmp_path, "lab_model", "sites/lab/test_anywhere.csv")
    assert round(scores.error_m.median, 3) <= 0.004
    assert round(scores.share(Status.OK), 2) >= 0.97
    assert scores.ok_and_wrong == 0


@pytest.mark.parametrize(
    ("model", "test", "mean_m"),
    [
        ("rssi_model", "real/corridor-rssi/test.csv", 1.47),
        ("rssi_paper_model", "real/corridor-rssi/test.csv", 1.54),
        ("csi_paper_model", "real/polyu-csi/test.csv", 0.25),
    ],
)
def test_the_released_wifi_models_keep_their_accuracy(data, tmp_path, model, test, mean_m):
    assert round(released_scores(data, tmp_path, model, test).error_m.mean, 2) <= mean_m
