"""Self-calibration, and labels that the images correct."""

from dataclasses import replace

import numpy as np
import pytest

from wivi import Frame
from wivi.model.manifest import Calibration
from wivi.recordings.rig import read_rig, rig_yaml
from wivi.sim import conditions, drives
from wivi.sim.rig import measured_by_ruler
from wivi.survey.sample import Sample, Survey, trajectory_around
from wivi.train.images import SurveyImage
from wivi.train.mapping.mapping import map_survey
from wivi.train.slips import mended_labels

OPPOSITE = ("front", "back")


def mapped(samples, change=lambda observation: observation):
    only = conditions.only_cameras(OPPOSITE)
    survey = Survey([replace(s, observation=change(only(s.observation))) for s in samples])
    images = [
        SurveyImage(index, frame.camera, frame.calibration, (320, 240), 0.0, np.empty(0))
        for index, sample in enumerate(survey.samples)
        for frame in sample.observation.frames
    ]
    return survey, map_survey(survey, survey.poses, images)


def worst_ray_deg(found, true):
    pixels = np.array([[40, 30], [280, 30], [160, 120], [40, 210], [280, 210]])
    first, second = (c.rays(pixels) @ c.base_from_optical[:3, :3].T for c in (found, true))
    return np.degrees(np.linalg.norm(first - second, axis=1).max())


@pytest.mark.parametrize("stated", ["by ruler", "without distortion", "not at all"])
def test_the_true_cameras_are_found(sim_survey, simulator, stated):
    random, true = np.random.default_rng(0), simulator.cameras
    rig = {
        "by ruler": {name: measured_by_ruler(one, random) for name, one in true.items()},
        "without distortion": {name: replace(one, distortion=()) for name, one in true.items()},
        "not at all": {},
    }[stated]
    _, result = mapped(sim_survey.samples, conditions.calibrated_as(rig))
    assert [camera.name for camera in result.calibrations] == list(OPPOSITE)
    for camera in result.calibrations:
        assert worst_ray_deg(camera.found, true[camera.name]) < 0.4
        assert camera.found.xyz[:2] == pytest.approx(true[camera.name].xyz[:2], abs=0.02)
    assert ("had no calibration" if stated == "not at all" else "was corrected") in result.notes[0]


def test_noisy_labels_are_measured_and_mended(sim_survey):
    survey, result = mapped(list(conditions.with_label_noise(sim_survey.samples, 0.08, 6.0)))
    before, after = (
        np.abs(p - sim_survey.poses)[:, :2].mean() for p in (survey.poses, result.poses)
    )
    assert after < before / 3
    said_deg = float(result.notes[-1].split()[-1].strip("°."))
    assert said_deg == pytest.approx(6, abs=2)


def test_the_time_by_which_each_camera_stamps_early_is_found(simulator):
    route, early_s = drives.survey_drive(simulator.building.maps[""]), {"front": 0.15, "back": 0.65}
    samples = []
    for stamp_s in np.arange(0.5, route.duration_s - 1, 0.5):
        frames = [
            replace(simulator.frame(name, route.pose_at(stamp_s + late_s)), stamp_s=stamp_s)
            for name, late_s in early_s.items()
        ]
        seen = replace(simulator.observe(route.pose_at(stamp_s), stamp_s), frames=frames)
        samples.append(
            Sample(seen, route.pose_at(stamp_s), 0, trajectory_around(route.pose_at, stamp_s))
        )
    _, result = mapped(samples)
    assert {c.name: c.late_s for c in result.calibrations} == pytest.approx(early_s, abs=0.02)
    assert "ms early" in result.notes[0]


def test_a_stretch_that_slipped_is_moved_back(sim_survey, later_simulator):
    truth = [sample.pose for sample in sim_survey.samples][10:22]
    again = [
        replace(s, pose=replace(s.pose, x=s.pose.x + 0.9)) for s in later_simulator.samples(truth)
    ]
    survey, result = mapped([*sim_survey.samples, *again])
    labels = mended_labels(survey, result)
    assert labels[: len(sim_survey.samples)] == pytest.approx(sim_survey.poses)
    assert np.median(np.abs(labels[-len(truth) :, 0] - [pose.x for pose in truth])) < 0.1


def test_a_good_calibration_is_confirmed(sim_localizer, simulator):
    for camera in sim_localizer.manifest.calibrations:
        assert worst_ray_deg(camera.found, simulator.cameras[camera.name]) < 0.15
    assert not any("contradict" in note for note in sim_localizer.manifest.notes)


def test_the_surveys_calibration_is_corrected_and_a_new_one_is_believed(sim_localizer, monkeypatch):
    given = sim_localizer.manifest.cameras["front"]
    found, new = given.turned([0, 0, 0.05]), given.turned([0, 0.1, 0])
    manifest = replace(sim_localizer.manifest, calibrations=(Calibration("front", given, found),))
    monkeypatch.setattr(sim_localizer, "manifest", manifest)
    for stated, used in [
        (given, found),
        (given.resized((640, 480)), found),
        (None, found),
        (new, new),
    ]:
        assert sim_localizer.calibration_of(Frame("front", b"", calibration=stated)) == used


def test_the_found_rig_can_be_read_as_a_rig_file(sim_localizer, tmp_path):
    cameras = sim_localizer.manifest.corrected_cameras
    (tmp_path / "rig.yaml").write_text(rig_yaml(cameras))
    read = read_rig(tmp_path / "rig.yaml")
    assert all(read[name].is_close(camera) for name, camera in cameras.items())
