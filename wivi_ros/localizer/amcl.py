"""Beside AMCL: giving it a start pose, and watching it."""

import math
import time
from dataclasses import replace

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped

from wivi.estimate import Estimate, Status
from wivi.survey.slam import disagrees
from wivi_ros.localizer.trust import objection
from wivi_ros.localizer.worker import Answer
from wivi_ros.messages.geometry import header, hypothesis_message
from wivi_ros.node import WiviNode
from wivi_ros.topic_health import START_GRACE_S
from wivi_ros.transforms import TransformListener

REQUEST_LASTS_S = 30.0
_SEED_EVERY_S = 2.0
_EVIDENCE_LASTS_S = 10.0
# AMCL draws its particles from this. Its map and ours never agree to the centimetre.
_SEED_SPREAD = np.diag([0.1**2, 0.1**2, 0.05**2])


class AmclWatch:
    """Reads AMCL's pose from TF, since `amcl_pose` comes only after motion. Any SLAM will do."""

    def __init__(self, node: WiviNode, transforms: TransformListener) -> None:
        self._node, self._settings, self._buffer = node, node.settings, transforms.buffer
        self._publisher = node.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)
        self._needs_start = node.settings.seed_amcl
        self._next_seed = time.monotonic() + START_GRACE_S  # Until then, TF may not have come.
        self._requested_until = 0.0
        self.forget()

    def forget(self) -> None:
        self._apart_since_s = self._apart_last_s = -math.inf
        self._gap = ""

    def request_seed(self) -> None:
        self._requested_until = time.monotonic() + REQUEST_LASTS_S

    @property
    def disagrees(self) -> bool:
        lasting = self._apart_last_s - self._apart_since_s >= self._settings.disagreement_s
        return lasting and self._node.now_s() - self._apart_last_s < _EVIDENCE_LASTS_S

    @property
    def _hears_tf(self) -> bool:
        """If not, a healthy AMCL may be publishing under other names, and must be left alone."""
        settings = self._settings
        return self._buffer.newest_stamp_s(settings.odom_frame, settings.base_frame) is not None

    def problems(self) -> list[str]:
        due = self._needs_start and time.monotonic() >= self._next_seed
        if due and not self._hears_tf and self._publisher.get_subscription_count():
            link = f"{self._settings.odom_frame}→{self._settings.base_frame}"
            return [
                f"AMCL gets no start pose, since /tf has no {link}. "
                "Set odom_frame and base_frame, or remap /tf."
            ]
        advice = "If AMCL is the one that is lost, call wivi/relocalize."
        return [f"The SLAM pose disagrees by {self._gap}. {advice}"] if self.disagrees else []

    def on_answer(self, answer: Answer) -> None:
        settings, estimate = self._settings, answer.tracked
        if self._buffer.newest_stamp_s(settings.map_frame, settings.odom_frame) is not None:
            self._needs_start = False
        if estimate.status is not Status.OK or answer.alone.status is Status.LOST:
            return  # Dead reckoning is no witness against AMCL.
        self._compare(estimate)
        now = time.monotonic()
        unasked = (self._needs_start and self._hears_tf) or (
            settings.reseed_amcl and self.disagrees
        )
        wanted = now < self._requested_until or (unasked and now >= self._next_seed)
        if wanted and not objection(estimate, settings.max_sigma_m):
            self._seed(estimate)

    def _compare(self, estimate: Estimate) -> None:
        settings, best = self._settings, estimate.hypotheses[0]
        slam = self._buffer.pose(settings.map_frame, settings.base_frame, estimate.stamp_s)
        if slam is None:
            return
        gap_m = slam.distance_to(best.pose)
        gap_rad = abs(slam.turn_to(best.pose)) if best.pose.has_heading else 0.0
        if not disagrees(best, slam, settings.disagreement_m, settings.disagreement_rad):
            self.forget()
            return
        if estimate.stamp_s - self._apart_last_s > _EVIDENCE_LASTS_S:
            self._apart_since_s = estimate.stamp_s
        self._apart_last_s = estimate.stamp_s
        self._gap = f"{gap_m:.1f} m and {math.degrees(gap_rad):.0f} degrees"

    def _seed(self, estimate: Estimate) -> None:
        if not self._publisher.get_subscription_count():
            return
        best = estimate.hypotheses[0]
        pose = hypothesis_message(replace(best, covariance=best.covariance + _SEED_SPREAD))
        # Stamped at capture: AMCL adds the odometry since.
        stamp = header(estimate.stamp_s, self._settings.map_frame)
        self._publisher.publish(PoseWithCovarianceStamped(header=stamp, pose=pose))
        self._node.get_logger().info(f"Sent initialpose: {best.pose.x:.2f}, {best.pose.y:.2f}.")
        self._requested_until, self._next_seed = 0.0, time.monotonic() + _SEED_EVERY_S
        self.forget()
