"""The map, SLAM and the localizer's fixes, on their way to the validator."""

import logging
import math
from dataclasses import replace

from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import String
from wivi_localization.msg import Status

from wivi.errors import WiviError
from wivi.geometry.history import has_jumped_back
from wivi.messages.geometry import occupancy_from_message, seconds_of
from wivi.surveyor.collector import SensorInputs
from wivi.surveyor.validation import LabelValidator
from wivi_ros.dds import LATCHED, NO_SUBSCRIPTION_EVENTS
from wivi_ros.messages.geometry import hypothesis_from_message
from wivi_ros.messages.status import STATUS_OF_CODE
from wivi_ros.node import WiviNode

log = logging.getLogger(__name__)


class SlamInputs:
    def __init__(self, node: WiviNode, inputs: SensorInputs, validator: LabelValidator) -> None:
        self._node, self._inputs, self._validator = node, inputs, validator
        self._status: Status | None = None
        self._now_s = -math.inf
        node.create_subscription(OccupancyGrid, "map", self._on_map, LATCHED)
        self._statuses = node.create_subscription(Status, "wivi/status", self._on_status, LATCHED)
        node.create_subscription(String, "wivi/floor", self._on_floor, LATCHED)
        # AMCL latches its pose and is silent at rest; slam_toolbox does not latch.
        for qos in (LATCHED, 1):
            node.create_subscription(
                PoseWithCovarianceStamped,
                node.settings.slam_pose_topic,
                self._on_slam_pose,
                qos,
                event_callbacks=NO_SUBSCRIPTION_EVENTS,
            )

    @property
    def has_localizer(self) -> bool:
        return self._node.count_publishers(self._statuses.topic_name) > 0

    @property
    def is_localizer_unheard(self) -> bool:
        """Until its status comes, map→odom might be its own."""
        return self._status is None and self.has_localizer

    def update(self) -> None:
        """Passes the newest transforms to the validator."""
        before_s, self._now_s = self._now_s, self._node.now_s()
        if has_jumped_back(before_s, self._now_s):
            self._inputs.transforms.clear()
            self._inputs.signals.clear()
            self._validator.reset()
        if self._status and not self.has_localizer:
            self._status = None
        if self._status and self._status.publishes_tf:
            self._validator.see_own_tf(self._now_s)
        if reading := self._inputs.slam_now():
            self._validator.see_slam(reading, self._now_s)

    def _on_map(self, message: OccupancyGrid) -> None:
        try:
            self._validator.see_map(occupancy_from_message(message))
        except WiviError as error:
            log.error("%s", error)

    def _on_floor(self, message: String) -> None:
        self._validator.localizer_floor = message.data

    def _on_slam_pose(self, message: PoseWithCovarianceStamped) -> None:
        self._validator.trust.update_covariance(hypothesis_from_message(message.pose).covariance)

    def _on_status(self, status: Status) -> None:
        last, self._status, fix = self._status, status, status.last_fix
        if status.model_id:
            self._validator.health.follow_model(status.model_id)
        if not fix.signals or (last and last.last_fix.number == fix.number):
            return
        self.update()
        stamp_s = seconds_of(fix.stamp)
        if slam := self._inputs.slam_at(stamp_s):
            guess = hypothesis_from_message(fix.pose) if fix.hypotheses else None
            if guess:
                floor = self._validator.localizer_floor
                guess = replace(guess, pose=replace(guess.pose, floor=floor))
            self._validator.see_answer(
                STATUS_OF_CODE[fix.status], guess, fix.hypotheses > 1, slam, stamp_s, self._now_s
            )
