"""In place of AMCL: publishing map→odom."""

import time
from collections import deque
from collections.abc import Callable

from tf2_msgs.msg import TFMessage

from wivi.geometry.pose import Pose
from wivi.locate.estimate import Estimate
from wivi_ros.localizer.inputs import Inputs
from wivi_ros.localizer.trust import objection
from wivi_ros.messages.geometry import transform_message
from wivi_ros.node import WiviNode
from wivi_ros.transforms import TransformListener

RATE_HZ = 20.0
_MAX_AGE_S = 1.0
_RIVAL_SHOWN_S = 5.0


class MapToOdom:
    """Stops whenever the pose cannot be trusted, so that Nav2 halts the robot."""

    def __init__(
        self,
        node: WiviNode,
        inputs: Inputs,
        transforms: TransformListener,
        estimate: Callable[[], Estimate],
    ) -> None:
        self._node, self._inputs, self._estimate = node, inputs, estimate
        self._settings, self._buffer = node.settings, transforms.buffer
        self._link = f"{node.settings.map_frame}->{node.settings.odom_frame}"
        self._publisher = node.create_publisher(TFMessage, "/tf", 100)
        self._sent: deque[tuple[int, int]] = deque(maxlen=1000)
        self._objection, self._rival, self._rival_until = "", "", 0.0
        transforms.watchers.append(self._look_for_rival)
        node.create_timer(1 / RATE_HZ, self._publish)

    def problems(self) -> list[str]:
        problems = [f"{self._link} is not published: {self._objection}"] if self._objection else []
        if time.monotonic() < self._rival_until:
            problems.append(
                f"Something else publishes {self._rival} too, which makes the robot jump. "
                "Stop AMCL or SLAM, or set publish_tf to false."
            )
        return problems

    def _publish(self) -> None:
        estimate, now_s, settings = self._estimate(), self._node.now_s(), self._settings
        self._objection = objection(estimate, settings.max_sigma_m)
        if self._objection or estimate.pose is None:
            return
        odom_from_base = self._odom_from_base(estimate.stamp_s)
        if odom_from_base is None or now_s - estimate.stamp_s > _MAX_AGE_S:
            self._objection = f"there is no fresh odometry in the frame {settings.odom_frame}."
            return
        transform = transform_message(
            settings.map_frame,
            settings.odom_frame,
            now_s + settings.transform_tolerance,
            estimate.pose @ odom_from_base.inverse(),
        )
        self._sent.append((transform.header.stamp.sec, transform.header.stamp.nanosec))
        self._publisher.publish(TFMessage(transforms=[transform]))

    def _odom_from_base(self, stamp_s: float) -> Pose | None:
        """TF's own, which an EKF may publish and which then differs from the topic's."""
        frames, tracker = (
            (self._settings.odom_frame, self._settings.base_frame),
            self._inputs.tracker,
        )
        if tracker is None or (tracked := tracker.odometry_at(stamp_s)) is None:
            return None
        if self._buffer.newest_stamp_s(*frames) is not None:
            return self._buffer.pose(*frames, stamp_s)
        return tracked if self._inputs.odometry_frame == frames[0] else None

    def _look_for_rival(self, message: TFMessage) -> None:
        for transform in message.transforms:
            stamp, child = transform.header.stamp, transform.child_frame_id.lstrip("/")
            ours = child != self._settings.odom_frame or (stamp.sec, stamp.nanosec) in self._sent
            if not ours:
                self._rival = f"{transform.header.frame_id}->{child}"
                self._rival_until = time.monotonic() + _RIVAL_SHOWN_S
