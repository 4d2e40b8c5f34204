"""Surveys that give no landmarks."""

import math
from dataclasses import replace

import numpy as np
import pytest

from wivi import Frame, Observation, Status, WiviError, load_model
from wivi.survey.sample import Survey
from wivi.train.settings import TrainSettings
from wivi.train.training import train


def without_heading(sample, east_m=0.0):
    pose = replace(sample.pose, x=sample.pose.x + east_m, yaw_rad=math.nan)
    return replace(sample, pose=pose, observation=Observation(sample.observation.frames))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    def make(samples):
        train(Survey(samples), folder := tmp_path_factory.mktemp("model"), TrainSettings(threads=1))
        return load_model(folder)

    return make


@pytest.fixture(scope="module")
def headless(trained, sim_survey):
    return trained([without_heading(sample) for sample in sim_survey.samples])


def test_a_survey_without_headings_gives_positions_alone(headless, sim_queries):
    poses = [(headless.locate(seen).pose, truth) for seen, truth in sim_queries]
    assert np.median([pose.distance_to(truth) for pose, truth in poses]) < 0.35
    assert not any(pose.has_heading for pose, _ in poses)
    assert any("no yaw" in note for note in headless.manifest.notes)


def test_appearance_alone_gives_a_position_and_a_heading(sim_model, sim_queries):
    localizer = load_model(sim_model)
    localizer.landmarks = None
    poses = [(localizer.locate(seen).pose, truth) for seen, truth in sim_queries]
    errors = np.median([(a.distance_to(b), abs(a.turn_to(b))) for a, b in poses], axis=0)
    assert (errors < (0.3, math.radians(4))).all()


def test_a_survey_image_is_matched_with_itself(headless, sim_survey):
    estimate = headless.locate(sim_survey.samples[17].observation)
    assert estimate.point_probabilities.sum() == pytest.approx(1)
    assert estimate.matches == {camera: (17, camera) for camera in headless.manifest.cameras}


def test_images_of_nowhere_are_lost(headless):
    random = np.random.default_rng(0)
    blotches = random.integers(256, size=(12, 4, 12, 16), dtype=np.uint8)
    queries = (Observation(list(map(Frame, headless.manifest.cameras, four))) for four in blotches)
    assert {headless.locate(query).status for query in queries} == {Status.LOST}


def test_look_alike_rooms_are_ambiguous_and_never_averaged(trained, sim_survey, simulator):
    room = list(sim_survey.samples)[:24]
    again = simulator.samples([sample.pose for sample in room], period_s=0.7)
    localizer = trained([*map(without_heading, room), *(without_heading(s, 20) for s in again)])
    estimate = localizer.locate(Observation(simulator.observe(room[10].pose, 5.0).frames))
    assert estimate.status is Status.AMBIGUOUS
    found = sorted(hypothesis.pose.x for hypothesis in estimate.hypotheses[:2])
    assert found == pytest.approx([room[10].pose.x, room[10].pose.x + 20], abs=0.2)


def test_a_survey_of_one_image_trains(trained, sim_survey):
    sample = sim_survey.samples[0]
    alone = replace(sample, observation=Observation(sample.observation.frames[:1]))
    localizer = trained([alone])
    assert localizer.locate(alone.observation).pose.distance_to(sample.pose) < 0.01
    assert any("no landmarks" in note for note in localizer.manifest.notes)


def test_a_survey_of_black_images_is_refused(trained, sim_survey):
    black = Observation([Frame("front", np.zeros((24, 32), np.uint8))])
    with pytest.raises(WiviError, match="no usable signal"):
        trained([replace(sim_survey.samples[0], observation=black)])
