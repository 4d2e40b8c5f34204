from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wivi import Camera, Frame, Pose, WiviError
from wivi.features.mercator import bearings_of, rays_of
from wivi.features.rig import RigFeatures, View

PINHOLE = Camera((320, 240), (175.0, 175.0, 159.5, 119.5))
CAMERAS = {
    "pinhole": PINHOLE,
    "large": PINHOLE.resized((1280, 960)),
    "distorted": replace(PINHOLE, distortion=(-0.15, 0.02, 0.001, 0.0, 0.0)),
    "fisheye": replace(PINHOLE, distortion=(0.01, 0.0, 0.0, 0.0), fisheye=True),
    "askew": replace(PINHOLE, rpy=(0.2, -0.15, 0.1)),
    "tilted up by 30 degrees": replace(PINHOLE, rpy=(0.0, -0.52, 0.0)),
    "upside down": replace(PINHOLE, rpy=(np.pi, 0.0, 0.0)),
    "facing backwards": replace(PINHOLE, rpy=(0.0, 0.0, np.pi)),
}


def dot_ahead_of(camera):
    """A frame with one dot, and the dot's direction."""
    ray = rays_of(np.array([[camera.rpy[2] + 0.4, 0.25]]))
    image = np.full(camera.size[::-1], 80, np.uint8)
    centre = np.rint(camera.project(ray @ camera.base_from_optical[:3, :3])[0] * 16).astype(int)
    cv2.circle(image, centre.tolist(), camera.size[0] // 20, 255, -1, cv2.LINE_AA, shift=4)
    return Frame("front", image), ray[0]


@given(st.floats(-3.1, 3.1), st.floats(-2, 2), st.floats(0.1, 50))
def test_a_bearing_survives_the_trip_through_a_direction(azimuth, height, length):
    bearing = np.array([azimuth, height])
    assert bearings_of(length * rays_of(bearing)) == pytest.approx(bearing, abs=1e-6)


@pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
def test_any_camera_finds_a_dot_at_its_true_bearing_on_every_level(camera):
    frame, ray = dot_ahead_of(camera)
    view = View.of(frame, camera).with_more_scales()
    assert len(view.levels) == 4
    for level in view.levels:
        misses_rad = np.linalg.norm(rays_of(level.keypoints.bearings) - ray, axis=1)
        assert misses_rad.min() * level.image.pixels_per_rad < 0.6


def test_a_frame_taken_earlier_is_placed_by_its_offset():
    frame, ray = dot_ahead_of(PINHOLE)
    offset = Pose(-0.1, 0.0, -0.07)
    features = RigFeatures([View.of(replace(frame, offset=offset), PINHOLE)])
    assert features.centres[0] == pytest.approx([-0.1, 0, 0])
    assert np.linalg.norm(features.rays - offset.matrix[:3, :3] @ ray, axis=1).min() < 0.003


def test_a_narrow_sharp_camera_gets_a_finer_level():
    narrow = Camera((640, 480), (600.0, 600.0, 319.5, 239.5))
    view = View.of(Frame("front", np.zeros((480, 640), np.uint8)), narrow)
    assert [level.image.pixels_per_rad for level in view.levels] == [400, 200, 100]


def test_noise_in_the_dark_gives_few_keypoints_and_a_covered_lens_is_blank():
    noise = np.random.default_rng(0).normal(30, 4, (240, 320)).clip(0).astype(np.uint8)
    assert len(View.of(Frame("front", noise), PINHOLE).rays) < 30
    assert Frame("front", noise).is_blank()


def test_a_busy_part_of_the_image_cannot_take_all_keypoints():
    random = np.random.default_rng(0)
    image = cv2.resize(random.integers(110, 130, (12, 16), np.uint8), (320, 240), interpolation=0)
    image[:, :110] = cv2.resize(
        random.integers(0, 255, (40, 18), np.uint8), (110, 240), interpolation=0
    )
    azimuths = View.of(Frame("front", image), PINHOLE).levels[0].keypoints.bearings[:, 0]
    assert np.sum(azimuths < 0.2) >= 25


def test_a_camera_that_faces_the_ceiling_has_no_keypoints():
    noise = np.random.default_rng(0).integers(0, 255, (240, 320), np.uint8)
    narrow = Camera((320, 240), (700.0, 700.0, 159.5, 119.5), rpy=(0.0, -np.pi / 2, 0.0))
    assert not len(View.of(Frame("up", noise), narrow).rays)


def test_an_image_of_another_shape_than_its_calibration_is_refused():
    with pytest.raises(WiviError, match=r"'front'.*320 x 180.*320 x 240"):
        View.of(Frame("front", np.zeros((180, 320), np.uint8)), PINHOLE)
