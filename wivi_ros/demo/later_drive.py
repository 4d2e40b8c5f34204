"""The real nodes, on a drive through the building on a later day."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav2_msgs.action import NavigateToPose
from std_msgs.msg import String
from wivi_localization.msg import Status

from wivi.errors import WiviError
from wivi.estimate import UNKNOWN_VARIANCE
from wivi.geometry.pose import Pose, wrap_angle
from wivi.messages.geometry import pose_from_message, stamp_of
from wivi.model.manifest import Manifest
from wivi.progress import progress
from wivi.sim.site import Site
from wivi.sim.trajectory import Trajectory
from wivi_ros.dds import LATCHED
from wivi_ros.demo.operator import Operator, private_operator
from wivi_ros.messages.geometry import header, pose_message

_ROBOT = {"publish_clock": True, "time_factor": 2.0, "speed_m_s": 0.8, "turn_rad_s": 1.2}
_ROBOT |= {"compressed": True, "ride_s": 5.0, "nav2_delay_s": 0.0}
_SLAM_TOPICS = ("/tf", "amcl_pose")
_FLOOR_PATIENCE_S = 20.0


@dataclass(frozen=True, eq=False)
class Leg:
    """The part of a drive on one floor, in that floor's map frame. It ends with the next ride."""

    truth: Trajectory
    """Its times count from the start of the whole drive."""
    times_s: np.ndarray
    """(poses,) when each pose was published for."""
    estimates: np.ndarray
    """(poses, 3) x, y and yaw, as the node published them. An unknown heading is NaN."""
    named_floor: str
    """What the node last said on `wivi/floor`."""

    @property
    def errors(self) -> np.ndarray:
        """(poses, 2) metres and degrees."""
        truths = np.array([self.truth.pose_at(time_s).vector for time_s in self.times_s])
        misses = self.estimates - truths.reshape(-1, 3)
        return np.column_stack([np.hypot(*misses.T[:2]), np.degrees(abs(wrap_angle(misses[:, 2])))])


@dataclass(frozen=True, eq=False)
class Drive:
    legs: list[Leg]
    ok: float
    """The share of the node's status messages that said so."""

    @property
    def errors(self) -> np.ndarray:
        return np.vstack([leg.errors for leg in self.legs])

    @property
    def duration_s(self) -> float:
        return self.legs[-1].truth.duration_s


def drive_through(site: Site, places: Sequence[Pose], model: Path) -> Drive:
    """The localizer gets no start pose and no SLAM pose. Only the robot's navigation has those.

    Before a place on another floor, the robot rides the lift from where it stands.
    """
    start = {"pose": places[0].vector.tolist(), "floor": places[0].floor}
    node = "jvwl_node" if Manifest.read(model).method.startswith("jvwl") else "lrf_wivi_node"
    with private_operator() as operator:
        truths = operator.listen(PoseStamped, "ground_truth")
        poses = operator.listen(PoseWithCovarianceStamped, "wivi/pose_with_covariance")
        statuses = operator.listen(Status, "wivi/status", LATCHED)
        names = operator.listen(String, "wivi/floor", LATCHED)
        operator.start("sim_robot", _SLAM_TOPICS, **site_parameters(site), **start, **_ROBOT)
        operator.start(node, model=model, use_sim_time=True)
        # Between look-alike rooms, the first pose may have to wait for the robot to move.
        operator.wait_for(lambda: truths and statuses and statuses[-1].hypotheses, "a first fix")
        del truths[:-1], statuses[:]
        firsts, floors = [0], list[tuple[str, str]]()
        for floor, goals in groupby(places[1:], lambda place: place.floor):
            if floors:
                firsts.append(_ride(operator, floor, truths, statuses, names))
            for place in progress(list(goals), f"Driving on floor {floor}" if floor else "Driving"):
                goal = PoseStamped(header=header(0, "map"), pose=pose_message(place))
                operator.ask(NavigateToPose, "navigate_to_pose", NavigateToPose.Goal(pose=goal))
            floors.append((floor, names[-1].data if names else ""))

    began_s = stamp_of(truths[0])
    (true_s, true), (times_s, estimates) = _timed(truths, began_s), _timed(poses, began_s)
    estimates[[not _has_heading(pose) for pose in poses], 2] = np.nan
    legs = []
    for (first, end), (floor, named) in zip(pairwise([*firsts, len(truths)]), floors, strict=True):
        true[first:end, 2] = np.unwrap(true[first:end, 2])
        truth = Trajectory(true_s[first:end], true[first:end], floor)
        during = (times_s >= truth.times_s[0]) & (times_s <= truth.times_s[-1])
        legs.append(Leg(truth, times_s[during], estimates[during], named))
    if not any(len(leg.times_s) for leg in legs):
        raise WiviError(f"{node} was never sure of a pose. It last said: {statuses[-1].reason}")
    return Drive(
        legs,
        ok=float(np.mean([status.status == Status.OK for status in statuses])),
    )


def site_parameters(site: Site) -> dict[str, int]:
    """Those of `sim_robot`."""
    return {"rooms": site.rooms, "floors": site.floors, "seed": site.seed, "day": site.day}


def _ride(
    operator: Operator,
    floor: str,
    truths: list[PoseStamped],
    statuses: list[Status],
    names: list[String],
) -> int:
    """Returns the index of the first true pose on the new floor, which has another map frame.

    The robot then waits a little until the node knows the floor, and the heading if it did before.
    """
    stood, first = pose_from_message(truths[-1]), len(truths)

    def arrivals() -> list[int]:
        indices = range(first, len(truths))
        return [i for i in indices if not pose_from_message(truths[i]).is_near(stood, 0.2, 0.2)]

    operator.set("sim_robot", floor=floor)
    operator.wait_for(arrivals, "the lift to arrive")
    index = arrivals()[0]
    opened_s, had_heading = stamp_of(truths[index]), any(s.heading_known for s in statuses)

    def is_localized() -> bool:
        if not statuses:
            return False
        last = statuses[-1]
        is_sure = last.status == Status.OK and (last.heading_known or not had_heading)
        return is_sure and stamp_of(last) > opened_s and bool(names) and names[-1].data == floor

    until_s = opened_s + _FLOOR_PATIENCE_S
    operator.wait_for(lambda: is_localized() or stamp_of(truths[-1]) > until_s, "the floor")
    return index


def _has_heading(message: PoseWithCovarianceStamped) -> bool:
    return bool(message.pose.covariance[-1] < UNKNOWN_VARIANCE)


def _timed(messages: list[Any], began_s: float) -> tuple[np.ndarray, np.ndarray]:
    poses = np.array([pose_from_message(message).vector for message in messages]).reshape(-1, 3)
    return np.array([stamp_of(message) - began_s for message in messages]), poses
