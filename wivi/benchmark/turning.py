"""A simulated robot that turns fast, with its sensors out of step as they are on a real one."""

import math
from collections.abc import Iterator
from functools import partial

from wivi.evaluate.outcomes import Outcome
from wivi.geometry.pose import Pose
from wivi.locate.localizer import Localizer
from wivi.signals.recent import RecentSignals
from wivi.sim.odometer import Odometer
from wivi.sim.simulator import Simulator
from wivi.track.tracker import Tracker

TURN_RAD_S = 1.0
RADIUS_M = 0.2
ODOMETRY_HZ, CAMERA_HZ, FIX_HZ = 50, 15, 5
SCAN_PERIOD_S = 4.0
LATENCY_S = 0.1
"""From gathering an observation until the tracker has it."""


def circle(
    localizer: Localizer, simulator: Simulator, centre: Pose, duration_s: float = 8.0
) -> Iterator[Outcome]:
    """The tracker's pose at each odometry message after its first update, from a cold start."""

    def pose_at(stamp_s: float) -> Pose:
        return centre @ Pose(yaw_rad=TURN_RAD_S * stamp_s) @ Pose(0.0, -RADIUS_M)

    tracker, signals, waiting = Tracker(localizer), RecentSignals(), None
    odometer = Odometer(simulator.site.random("circle"))
    for tick in range(round(duration_s * ODOMETRY_HZ)):
        now_s = tick / ODOMETRY_HZ
        step = pose_at(now_s - 1 / ODOMETRY_HZ).inverse() @ pose_at(now_s)
        tracker.add_odometry(now_s, odometer.moved(step))
        if tick % round(SCAN_PERIOD_S * ODOMETRY_HZ) == 0:
            signals.add_scan(simulator.radio.scan(pose_at(now_s), now_s))
        if tick and tick % (ODOMETRY_HZ // FIX_HZ) == 0:
            for index, camera in enumerate(simulator.cameras):
                phase = index / len(simulator.cameras)
                stamp_s = (math.floor(now_s * CAMERA_HZ - phase) + phase) / CAMERA_HZ
                render = partial(simulator.frame, camera, pose_at(stamp_s), stamp_s)
                signals.add_frame(camera, stamp_s, render)
            waiting = now_s + LATENCY_S, signals.observation(now_s)
        if waiting and now_s >= waiting[0]:
            tracker.update(waiting[1])
            waiting = None
        if tracker.last_fix:
            yield Outcome(tracker.estimate(), pose_at(now_s))
