"""The pose and the status."""

import math
import re
import time
import zlib

from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from wivi_localization import msg

from wivi.estimate import Estimate, Status
from wivi.model.folder import Model
from wivi_ros.dds import LATCHED
from wivi_ros.localizer.worker import Answer
from wivi_ros.messages.geometry import header, hypothesis_message, time_message
from wivi_ros.messages.status import STATUS_CODES
from wivi_ros.node import WiviNode

_LOG_EVERY_S = 1.0


class Outputs:
    def __init__(self, node: WiviNode) -> None:
        self._node, self._frame = node, node.settings.map_frame
        self._poses = node.create_publisher(PoseStamped, "wivi/pose", 10)
        self._covariances = node.create_publisher(
            PoseWithCovarianceStamped, "wivi/pose_with_covariance", 10
        )
        self._statuses = node.create_publisher(msg.Status, "wivi/status", LATCHED)
        self.status = msg.Status(publishes_tf=node.settings.publish_tf)
        """The last one that was sent."""
        self._posed_s = -math.inf
        self._logged: set[str] = set()
        self._logged_status, self._next_log = Status.LOST, 0.0

    def use(self, model: Model) -> None:
        self.status.model = str(model.folder)
        self.status.model_id = f"{zlib.crc32(model.manifest.to_json().encode()):08x}"

    def forget(self) -> None:
        """Lets the stamps start again."""
        self._posed_s = -math.inf

    def publish_pose(self, estimate: Estimate) -> bool:
        """Only an `ok` pose is published, and never one that is older than the last."""
        if estimate.status is not Status.OK or estimate.stamp_s <= self._posed_s:
            return False
        self._posed_s = estimate.stamp_s
        stamp = header(estimate.stamp_s, self._frame)
        pose = hypothesis_message(estimate.hypotheses[0])
        self._poses.publish(PoseStamped(header=stamp, pose=pose.pose))
        self._covariances.publish(PoseWithCovarianceStamped(header=stamp, pose=pose))
        return True

    def record_fix(self, answer: Answer) -> None:
        alone = answer.alone
        self.status.last_fix = fix = msg.Fix(
            number=self.status.last_fix.number + 1,
            stamp=time_message(alone.stamp_s),
            status=STATUS_CODES[alone.status],
            hypotheses=alone.plausible,
            signals=answer.topics,
            latency_s=float(self._node.now_s() - alone.stamp_s),
        )
        if alone.hypotheses:
            fix.pose = hypothesis_message(alone.hypotheses[0])

    def differs(self, estimate: Estimate) -> bool:
        return STATUS_CODES[estimate.status] != self.status.status

    def record_problems(self, problems: list[str]) -> None:
        """Logs each when it appears, and not again while only its numbers change."""
        self.status.problems = problems
        kinds = {re.sub(r"(?<= )[-+]?[\d.]+", "", problem): problem for problem in problems}
        for kind, problem in kinds.items():
            if kind not in self._logged:
                self._node.get_logger().warning(problem)
        self._logged = set(kinds)

    def publish_status(self, estimate: Estimate, disagrees_with_slam: bool) -> None:
        status, pose = self.status, estimate.pose
        self._log_change(estimate)
        status.header = header(estimate.stamp_s, self._frame)
        status.status, status.reason = STATUS_CODES[estimate.status], estimate.reason
        status.hypotheses = len(estimate.hypotheses)
        status.heading_known = bool(pose and pose.has_heading)
        status.disagrees_with_slam = disagrees_with_slam
        if pose:
            status.best_guess = hypothesis_message(estimate.hypotheses[0])
        self._statuses.publish(status)

    def _log_change(self, estimate: Estimate) -> None:
        """A change within a second of the last is logged later, so the log ends on the truth."""
        if estimate.status is not self._logged_status and time.monotonic() >= self._next_log:
            self._logged_status, self._next_log = estimate.status, time.monotonic() + _LOG_EVERY_S
            self._node.get_logger().info(
                f"The status is {estimate.status.value}. {estimate.reason}"
            )
