"""Beside AMCL: giving it a start pose, and watching it."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped

from wivi.estimate import Estimate, Hypothesis, Status
from wivi.survey.slam import disagrees
from wivi_ros.localizer.worker import Answer
from wivi_ros.messages.geometry import header, hypothesis_message
from wivi_ros.node import WiviNode
from wivi_ros.topic_health import START_GRACE_S
from wivi_ros.transforms import TransformListener

REQUEST_LASTS_S = 30.0
MAX_SEEDS = 3
"""After this many seeds that AMCL did not follow, something else is wrong."""
_SEED_EVERY_S = 2.0
_MAP_ARRIVES_WITHIN_S = 0.5
_EVIDENCE_LASTS_S = 10.0
_RECOVERED_AFTER_S = 30.0
# AMCL draws its particles from this. Its map and ours never agree to the centimetre.
_SEED_SPREAD = np.diag([0.1**2, 0.1**2, 0.05**2])
_HEIGHT_VARIANCE, _SEED_MARK = 14, 1.2345e-4


def is_seed(message: PoseWithCovarianceStamped) -> bool:
    """Whether any WiVi node sent it. Seeds are marked in the height's variance, which AMCL ignores.

    A localizer that took a seed for a person's start pose would confirm itself.
    """
    return bool(message.pose.covariance[_HEIGHT_VARIANCE] == _SEED_MARK)


class AmclWatch:
    """Reads AMCL's pose from TF, since `amcl_pose` comes only after motion. Any SLAM will do.

    `objection` says why an estimate must not be sent, if so.
    """

    def __init__(
        self, node: WiviNode, transforms: TransformListener, objection: Callable[[Estimate], str]
    ) -> None:
        self._node, self._settings, self._buffer = node, node.settings, transforms.buffer
        self._objection = objection
        self._publisher = node.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)
        self._needs_start, self._needs_floor = node.settings.seed_amcl, False
        self._next_seed = time.monotonic() + START_GRACE_S  # Until then, TF may not have come.
        self._requested_until = 0.0
        self._start_seeds = self._reseeds = 0
        self._reseeded_s = -math.inf
        self.forget()

    def forget(self) -> None:
        self._apart_since_s = self._apart_last_s = -math.inf
        self._together_since_s = math.inf
        self._gap = ""

    def request_seed(self) -> None:
        self._requested_until, self._reseeds = time.monotonic() + REQUEST_LASTS_S, 0

    def change_floor(self) -> None:
        """AMCL cannot follow a lift ride, so it gets a pose once it has had the new map."""
        self._needs_floor, self._reseeds = self._settings.seed_amcl, 0
        self._next_seed = time.monotonic() + _MAP_ARRIVES_WITHIN_S
        self.forget()

    @property
    def disagrees(self) -> bool:
        lasting = self._apart_last_s - self._apart_since_s >= self._settings.disagreement_s
        return lasting and self._node.now_s() - self._apart_last_s < _EVIDENCE_LASTS_S

    @property
    def _hears_tf(self) -> bool:
        """If not, a healthy AMCL may be publishing under other names, and must be left alone."""
        settings = self._settings
        return self._buffer.newest_stamp_s(settings.odom_frame, settings.base_frame) is not None

    @property
    def _has_listener(self) -> bool:
        return self._publisher.get_subscription_count() > 1  # This node subscribes too.

    def problems(self) -> list[str]:
        due = self._needs_start and time.monotonic() >= self._next_seed
        if due and not self._hears_tf and self._has_listener:
            link = f"{self._settings.odom_frame}→{self._settings.base_frame}"
            return [
                f"AMCL gets no start pose, since /tf has no {link}. "
                "Set odom_frame and base_frame, or remap /tf."
            ]
        if self._needs_start and self._start_seeds > MAX_SEEDS:
            return [
                f"AMCL got a start pose {self._start_seeds} times, and publishes no map->odom. "
                "Check that it is active, and that it receives the map and laser scans."
            ]
        if not self.disagrees:
            return []
        advice = "If AMCL's pose is wrong, call wivi/relocalize."
        if self._reseeds >= MAX_SEEDS:
            advice = (
                f"AMCL was reseeded {self._reseeds} times and moved away from the given pose each "
                "time, so it is not reseeded again. Check its map and laser, then call "
                "wivi/relocalize."
            )
        elif self._reseeds:
            advice = "AMCL has been reseeded."
        return [f"The SLAM pose disagrees by {self._gap}. {advice}"]

    def on_answer(self, answer: Answer) -> None:
        settings, estimate, now = self._settings, answer.tracked, time.monotonic()
        if self._buffer.newest_stamp_s(settings.map_frame, settings.odom_frame) is not None:
            self._needs_start = False
        if estimate.status is not Status.OK or answer.alone.status is Status.LOST:
            return  # Dead reckoning is no witness against AMCL.
        self._compare(estimate)
        if self._objection(estimate) or not self._has_listener:
            return
        is_due = now >= self._next_seed
        if now < self._requested_until or (is_due and self._needs_floor):
            self._seed(estimate)
        elif is_due and self._needs_start and self._hears_tf:
            self._start_seeds += 1
            self._seed(estimate)
        elif is_due and self._is_reseed_due(estimate.stamp_s):
            self._reseeds, self._reseeded_s = self._reseeds + 1, estimate.stamp_s
            self._node.get_logger().warning(f"Reseeding AMCL, which disagrees by {self._gap}.")
            self._seed(estimate)

    def _is_reseed_due(self, stamp_s: float) -> bool:
        """AMCL has `disagreement_s` to follow each seed. The disagreement shows until it does."""
        settings = self._settings
        if not (settings.reseed_amcl and self.disagrees and self._reseeds < MAX_SEEDS):
            return False
        return abs(stamp_s - self._reseeded_s) >= settings.disagreement_s

    def _compare(self, estimate: Estimate) -> None:
        settings, best, stamp_s = self._settings, estimate.hypotheses[0], estimate.stamp_s
        slam = self._buffer.pose(settings.map_frame, settings.base_frame, stamp_s)
        if slam is None:
            return
        slam = replace(slam, floor=best.pose.floor)
        if not disagrees(best, slam, settings.disagreement_m, settings.disagreement_rad):
            self._apart_since_s = self._apart_last_s = -math.inf
            self._together_since_s = min(self._together_since_s, stamp_s)
            if stamp_s - self._together_since_s >= _RECOVERED_AFTER_S:
                self._reseeds = 0
            return
        if stamp_s - self._apart_last_s > _EVIDENCE_LASTS_S:
            self._apart_since_s = stamp_s
        self._apart_last_s, self._together_since_s = stamp_s, math.inf
        gap_m = slam.distance_to(best.pose)
        gap_rad = abs(slam.turn_to(best.pose)) if best.pose.has_heading else 0.0
        self._gap = f"{gap_m:.1f} m and {math.degrees(gap_rad):.0f} degrees"

    def _seed(self, estimate: Estimate) -> None:
        pose, stamp_s = estimate.hypotheses[0].pose, estimate.stamp_s
        # AMCL often fails to look up the odometry since a seed's stamp, and then takes the seed
        # for the present pose. So the pose is carried to the newest odometry here.
        odom, base = self._settings.odom_frame, self._settings.base_frame
        newest_s = self._buffer.newest_stamp_s(odom, base)
        then, newest = (self._buffer.pose(odom, base, at_s) for at_s in (stamp_s, newest_s))
        if then and newest and newest_s and math.isfinite(newest_s):
            pose, stamp_s = pose @ then.inverse() @ newest, newest_s
        covariance = estimate.hypotheses[0].covariance + _SEED_SPREAD
        seed = hypothesis_message(Hypothesis(pose, covariance))
        seed.covariance[_HEIGHT_VARIANCE] = _SEED_MARK
        stamp = header(stamp_s, self._settings.map_frame)
        self._publisher.publish(PoseWithCovarianceStamped(header=stamp, pose=seed))
        if not self._needs_start or self._start_seeds <= MAX_SEEDS:
            self._node.get_logger().info(f"Sent initialpose: {pose.x:.2f}, {pose.y:.2f}.")
        self._requested_until, self._next_seed = 0.0, time.monotonic() + _SEED_EVERY_S
        self._needs_floor = False
