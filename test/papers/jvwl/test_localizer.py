import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from wivi import Observation, Scan, Status, WiviError
from wivi.papers.jvwl import radio_map
from wivi.survey.sample import Survey

METHOD = "jvwl-paper"


@pytest.fixture(scope="module")
def survey(survey_with):
    return survey_with("scans", "frames")


@pytest.fixture(scope="module")
def jvwl(trained, survey):
    return trained(survey, METHOD, epochs=1, grid_m=1.0)


def test_images_refine_the_coarse_pose_within_the_areas(jvwl, survey):
    fine_m, coarse_m = [], []
    for sample in survey.samples:
        fine = jvwl.locate(sample.observation)
        coarse = jvwl.locate(replace(sample.observation, frames=()))
        assert fine.status is coarse.status is Status.OK
        assert fine.areas == coarse.areas
        assert any(np.hypot(*fine.pose.xy - (a.x, a.y)) <= a.radius_m + 1e-5 for a in fine.areas)
        assert "coarse pose" in coarse.reason
        fine_m.append(fine.pose.distance_to(sample.pose))
        coarse_m.append(coarse.pose.distance_to(sample.pose))
    assert np.mean(fine_m) < np.mean(coarse_m)


def test_onnx_gives_what_torch_gives(jvwl, sim_queries):
    for query, _ in sim_queries[:3]:
        estimate = jvwl.locate(query)
        candidates = jvwl.coarse.candidates(estimate.point_probabilities)
        with torch.no_grad():
            views = jvwl.torch["cnn"].batch([query])
            xyz = jvwl.torch["head"](views, torch.from_numpy(candidates)[None])[0].numpy()
        np.testing.assert_allclose(
            estimate.pose.xy, jvwl.coarse.confine(xyz, candidates)[:2], atol=1e-4
        )


def test_new_gone_and_reordered_access_points_do_not_break_it(jvwl, sim_queries):
    heard = list(sim_queries[0][0].scans[0].rssi_dbm.items())
    usual, changed, fewer, foreign = (
        jvwl.locate(Observation(scans=[Scan(dict(rssi))]))
        for rssi in (heard, [("new", -40), *heard[::-1]], heard[1:], [("new", -40)])
    )
    np.testing.assert_array_equal(changed.pose.xy, usual.pose.xy)
    assert np.isfinite(fewer.pose.xy).all()
    assert foreign.status is Status.LOST
    assert "RSSI" in foreign.reason


def test_a_missing_camera_is_named(jvwl, sim_queries):
    query = sim_queries[0][0]
    assert (
        f"'{query.frames[0].camera}'" in jvwl.locate(replace(query, frames=query.frames[1:])).reason
    )


def test_the_model_says_when_its_backbone_is_not_googlenet(jvwl):
    assert any("GoogLeNet" in note and "resnet18" in note for note in jvwl.manifest.notes)


def test_it_is_served_without_torch_or_scikit_learn(jvwl):
    script = """
import sys, numpy, wivi
sys.modules.update(torch=None, sklearn=None)
model = wivi.load_model(sys.argv[1])
frames = [wivi.Frame(name, numpy.eye(64, dtype="uint8")) for name in model.manifest.cameras]
scan = wivi.Scan(dict.fromkeys(model.manifest.access_points, -50))
print(model.locate(wivi.Observation(frames, scans=[scan])).reason)
"""
    reason = subprocess.check_output([sys.executable, "-c", script, jvwl.model.folder], text=True)
    assert reason.startswith("JVWL as published")


def test_one_grey_camera_and_occasional_scans_are_enough(trained, survey):
    samples = []
    for index, sample in enumerate(survey.samples):
        frame, scans = sample.observation.frames[0], sample.observation.scans
        seen = Observation([replace(frame, image=frame.grey())], scans=() if index % 3 else scans)
        samples.append(replace(sample, observation=seen))
    localizer = trained(Survey(samples), METHOD, epochs=1, freeze_backbone=True)
    assert localizer.locate(samples[0].observation).reason.startswith("JVWL as published")


def test_rssi_alone_gives_the_svm(trained, survey_with, sim_queries):
    svm = trained(survey_with("scans"), METHOD)
    assert not svm.torch
    estimate = svm.locate(sim_queries[0][0])
    assert estimate.status is Status.OK
    assert len(estimate.areas) == 4


def test_a_survey_that_cannot_train_it_is_refused_with_the_cause(trained, survey_with, monkeypatch):
    with pytest.raises(WiviError, match="needs RSSI"):
        trained(survey_with("frames"), METHOD)
    monkeypatch.setattr(radio_map, "MOST_POINTS", 3)
    with pytest.raises(WiviError, match="wider --grid"):
        trained(survey_with("scans"), METHOD)
