import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wivi.geometry.occupancy import FREE, UNKNOWN, OccupancyMap
from wivi.geometry.pose import IDENTITY, Pose, wrap_angle

metres = st.floats(-100, 100)
poses = st.builds(Pose, metres, metres, st.floats(-10, 10), metres)


@given(poses, poses)
def test_poses_compose_as_their_matrices_do(first, second):
    np.testing.assert_allclose((first @ second).matrix, first.matrix @ second.matrix, atol=1e-9)


@given(poses)
def test_a_pose_and_its_inverse_cancel(pose):
    np.testing.assert_allclose((pose @ pose.inverse()).matrix, np.eye(4), atol=1e-9)


@given(poses)
def test_a_pose_survives_its_matrix(pose):
    np.testing.assert_allclose(Pose.from_matrix(pose.matrix).matrix, pose.matrix, atol=1e-9)


@given(st.floats(-100, 100))
def test_a_wrapped_angle_points_the_same_way(angle):
    assert abs(wrap_angle(angle)) <= math.pi
    assert abs(np.exp(1j * wrap_angle(angle)) - np.exp(1j * angle)) < 1e-9


def test_a_label_without_heading_keeps_its_position():
    label = Pose(1.0, 2.0, math.nan) @ IDENTITY
    assert (label.x, label.y, label.has_heading) == (1.0, 2.0, False)


@given(poses, st.integers(-3, 8), st.integers(-3, 8))
def test_cells_and_positions_agree_on_a_rotated_map(origin, row, column):
    occupancy = OccupancyMap(np.full((4, 6), FREE, np.int8), 0.05, origin)
    xy = occupancy.to_map(np.array([[row, column]]))
    assert occupancy.to_cells(xy).tolist() == [[row, column]]
    assert occupancy.at(xy)[0] == (FREE if 0 <= row < 4 and 0 <= column < 6 else UNKNOWN)
