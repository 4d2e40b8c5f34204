import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch

from wivi import Observation, Status, WiviError
from wivi.papers import shared_cnn
from wivi.papers.lrf_wivi.csi_map import csi_map
from wivi.survey.points import reference_points
from wivi.survey.sample import Survey

METHOD = "lrf-wivi-paper"


@pytest.fixture(scope="module")
def survey(survey_with):
    return survey_with("csi", "frames")


@pytest.fixture(scope="module")
def fused(trained, survey):
    return trained(survey, METHOD, epochs=1)


def test_it_learns_the_survey_and_gives_no_heading(fused, survey):
    likeliest = [fused.locate(s.observation).point_probabilities.argmax() for s in survey.samples]
    assert np.mean(likeliest == reference_points(survey.poses)[1]) > 0.9
    estimate = fused.locate(survey.samples[0].observation)
    assert estimate.status is Status.OK
    assert not estimate.pose.has_heading
    assert np.linalg.eigvalsh(estimate.covariance).min() > 0


def test_onnx_gives_what_torch_gives(fused, sim_queries):
    for query, _ in sim_queries[:3]:
        csi = torch.from_numpy(csi_map(fused.signals.links, query.csi)[None])
        with torch.no_grad():
            scores = fused.torch["head"](csi, fused.torch["cnn"].batch([query]))
        served = fused.locate(query).point_probabilities
        np.testing.assert_allclose(served, scores[0].softmax(0), atol=1e-5)


def test_the_order_of_the_views_does_not_matter(fused, sim_queries):
    query = sim_queries[0][0]
    expected = fused.locate(query).point_probabilities
    for names in itertools.permutations(frame.camera for frame in query.frames):
        frames = [replace(f, camera=name) for f, name in zip(query.frames, names, strict=True)]
        shuffled = fused.locate(replace(query, frames=frames)).point_probabilities
        np.testing.assert_allclose(shuffled, expected, atol=1e-5)
    elsewhere = fused.locate(replace(query, frames=sim_queries[1][0].frames)).point_probabilities
    assert abs(elsewhere - expected).max() > 1e-3


def test_a_missing_signal_is_named_and_the_best_guess_is_kept(fused, sim_queries):
    query = sim_queries[0][0]
    for lacking, name in [
        (replace(query, csi=query.csi[1:]), f"subcarriers from {query.csi[0].sender}"),
        (replace(query, frames=query.frames[1:]), f"camera '{query.frames[0].camera}'"),
        (replace(query, csi=()), "CSI"),
        (replace(query, frames=()), "image"),
    ]:
        estimate = fused.locate(lacking)
        assert estimate.status is Status.LOST
        assert name in estimate.reason
        assert np.isfinite(estimate.pose.xy).all()
    assert fused.locate(Observation(scans=query.scans)).pose is None


def test_the_backbone_learns_unless_it_is_frozen(fused, trained, survey_with):
    frozen = trained(survey_with("frames"), METHOD, freeze_backbone=True)
    pretrained = shared_cnn.pretrained_backbone("any")[1].weight
    assert torch.equal(frozen.torch["cnn"].backbone[1].weight, pretrained)
    assert not torch.equal(fused.torch["cnn"].backbone[1].weight, pretrained)
    assert "frozen" in " ".join(frozen.manifest.notes)
    assert "trained end to end" in " ".join(fused.manifest.notes)


def test_csi_alone_trains_a_model_that_depends_only_on_the_seed(trained, survey_with):
    survey = survey_with("csi")
    first, again, other = (trained(survey, METHOD, seed=seed, epochs=2) for seed in (1, 1, 2))
    assert first.manifest.files == again.manifest.files != other.manifest.files
    assert first.locate(survey.samples[0].observation).status is Status.OK


def test_samples_may_lack_signals_and_a_rare_link_is_not_needed(trained, survey):
    samples = []
    for index, sample in enumerate(survey.samples):
        frames, csi = sample.observation.frames, sample.observation.csi
        seen = Observation(
            frames[:1] if index % 4 else (), csi[: 1 + (index == 1)][: index % 3 * 2]
        )
        samples.append(replace(sample, observation=seen))
    localizer = trained(Survey(samples), METHOD, epochs=1)
    assert len(localizer.signals.links) == len(localizer.signals.cameras) == 1
    assert localizer.locate(samples[2].observation).status is Status.OK


def test_a_survey_that_cannot_train_it_is_refused_with_the_cause(trained, survey, survey_with):
    with pytest.raises(WiviError, match="needs CSI or images"):
        trained(survey_with("scans"), METHOD)
    with pytest.raises(WiviError, match="one place"):
        trained(Survey([survey.samples[0]] * 3), METHOD)
