"""The subscriptions of one camera."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.subscription import Subscription
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from wivi.errors import WiviError
from wivi.geometry.camera import Camera
from wivi.geometry.transforms import TransformBuffer
from wivi.messages.geometry import camera_from_message, is_calibrated, stamp_of
from wivi.messages.image import frame_from_message
from wivi.signals.frame import Frame
from wivi.signals.recent import MAX_EARLY_S
from wivi_ros.dds import sensor_qos
from wivi_ros.node import WiviNode
from wivi_ros.topic_health import TopicHealth


class _OnceASecond(ReentrantCallbackGroup):
    """Keeps a subscription out of the executor's way; meanwhile DDS holds its newest message."""

    _next = 0.0

    def can_execute(self, entity: Any) -> bool:
        return time.monotonic() >= self._next

    def ending_execution(self, entity: Any) -> None:
        self._next = time.monotonic() + 1.0


@dataclass(frozen=True)
class CameraTopics:
    """The full names of one camera's topics."""

    images: dict[type, str]
    """By message type: those that may be subscribed to, with the preferred one first."""
    info: str

    @classmethod
    def of(cls, node: WiviNode, name: str) -> "CameraTopics":
        default, given = f"camera_{name}/image_raw", node.settings.topics_by_camera.get(name)
        transport = node.settings.image_transport
        if given and given.endswith("/compressed"):
            given, transport = given.removesuffix("/compressed"), "compressed"
        raw = node.resolve_topic_name(given or default)
        # The compressed topic follows a remapping of the raw one, as in image_transport.
        is_default = raw == node.resolve_topic_name(default, only_expand=True)
        compressed = node.resolve_topic_name(f"{default if is_default else raw}/compressed")
        images = {"raw": {Image: raw}, "compressed": {CompressedImage: compressed}}.get(
            transport, {Image: raw, CompressedImage: compressed}
        )
        folder = raw.rpartition("/")[0] if given else f"camera_{name}"
        return cls(dict(images), node.resolve_topic_name(f"{folder}/camera_info"))


class CameraInput:
    """Hands each frame's stamp to `on_frame`, with a function that converts it if it is wanted."""

    def __init__(
        self,
        node: WiviNode,
        name: str,
        transforms: TransformBuffer,
        on_frame: Callable[[str, float, Callable[[], Frame | None]], None],
    ) -> None:
        self._node, self._name, self._transforms, self._on_frame = node, name, transforms, on_frame
        self._settings = settings = node.settings
        self.topics = topics = CameraTopics.of(node, name)
        self._topics, self._types = topics.images, tuple(topics.images)
        age_s = settings.max_frame_age_s
        self.health = TopicHealth(
            node, self._topics[self._types[0]], age_s, max(2.0, 2 * age_s), MAX_EARLY_S
        )
        self.calibration: Camera | None = None
        """From camera_info and TF, once both have come."""
        self.needs_colour = True
        self._info: CameraInfo | None = None
        self._images: dict[type, Subscription] = {}
        self._infos = node.subscribe_to_sensor(
            CameraInfo,
            topics.info,
            self._on_info,
            sensor_qos(settings.reliability, 1),
            callback_group=_OnceASecond(),
        )
        self._subscribe(self._types)

    def check(self) -> None:
        """Call now and then. While no image comes, either transport may bring it back."""
        if not self.health.is_alive(self._node.now_s()):
            self._subscribe(self._types)

    def is_ready(self) -> bool:
        """Whether images arrive, and the calibration too if the driver publishes one."""
        is_complete = self.calibration or not self._node.count_publishers(self.topics.info)
        return bool(is_complete) and self.health.is_alive(self._node.now_s())

    def close(self) -> None:
        self._subscribe(())
        self._node.destroy_subscription(self._infos)

    def _subscribe(self, types: tuple[type, ...]) -> None:
        for kind in [kind for kind in self._images if kind not in types]:
            self._node.destroy_subscription(self._images.pop(kind))
        for kind in [kind for kind in types if kind not in self._images]:
            qos = sensor_qos(self._settings.reliability, 1)
            self._images[kind] = self._node.subscribe_to_sensor(
                kind, self._topics[kind], self._on_image, qos
            )

    def _on_image(self, message: Image | CompressedImage) -> None:
        if isinstance(message, Image) and len(self._images) > 1:
            self._subscribe((Image,))  # Spares the driver the compressing.
        self.health.topic = self._topics[type(message)]
        self.health.heard(stamp_of(message), self._node.now_s())
        if self.calibration is None:
            self._calibrate()
        self._on_frame(self._name, stamp_of(message), cache(partial(self._frame, message)))

    def _frame(self, message: Image | CompressedImage) -> Frame | None:
        try:
            return frame_from_message(self._name, message, self.calibration, self.needs_colour)
        except WiviError as error:
            self.health.fault(str(error))
            return None

    def _on_info(self, info: CameraInfo) -> None:
        self._info = info if is_calibrated(info) else None
        self._calibrate()

    def _calibrate(self) -> None:
        if self._info is None:
            return
        mount = self._transforms.lookup(self._settings.base_frame, self._info.header.frame_id)
        if mount is None:
            return
        try:
            camera = camera_from_message(self._info, mount, "image_rect" in self.health.topic)
        except WiviError as error:
            self.health.fault(str(error))
            return
        if camera != self.calibration:  # An equal one has its matrices cached.
            self.calibration = camera
