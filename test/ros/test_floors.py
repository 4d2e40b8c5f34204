from geometry_msgs.msg import PoseWithCovarianceStamped
from localized_robot import LocalizedRobot
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from wivi import load_model
from wivi.messages.geometry import occupancy_from_message, stamp_of
from wivi_ros.dds import LATCHED

RIDE_S = 8.0


def test_the_floor_the_map_and_amcl_follow_a_lift_ride(ros, sim_floors_model):
    floors, maps = (
        ros.listen(String, "wivi/floor", LATCHED),
        ros.listen(OccupancyGrid, "wivi/map", LATCHED),
    )
    seeds, arrays = (
        ros.listen(PoseWithCovarianceStamped, "initialpose"),
        ros.listen(MarkerArray, "wivi/markers"),
    )
    robot = {
        "floors": 2,
        "ride_s": RIDE_S,
        "pose": [2.25, 2.0, 0.0],
        "publish_clock": True,
        "time_factor": 2,
    }
    drive = LocalizedRobot(ros, sim_floors_model, robot, {"use_sim_time": True})
    drive.more_poses(20)
    assert ([floor.data for floor in floors], seeds) == (["1"], [])

    drive.set(floor="2")
    seed = ros.wait_for(lambda: seeds, "a pose for AMCL")[0]
    opened_s = drive.moved_s()
    above = [pose for pose in list(drive.poses) if stamp_of(pose) >= opened_s]
    assert stamp_of(above[0]) - opened_s < 3.0
    assert max(map(drive.error_m, [seed, *above])) < 0.1
    assert [floor.data for floor in floors] == ["1", "2"]

    localizer = load_model(sim_floors_model)
    assert occupancy_from_message(maps[-1]).origin.is_near(
        localizer.model.maps["2"].origin, 1e-3, 1e-3
    )
    seen = len(arrays)
    markers = ros.wait_for(lambda: arrays[seen:], "markers")[0].markers
    (points,) = (marker.points for marker in markers if marker.ns == "points")
    assert [[p.x, p.y, p.z] for p in points] == localizer.points[
        localizer.point_floors == "2"
    ].tolist()
