from dataclasses import replace

import cv2
import numpy as np
import pytest

from wivi import Camera, Frame, Pose, WiviError
from wivi.landmarks.bearings import direction_of
from wivi.landmarks.corners import find_corners
from wivi.landmarks.strip import unwarp

PINHOLE = Camera((320, 240), (175.0, 175.0, 159.5, 119.5))
CAMERAS = {
    "pinhole": PINHOLE,
    "large": PINHOLE.resized((1280, 960)),
    "distorted": replace(PINHOLE, distortion=(-0.15, 0.02, 0.001, 0.0, 0.0)),
    "fisheye": replace(PINHOLE, distortion=(0.01, 0.0, 0.0, 0.0), fisheye=True),
    "askew": replace(PINHOLE, rpy=(0.2, -0.15, 0.1)),
    "upside down": replace(PINHOLE, rpy=(np.pi, 0.0, 0.0)),
}
DOT = 0.4 + 0.25j


def picture_of_dot(camera):
    optical = direction_of(np.array([DOT])) @ camera.base_from_optical[:3, :3]
    image = np.full(camera.size[::-1], 80, np.uint8)
    centre = np.rint(camera.project(optical)[0] * 16).astype(int).tolist()
    cv2.circle(image, centre, camera.size[0] // 20, 255, -1, cv2.LINE_AA, shift=4)
    return Frame("front", image)


@pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
def test_any_camera_finds_a_dot_at_its_true_bearing(camera):
    corners = find_corners(unwarp(picture_of_dot(camera), camera))
    assert abs(corners.bearings[0] - DOT) < 0.003


def test_a_frame_taken_earlier_is_placed_by_its_offset():
    strip = unwarp(replace(picture_of_dot(PINHOLE), offset=Pose(-0.1, 0.0, -0.07)), PINHOLE)
    assert strip.centre == -0.1
    assert abs(find_corners(strip).bearings[0] - (DOT - 0.07)) < 0.003


def test_a_camera_that_faces_the_ceiling_has_no_corners():
    noise = np.random.default_rng(0).integers(0, 255, (240, 320), np.uint8)
    narrow = Camera((320, 240), (400.0, 400.0, 159.5, 119.5), rpy=(0.0, -np.pi / 2, 0.0))
    assert not len(find_corners(unwarp(Frame("up", noise), narrow)).bearings)


def test_an_image_of_another_shape_than_its_calibration_is_refused():
    with pytest.raises(WiviError, match=r"'front'.*320 x 180.*320 x 240"):
        unwarp(Frame("front", np.zeros((180, 320), np.uint8)), PINHOLE)
