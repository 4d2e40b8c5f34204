"""The real nodes, on a drive through the building on a later day."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav2_msgs.action import NavigateToPose
from wivi_localization.msg import Status

from wivi.errors import WiviError
from wivi.geometry.pose import Pose, wrap_angle
from wivi.messages.geometry import pose_from_message, stamp_of
from wivi.model.manifest import Manifest
from wivi.progress import progress
from wivi.sim.site import Site
from wivi.sim.trajectory import Trajectory
from wivi_ros.dds import LATCHED
from wivi_ros.demo.operator import private_operator
from wivi_ros.messages.geometry import header, pose_message

_ROBOT = {"publish_clock": True, "time_factor": 2.0, "speed_m_s": 0.8, "turn_rad_s": 1.2}


@dataclass(frozen=True, eq=False)
class Drive:
    truth: Trajectory
    times_s: np.ndarray
    """(poses,) when each pose was published for, on the trajectory's clock."""
    estimates: np.ndarray
    """(poses, 3) x, y and yaw, as the node published them."""
    has_heading: bool
    ok: float
    """The share of the node's status messages that said so."""

    @property
    def errors(self) -> np.ndarray:
        """(poses, 2) metres and degrees."""
        misses = self.estimates - [self.truth.pose_at(time_s).vector for time_s in self.times_s]
        return np.column_stack([np.hypot(*misses.T[:2]), np.degrees(abs(wrap_angle(misses[:, 2])))])


def drive_through(site: Site, places: list[Pose], model: Path) -> Drive:
    """The robot has no SLAM now, and the localizer is given no start pose."""
    start = places[0].vector.tolist()
    node = "jvwl_node" if Manifest.read(model).method.startswith("jvwl") else "lrf_wivi_node"
    with private_operator() as operator:
        truths = operator.listen(PoseStamped, "ground_truth")
        poses = operator.listen(PoseStamped, "wivi/pose")
        statuses = operator.listen(Status, "wivi/status", LATCHED)
        building = {"rooms": site.rooms, "seed": site.seed, "day": site.day}
        operator.start("sim_robot", **building, **_ROBOT, pose=start, slam=False, compressed=True)
        operator.start(node, model=model, use_sim_time=True)
        # Between look-alike rooms, the first pose may have to wait for the robot to move.
        operator.wait_for(lambda: truths and statuses and statuses[-1].hypotheses, "a first fix")
        del truths[:-1], statuses[:]
        for place in progress(places[1:], "Driving"):
            goal = PoseStamped(header=header(0, "map"), pose=pose_message(place))
            operator.ask(NavigateToPose, "navigate_to_pose", NavigateToPose.Goal(pose=goal))

    if not poses:
        raise WiviError(f"{node} was never sure of a pose. It last said: {statuses[-1].reason}")
    (true_s, true), (times_s, estimates) = _timed(truths), _timed(poses)
    true[:, 2] = np.unwrap(true[:, 2])
    during = (times_s >= true_s[0]) & (times_s <= true_s[-1])
    return Drive(
        Trajectory(true_s - true_s[0], true),
        times_s[during] - true_s[0],
        estimates[during],
        has_heading=any(status.heading_known for status in statuses),
        ok=float(np.mean([status.status == Status.OK for status in statuses])),
    )


def _timed(messages: list[PoseStamped]) -> tuple[np.ndarray, np.ndarray]:
    poses = [pose_from_message(message).vector for message in messages]
    return np.array([stamp_of(message) for message in messages]), np.array(poses)
