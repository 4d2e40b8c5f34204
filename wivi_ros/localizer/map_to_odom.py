"""In place of AMCL: publishing map→odom."""

import time
from collections import deque
from collections.abc import Callable

from tf2_msgs.msg import TFMessage

from wivi.estimate import Estimate
from wivi.geometry.pose import Pose
from wivi_ros.localizer.inputs import Inputs
from wivi_ros.messages.geometry import transform_message
from wivi_ros.node import WiviNode
from wivi_ros.transforms import TransformListener

RATE_HZ = 20.0
_MAX_AGE_S = 1.0
_RIVAL_SHOWN_S = 5.0


class MapToOdom:
    """Stops whenever the pose cannot be trusted, which is when `objection` gives a reason."""

    def __init__(
        self,
        node: WiviNode,
        inputs: Inputs,
        transforms: TransformListener,
        estimate: Callable[[], Estimate],
        objection: Callable[[Estimate], str],
    ) -> None:
        self._node, self._inputs, self._estimate = node, inputs, estimate
        self._objection_to = objection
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
        self._objection = self._objection_to(estimate)
        if self._objection or estimate.pose is None:
            return
        map_from_odom = self._map_from_odom(estimate.pose, estimate.stamp_s, now_s)
        if map_from_odom is None:
            self._objection = f"there is no fresh odometry in the frame {settings.odom_frame}."
            return
        dated_s = now_s + settings.transform_tolerance
        message = transform_message(settings.map_frame, settings.odom_frame, dated_s, map_from_odom)
        self._sent.append((message.header.stamp.sec, message.header.stamp.nanosec))
        self._publisher.publish(TFMessage(transforms=[message]))

    def _map_from_odom(self, pose: Pose, stamp_s: float, now_s: float) -> Pose | None:
        """TF's odom may come from an EKF, and then differs from the topic's, which is "wheels"."""
        odom, base = self._settings.odom_frame, self._settings.base_frame
        tracker, in_tf_s = self._inputs.tracker, self._buffer.newest_stamp_s(odom, base)
        common_s = stamp_s if in_tf_s is None else min(stamp_s, in_tf_s)
        if tracker is None or now_s - common_s > _MAX_AGE_S:
            return None
        wheels_now, wheels_then = tracker.odometry_at(stamp_s), tracker.odometry_at(common_s)
        if wheels_now is None or wheels_then is None:
            return None
        map_from_wheels = pose @ wheels_now.inverse()
        if in_tf_s is None:
            return map_from_wheels if self._inputs.odometry_frame == odom else None
        odom_from_base = self._buffer.pose(odom, base, common_s)
        return odom_from_base and map_from_wheels @ wheels_then @ odom_from_base.inverse()

    def _look_for_rival(self, message: TFMessage) -> None:
        for transform in message.transforms:
            stamp, child = transform.header.stamp, transform.child_frame_id.lstrip("/")
            ours = child != self._settings.odom_frame or (stamp.sec, stamp.nanosec) in self._sent
            if not ours:
                self._rival = f"{transform.header.frame_id}->{child}"
                self._rival_until = time.monotonic() + _RIVAL_SHOWN_S
