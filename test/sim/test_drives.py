from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wivi import Pose
from wivi.geometry.occupancy import FREE
from wivi.sim import drives
from wivi.sim.building import Building
from wivi.sim.site import Site
from wivi.sim.trajectory import Speeds, Trajectory

metres, radians = st.floats(-20, 20), st.floats(-3.14, 3.14)


@given(st.lists(st.tuples(metres, metres), min_size=1, max_size=4), radians, radians)
def test_a_trajectory_ends_at_its_goal_and_keeps_to_its_speeds(corners, start_rad, end_rad):
    speeds = Speeds(drive_m_s=5.0, turn_rad_s=2.0)
    trajectory = Trajectory.through(Pose(yaw_rad=start_rad), np.array(corners), end_rad, speeds)
    end, goal = trajectory.pose_at(trajectory.duration_s + 1), Pose(*corners[-1], end_rad)
    assert (end.distance_to(goal), end.turn_to(goal)) == pytest.approx((0, 0), abs=2e-3)
    poses = trajectory.every(0.5)
    for before, after in pairwise(poses):
        assert before.distance_to(after) <= 2.5 + 1e-6
        assert abs(before.turn_to(after)) <= 1.0 + 1e-6


@pytest.mark.parametrize("seed", range(4))
def test_every_room_can_be_reached_through_its_door(seed):
    building = Building(Site(rooms=4, seed=seed))
    start, *goals = (Pose(x, y) for x, y in building.room_centres)
    for goal in goals:
        poses = drives.navigate(building.occupancy, start, goal, Speeds()).every(0.2)
        assert (building.occupancy.at(np.array([pose.xy for pose in poses])) == FREE).all()


def test_an_obstacle_across_the_corridor_leaves_no_way():
    occupancy, ends = Building(Site()).occupancy, (Pose(1.0, 5.0), Pose(12.0, 5.0))
    assert drives.navigate(occupancy, *ends, Speeds(), obstacle=[4.5, 5.0, 0.2])
    assert drives.navigate(occupancy, *ends, Speeds(), obstacle=[4.5, 5.0, 1.0]) is None
