"""Checks of the transforms, the map and the cameras' calibration."""

from collections.abc import Iterator, Mapping

import numpy as np

from wivi.doctor.finding import Finding, Level
from wivi.errors import WiviError
from wivi.geometry.camera import Camera
from wivi.recordings.bags.doubts import SlamDoubts
from wivi.recordings.bags.robot import MAX_DELAY_S, Robot
from wivi.survey.records import CALENDAR_FROM_S
from wivi.survey.slam import TWO_PUBLISHERS


def check_transforms(robot: Robot, surveying: bool) -> Iterator[Finding]:
    motion = robot.motion
    if motion.odometry_source:
        yield Finding(Level.OK, "odometry", f"from {motion.odometry_source}.")
    else:
        advice = f"none, so there is no tracking. Publish odom→{motion.base_frame}, or `odom`."
        yield Finding(Level.WARN, "odometry", advice)
    ahead_s = motion.clock.stamps_s[-1] - motion.clock.received_s[-1] if motion.clock else 0.0
    if abs(ahead_s) > MAX_DELAY_S:
        simulated = any(name.endswith("/clock") for name in robot.traffic.streams)
        simulated |= motion.clock.stamps_s[-1] < CALENDAR_FROM_S
        yield Finding(
            Level.OK if simulated else Level.WARN,
            "clock",
            "simulated time, so run the nodes with use_sim_time:=true."
            if simulated
            else f"the robot's clock differs by {ahead_s:+.0f} s from the computer that received "
            "the messages. Synchronise them with chrony.",
        )
    if conflict_s := SlamDoubts(motion).conflict_s:
        yield Finding(
            Level.FAIL,
            "poses",
            f"{TWO_PUBLISHERS}: the pose flips between two values for {conflict_s:.0f} s. Keep "
            "only one of AMCL, SLAM, a static transform and WiVi's publish_tf.",
        )
    if surveying:
        yield _labels(robot)
        yield _map(robot)


def check_calibrations(robot: Robot, surveyed: Mapping[str, Camera | None]) -> Iterator[Finding]:
    """`surveyed` holds a model's calibrations, which stand in for missing ones."""
    for name, reason in robot.uncalibrated.items():
        if surveyed.get(name):
            yield Finding(Level.OK, f"camera {name}", "the model's calibration will be used.")
        elif not surveyed or name in surveyed:
            yield Finding(
                Level.WARN,
                f"camera {name}",
                f"not calibrated, so training must estimate the calibration. {reason}",
            )
    for name, camera in robot.calibrations.items():
        try:
            height, width = robot.frame(robot.cameras[name].last[-1], 0.0).grey().shape
            camera.fitted((width, height))
        except WiviError as error:
            yield Finding(Level.FAIL, f"camera {name}", str(error))
            continue
        x, y, z = camera.xyz
        facing = round(np.degrees(camera.rpy[2]))
        text = f"calibrated, at ({x:.2f}, {y:.2f}, {z:.2f}) m, facing {facing}°."
        twins = [
            other
            for other, theirs in robot.calibrations.items()
            if other != name and np.allclose(theirs.base_from_optical, camera.base_from_optical)
        ]
        if twins:
            text += (
                f" Camera {twins[0]} has the same pose. Give each camera its own frame_id and "
                "transform."
            )
        yield Finding(Level.FAIL if twins else Level.OK, f"camera {name}", text)


def _labels(robot: Robot) -> Finding:
    motion = robot.motion
    if not motion.label_source:
        return Finding(
            Level.FAIL, "poses", f"a survey lacks {robot.lacks(True)[-1]}. Run SLAM or AMCL."
        )
    times_s = motion.clock.received_s[:: len(motion.clock) // 100 + 1]
    known = [motion.in_map(one)(motion.clock.now_s(one)) is not None for one in times_s]
    share = sum(known) / max(len(known), 1)
    text = f"from {motion.label_source}, {share:.0%} of the time."
    if share >= 0.8:
        return Finding(Level.OK, "poses", text)
    advice = "Check that SLAM or AMCL has a start pose, gets laser scans and uses the same clock."
    return Finding(Level.WARN if share else Level.FAIL, "poses", f"{text} {advice}")


def _map(robot: Robot) -> Finding:
    try:
        occupancy = robot.occupancy()
    except WiviError as error:
        return Finding(Level.WARN, "map", str(error))
    if occupancy is None:
        advice = (
            "none. Record /map, so that estimates stay in free space and reports show the walls."
        )
        return Finding(Level.WARN, "map", advice)
    height_m, width_m = np.array(occupancy.cells.shape) * occupancy.resolution_m
    return Finding(Level.OK, "map", f"{width_m:.1f} x {height_m:.1f} m.")
