import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

from wivi import Frame, Hypothesis, Observation, Pose, Scan, Status, WiviError
from wivi.evaluate.scores import is_wrong
from wivi.locate.explanation import explaining
from wivi.sim import conditions
from wivi.sim.simulator import Simulator
from wivi.sim.site import TINY, Site


def in_grey_at_vga(observation):
    frames = [replace(f, image=cv2.resize(f.grey(), (640, 480))) for f in observation.frames]
    return replace(observation, frames=frames)


CHANGES = {
    "everything": lambda o: o,
    "no WiFi": lambda o: Observation(o.frames),
    "two cameras": lambda o: replace(o, frames=o.frames[1:3]),
    "no camera_info": lambda o: Observation([replace(f, calibration=None) for f in o.frames]),
    "grey and larger": in_grey_at_vga,
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_later_day_is_placed_to_centimetres(sim_localizer, sim_queries, change):
    answers = [(sim_localizer.locate(change(query)), truth) for query, truth in sim_queries]
    sure = [(answer.pose, truth) for answer, truth in answers if answer.status is Status.OK]
    assert len(sure) >= (0.5 if change is CHANGES["two cameras"] else 0.8) * len(answers)
    assert max(pose.distance_to(truth) for pose, truth in sure) < 0.05
    assert max(abs(pose.turn_to(truth)) for pose, truth in sure) < np.radians(1)


def test_frames_from_different_moments_give_the_pose_at_the_stamp(sim_localizer, later_simulator):
    def pose_at(time_s):
        return Pose(2.0 + 0.5 * time_s, 2.0, 0.3 + time_s)

    stamps_s = {name: -0.04 * (i + 1) for i, name in enumerate(later_simulator.cameras)}
    frames = [later_simulator.frame(name, pose_at(t), t) for name, t in stamps_s.items()]
    pose = sim_localizer.locate(Observation(frames).aligned(pose_at)).pose
    assert pose.distance_to(pose_at(0)) < 0.02
    assert abs(pose.turn_to(pose_at(0))) < np.radians(0.5)


@pytest.mark.parametrize("error", [Pose(0.2, -0.1, 0.1), Pose(30, 30, 3)], ids=["near", "far"])
def test_an_expected_pose_is_a_hint_and_no_evidence(sim_localizer, sim_queries, error):
    query, truth = sim_queries[0]
    answer = sim_localizer.locate(query, [Hypothesis(truth @ error, np.eye(3))])
    assert answer.pose.distance_to(truth) < 0.03


def test_another_building_is_never_ok(sim_localizer, sim_queries):
    elsewhere = Simulator(Site(TINY, seed=7))
    queries = (Observation(elsewhere.observe(pose).frames) for _, pose in sim_queries)
    assert Status.OK not in {sim_localizer.locate(query).status for query in queries}


@pytest.mark.parametrize("frames", [[], [Frame("front", np.zeros((240, 320), np.uint8))]])
def test_nothing_to_see_or_hear_gives_no_pose(sim_localizer, frames):
    answer = sim_localizer.locate(Observation(frames, stamp_s=5.0))
    assert (answer.status, answer.pose, answer.stamp_s) == (Status.LOST, None, 5.0)


def test_in_the_dark_wifi_answers_without_a_heading(sim_localizer, sim_queries):
    query, _ = sim_queries[0]
    dark = [replace(frame, image=np.zeros((240, 320), np.uint8)) for frame in query.frames]
    answer = sim_localizer.locate(replace(query, frames=dark))
    assert not answer.pose.has_heading
    assert answer.covariance[0, 0] > 0.01


def test_a_covered_lens_counts_as_a_missing_camera(sim_localizer, sim_queries):
    for query, _ in sim_queries[:4]:
        first, *others = query.frames
        covered = replace(first, image=np.zeros_like(first.grey()))
        answer = sim_localizer.locate(Observation([covered, *others]))
        expected = sim_localizer.locate(Observation(others))
        assert (answer.status, answer.pose) == (expected.status, expected.pose)


def test_a_broken_image_names_its_camera(sim_localizer):
    with pytest.raises(WiviError, match="'left'"):
        sim_localizer.locate(Observation([Frame("left", b"not a JPEG")]))


def test_a_robot_needs_no_training_library(sim_model):
    script = (
        f"import sys, wivi; wivi.load_model({str(sim_model)!r}); "
        "print({'torch', 'sklearn', 'pandas', 'matplotlib'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize("condition", [conditions.dark, conditions.crowded, conditions.blurred])
def test_hard_images_are_placed_and_never_sure_and_wrong(sim_localizer, sim_queries, condition):
    change = condition(np.random.default_rng(0))
    answers = [(sim_localizer.locate(change(query)), truth) for query, truth in sim_queries]
    assert sum(answer.pose.distance_to(truth) < 0.1 for answer, truth in answers) >= 11
    sure = [(answer, truth) for answer, truth in answers if answer.status is Status.OK]
    assert len(sure) >= 8
    assert not any(is_wrong(answer.hypotheses[0], truth) for answer, truth in sure)


def test_a_knocked_camera_is_named_and_does_not_move_the_pose(sim_localizer, sim_queries):
    turn_rad, found_rad = np.radians([1.0, 2.0, 5.0]), []
    for query, truth in sim_queries:
        first, *others = query.frames
        frames = [replace(first, calibration=first.calibration.turned(-turn_rad)), *others]
        answer = sim_localizer.locate(replace(query, frames=frames))
        assert abs(answer.pose.turn_to(truth)) < np.radians(1) or answer.status is not Status.OK
        if first.camera in answer.camera_faults:
            assert f"'{first.camera}'" in answer.reason
            found_rad.append(answer.cameras[first.camera].rotation_rad)
    assert len(found_rad) >= 8
    # A view that is filled by moved furniture gives another turn, so one fix is not enough.
    assert np.median(found_rad, axis=0) == pytest.approx(turn_rad, abs=0.003)


def test_a_room_whose_wifi_is_not_the_surveys_is_not_ok(sim_localizer, sim_queries):
    strangers = [Scan({f"0a:00:00:00:00:0{index}": -40.0 - 5 * index for index in range(5)})]
    for query, _ in sim_queries[:4]:
        answer = sim_localizer.locate(Observation(query.frames, scans=strangers))
        assert answer.status is Status.LOST
        assert answer.elsewhere > 0.5


def test_explanations_need_no_truth_and_spare_other_files(sim_localizer, sim_queries, tmp_path):
    locate = explaining(sim_localizer.locate, sim_localizer, tmp_path / "why")
    locate(sim_queries[0][0])
    assert "geometry +" in (tmp_path / "why/000001.txt").read_text()
    blue, green, red = cv2.imread(str(tmp_path / "why/000001.png")).astype(int).T
    assert np.sum(green - np.maximum(red, blue) > 100) > 1000  # The inliers' marks.
    with pytest.raises(WiviError, match="not an empty folder"):
        explaining(sim_localizer.locate, sim_localizer, tmp_path / "why")
