import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from wivi import Frame, Observation, Pose, WiviError
from wivi.sim import conditions
from wivi.sim.rig import camera_ring
from wivi.survey.sample import Sample

CAMERA = camera_ring(1, 90)["front"]


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def seen(simulator):
    return simulator.observe(Pose(2.0, 2.0))


def with_a_dot(row, column):
    pixels = np.zeros((240, 320, 3), np.uint8)
    pixels[row - 1 : row + 2, column - 1 : column + 2] = 255
    return Observation([Frame("front", pixels, calibration=CAMERA)])


def lit_pixels(observation):
    """(N, 2) columns and rows."""
    return np.argwhere(observation.frames[0].grey() > 15)[:, ::-1]


def test_darkness_lowers_the_ratio_of_signal_to_noise(seen, random):
    def relative_noise(observation):
        grey = observation.frames[0].grey().astype(float)
        return np.median(np.abs(grey - cv2.blur(grey, (3, 3)))) / grey.mean()

    assert relative_noise(conditions.dark(random)(seen)) > 3 * relative_noise(seen)


def test_a_crowd_hides_part_of_each_view(seen, random):
    for before, after in zip(seen.frames, conditions.crowded(random)(seen).frames, strict=True):
        assert 0.05 < np.mean(before.grey() != after.grey()) < 0.8


def test_only_the_covered_lens_is_blank(seen, random):
    frames = conditions.combined(conditions.covered(random, ["left"]))(seen).frames
    assert [frame.camera for frame in frames if frame.is_blank()] == ["left"]


def test_a_turn_blurs_along_the_horizon_only(random):
    width, height = np.ptp(lit_pixels(conditions.blurred(random)(with_a_dot(120, 160))), axis=0)
    assert height == 2
    assert 2 + 2.0 * 0.008 * 160 - 1 <= width <= 2 + 2.0 * 0.033 * 160 + 1


def test_a_knocked_camera_turns_by_a_few_degrees_and_states_its_old_calibration(random):
    knocked = conditions.knocked(random, "front")(with_a_dot(120, 160))
    ray = CAMERA.rays(lit_pixels(knocked).mean(axis=0))[0]
    assert 0.5 < math.degrees(math.acos(ray[2])) < 10
    assert knocked.frames[0].calibration == CAMERA


def test_barrel_distortion_enlarges_the_middle_of_the_image(random):
    column, row = lit_pixels(conditions.barrel_distorted(random)(with_a_dot(120, 220))).mean(axis=0)
    assert (223 < column < 236, row) == (True, pytest.approx(120, abs=1))


@pytest.mark.parametrize("kind", [conditions.blurred, conditions.barrel_distorted])
def test_an_image_that_is_smaller_than_its_calibration_keeps_its_size(kind, random):
    frame = replace(with_a_dot(120, 160).frames[0], calibration=CAMERA.resized((640, 480)))
    changed = kind(random)(Observation([frame]))
    assert changed.frames[0].grey().shape == (240, 320)
    assert lit_pixels(changed).mean(axis=0) == pytest.approx((160, 120), abs=1)


def test_a_warp_without_a_calibration_is_refused(seen, random):
    with pytest.raises(WiviError, match="calibration of camera 'front'"):
        conditions.combined(conditions.calibrated_as({}), conditions.blurred(random))(seen)


def test_an_early_stamp_labels_the_frame_with_an_earlier_pose():
    frame = replace(with_a_dot(9, 9).frames[0], stamp_s=5.0)
    condition = conditions.stamped_early({"front": 0.2}, lambda stamp_s: Pose(0.5 * stamp_s))
    (early,) = condition(Observation([frame], stamp_s=5.0)).frames
    assert (early.stamp_s, early.offset.x) == pytest.approx((4.8, -0.1))


def test_a_weaker_adapter_loses_the_same_from_each_access_point(seen, random):
    before, after = (o.scans[0].rssi_dbm for o in (seen, conditions.weaker_adapter(random)(seen)))
    (loss_db,) = {before[name] - after[name] for name in after}
    assert 5 <= loss_db <= 20


def test_label_noise_and_drift_have_the_stated_sizes_and_keep_the_floor():
    samples = [Sample(None, Pose(floor="2"))] * 600

    def labels(*sizes):
        noisy = list(conditions.with_label_noise(samples, *sizes))
        assert noisy[0].pose.floor == "2"
        return np.array([one.pose.vector for one in noisy])

    assert labels(0.05, 1.0).std(axis=0) == pytest.approx([0.05, 0.05, np.radians(1)], rel=0.1)
    assert np.hypot(*labels(0, 0, 0.15).T[:2]).max() == pytest.approx(0.15, rel=0.01)
