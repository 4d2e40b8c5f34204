import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from wivi import Frame, Observation, Status, WiviError
from wivi.model.folder import Model
from wivi.places.stage import Places


def with_frames(observation, change):
    return replace(observation, frames=[change(frame) for frame in observation.frames])


def uncalibrated(sample):
    """Images alone, from cameras in an order that does not give their yaws away."""
    frames = sorted(sample.observation.frames, key=lambda frame: frame.camera)
    return replace(sample, observation=Observation([replace(f, calibration=None) for f in frames]))


def median_errors(places, queries, change=lambda observation: observation):
    """In metres and degrees."""
    poses = [(places.interpolate(places.rank(change(seen))).pose, true) for seen, true in queries]
    return np.median([(a.distance_to(b), math.degrees(abs(a.turn_to(b)))) for a, b in poses], 0)


@pytest.fixture(scope="module")
def places(sim_model):
    return Places(Model(sim_model))


@pytest.fixture(scope="module")
def without_rig(trained, sim_survey):
    return trained([uncalibrated(sample) for sample in sim_survey.samples])


def test_appearance_gives_a_position_and_a_heading(places, sim_queries):
    assert (median_errors(places, sim_queries) < (0.3, 4)).all()


def test_cameras_need_no_calibration(without_rig, sim_queries):
    assert (median_errors(without_rig, sim_queries) < (0.3, 4)).all()


def test_jvwl_looks_within_its_areas(trained, sim_survey, sim_queries):
    jvwl = trained(sim_survey.samples, "jvwl")
    assert len(jvwl.rank(sim_queries[0][0]).areas) == 4
    assert (median_errors(jvwl, sim_queries) < (0.3, 4)).all()


def test_a_survey_without_headings_gives_positions_alone(trained, sim_survey, sim_queries):
    samples = [replace(s, pose=replace(s.pose, yaw_rad=math.nan)) for s in sim_survey.samples]
    error_m, error_deg = median_errors(trained(samples), sim_queries)
    assert error_m < 0.35
    assert math.isnan(error_deg)


def test_grey_images_of_another_size_serve(places, sim_queries):
    def shrink(frame):
        return Frame(frame.camera, cv2.resize(frame.grey(), (200, 150)))

    errors = median_errors(places, sim_queries, lambda seen: with_frames(seen, shrink))
    assert (errors < (0.3, 4)).all()


def test_two_cameras_serve(places, sim_queries):
    errors = median_errors(places, sim_queries, lambda seen: Observation(seen.frames[:2]))
    assert (errors < (0.5, 6)).all()


def test_a_survey_image_is_most_similar_to_itself(places, sim_survey):
    belief = places.rank(sim_survey.samples[17].observation)
    assert belief.point_probabilities.sum() == pytest.approx(1)
    assert len(belief.similarities) == 4
    for camera, similarities in belief.similarities.items():
        assert places.views[similarities.argmax()] == (17, camera)


def test_black_images_are_no_signal_and_leave_wifi_to_answer(places, sim_queries):
    dark = with_frames(sim_queries[0][0], lambda f: replace(f, image=np.zeros((24, 32), np.uint8)))
    assert places.rank(Observation(dark.frames)) is None
    assert not places.interpolate(places.rank(dark)).pose.has_heading


def test_images_of_nowhere_are_lost(without_rig, sim_queries):
    random = np.random.default_rng(0)

    def blotches(frame):
        return Frame(frame.camera, random.integers(256, size=(12, 16), dtype=np.uint8))

    beliefs = [without_rig.rank(with_frames(seen, blotches)) for seen, _ in sim_queries]
    statuses = [without_rig.interpolate(belief).status for belief in beliefs]
    assert Status.OK not in statuses
    assert statuses.count(Status.LOST) >= 9


def test_look_alike_rooms_are_ambiguous_and_never_averaged(trained, sim_survey):
    room = [uncalibrated(sample) for sample in sim_survey.samples][:24]
    twin = [replace(sample, pose=replace(sample.pose, x=sample.pose.x + 20)) for sample in room]
    places = trained(room + twin)
    estimate = places.interpolate(places.rank(room[10].observation))
    assert estimate.status is Status.AMBIGUOUS
    found = sorted(hypothesis.pose.x for hypothesis in estimate.hypotheses[:2])
    assert found == pytest.approx([room[10].pose.x, twin[10].pose.x], abs=0.2)


def test_a_survey_of_one_image_trains(trained, sim_survey):
    sample = sim_survey.samples[0]
    alone = replace(sample, observation=Observation(sample.observation.frames[:1]))
    places = trained([alone])
    assert places.interpolate(places.rank(alone.observation)).pose.distance_to(sample.pose) < 0.01


def test_a_survey_of_black_images_is_refused(trained, sim_survey):
    black = Observation([Frame("front", np.zeros((24, 32), np.uint8))])
    with pytest.raises(WiviError, match="no usable signal"):
        trained([replace(sim_survey.samples[0], observation=black)])
