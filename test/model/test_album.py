import math

import numpy as np

from wivi import Frame, Pose
from wivi.model.album import WIDTH_PX, Album, thumbnail


def test_a_photo_is_found_by_sample_and_by_pose(sim_localizer, sim_survey):
    album, sample = Album(sim_localizer.model), sim_survey.samples[7]
    frame = sample.observation.frames[1]
    photo = album.photo(7, frame.camera)
    assert photo.jpeg == thumbnail(frame)
    assert photo == album.nearest(sample.pose, frame.camera)
    turned = album.nearest(sample.pose @ Pose(yaw_rad=math.pi), "front")
    assert (turned.sample, turned.camera) == (7, "back")
    assert album.photo(7, "roof") is album.nearest(sample.pose, "roof") is None


def test_a_thumbnail_keeps_the_shape_and_the_colour():
    red = np.full((300, 600, 3), (250, 0, 0), np.uint8)
    small = Frame("front", thumbnail(Frame("front", red))).rgb()
    assert small.shape == (WIDTH_PX // 2, WIDTH_PX, 3)
    assert np.allclose(small, red[0, 0], atol=8)
