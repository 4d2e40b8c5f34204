import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial import KDTree

from wivi import Pose, WiviError
from wivi.geometry.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap
from wivi.recordings.map_file import read_map
from wivi.surveyor.plan.route import plan_route
from wivi.surveyor.plan.space import FreeSpace, points_along


def hall(origin=None):
    """10 x 6 m."""
    return OccupancyMap(np.zeros((60, 100), np.int8), 0.1, origin or Pose())


def two_rooms(door_m):
    occupancy = hall()
    occupancy.cells[round(door_m * 10) :, 60] = OCCUPIED
    return occupancy


def check_stops(occupancy, stops, spacing_m, radius_m=0.25):
    """From the map alone: the stops are clear, in one region, and cover it."""
    free = np.pad(occupancy.cells == FREE, 1)
    clearance_m = ndimage.distance_transform_edt(free)[1:-1, 1:-1] * occupancy.resolution_m
    regions, _ = ndimage.label(clearance_m > radius_m)
    cells = tuple(occupancy.to_cells(stops).T)
    assert clearance_m[cells].min() >= radius_m + occupancy.resolution_m / 2
    (region,) = set(regions[cells])
    gaps_m, _ = KDTree(stops).query(occupancy.to_map(np.argwhere(regions == region)))
    assert np.mean(gaps_m <= spacing_m) >= 0.95


@pytest.mark.parametrize("name", ["willow", "mit_basement"])
def test_real_maps_are_covered_with_little_travel(data, name):
    occupancy = read_map(next((data / "maps" / name).glob("*.yaml")))
    route = plan_route(FreeSpace(occupancy), 1.5)
    check_stops(occupancy, route.stops, 1.5)
    assert route.length_m < 1.5 * 1.5 * len(route.stops)


@pytest.mark.parametrize("origin", [Pose(), Pose(25.9, 48.5, 0.6)])
def test_an_open_hall_is_swept_in_lanes_along_its_length(origin):
    route = plan_route(FreeSpace(hall(origin)), 1.5)
    steps = np.diff(route.stops, axis=0) @ origin.matrix[:2, :2]
    lane_changes = np.flatnonzero(abs(steps[:, 1]) > 1)
    assert len(route.stops) == 7 * 4
    assert lane_changes.tolist() == [6, 13, 20]
    assert route.length_m == pytest.approx(27 * 1.5, rel=0.05)


@given(st.integers(0, 10_000), st.floats(0.5, 3), st.floats(-3, 3))
def test_cluttered_rooms_are_covered_and_paths_keep_clear(seed, spacing_m, yaw_rad):
    occupancy, random = hall(Pose(-3, 7, yaw_rad)), np.random.default_rng(seed)
    for row, column, height, width in random.integers([0, 0, 1, 1], [60, 100, 25, 25], (8, 4)):
        occupancy.cells[row : row + height, column : column + width] = random.choice(
            [OCCUPIED, UNKNOWN]
        )
    space = FreeSpace(occupancy)
    stops = plan_route(space, spacing_m).stops
    check_stops(occupancy, stops, spacing_m)
    assert len(np.unique(stops, axis=0)) == len(stops)
    corners = space.path(stops[0], stops[-1])
    way = np.vstack([points_along(*corners[i : i + 2], 0.1) for i in range(len(corners) - 1)])
    walls = KDTree(occupancy.to_map(np.argwhere(occupancy.cells != FREE)))
    assert walls.query(way)[0].min() > 0.25 - occupancy.resolution_m


def test_a_door_narrower_than_the_robot_keeps_it_in_the_room_of_its_start():
    occupancy = two_rooms(door_m=0.4)
    assert plan_route(FreeSpace(occupancy), 1.5).stops[:, 0].max() < 6
    space = FreeSpace(occupancy, start_xy=np.array([9.0, 5.0]))
    stops = plan_route(space, 1.5).stops
    assert stops[:, 0].min() > 6
    assert np.linalg.norm(stops[0] - [9, 5]) < 1.5
    assert space.path(stops[0], np.array([2.0, 2.0])) is None
    assert plan_route(FreeSpace(occupancy, radius_m=0.1), 1.5).stops[:, 0].max() > 6


def test_a_thin_line_in_a_finer_keep_out_mask_closes_the_room_behind_it():
    mask = OccupancyMap(np.zeros((400, 10), np.int8), 0.02, Pose(6.0, -1.0))
    mask.cells[:, 0] = OCCUPIED
    assert plan_route(FreeSpace(hall(), keep_out=mask), 1.5).stops[:, 0].max() < 5.8


def test_only_the_chosen_stops_are_visited():
    space = FreeSpace(hall())
    assert len(plan_route(space, 1.5, lambda xy: np.flatnonzero(xy[:, 0] > 9)).stops) == 4
    assert plan_route(space, 1.5, lambda xy: np.empty(0, int)).length_m == 0


def test_a_spacing_wider_than_the_room_gives_one_stop():
    assert len(plan_route(FreeSpace(hall()), 50).stops) == 1


def test_impossible_requests_say_why():
    with pytest.raises(WiviError, match="not in free space"):
        FreeSpace(hall(), start_xy=np.array([50.0, 0.0]))
    with pytest.raises(WiviError, match="no free space"):
        FreeSpace(hall(), radius_m=4)
    with pytest.raises(WiviError, match="wider spacing"):
        plan_route(FreeSpace(hall()), 0.05)
