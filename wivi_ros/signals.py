"""The subscriptions to cameras, CSI and scans, which the localizers and the surveyor share."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from rclpy.subscription import Subscription
from wivi_localization import msg

from wivi.errors import WiviError
from wivi.messages.geometry import stamp_of
from wivi.messages.image import parse_camera_topics
from wivi.messages.wifi import csi_from_message, scan_from_message
from wivi.signals.frame import Frame
from wivi.signals.observation import Observation
from wivi.signals.recent import MaxAges, RecentSignals
from wivi_ros.camera_input import CameraInput, CameraTopics
from wivi_ros.dds import RELIABILITIES, sensor_qos
from wivi_ros.node import NodeSettings, WiviNode
from wivi_ros.parameters import parameter
from wivi_ros.topic_health import TopicHealth
from wivi_ros.transforms import TransformListener

CSI, SCAN = "wifi/csi", "wifi/scan"
_WIFI_TOLERANCE_S = 1.0
_SLOWEST_SCANS_S = 15.0


@dataclass(frozen=True)
class SignalSettings(NodeSettings):
    cameras: tuple[str, ...] = parameter(
        (), "Names of the cameras to use. If the list is empty, all cameras are used."
    )
    camera_topics: tuple[str, ...] = parameter(
        (), "NAME:=TOPIC for each camera whose images are not on camera_NAME/image_raw."
    )
    image_transport: str = parameter(
        "auto",
        "Whether to subscribe to raw or compressed images. auto uses raw images if both are "
        "published.",
        choices=("auto", "raw", "compressed"),
    )
    reliability: str = parameter(
        "best_effort",
        "QoS reliability of the subscriptions to sensors. best_effort works with every publisher.",
        choices=RELIABILITIES,
    )
    max_frame_age_s: float = parameter(
        MaxAges.frame_s, "Maximum age of a usable image, in seconds since its arrival.", 0.05, 10
    )
    max_csi_age_s: float = parameter(
        MaxAges.csi_s, "Maximum age of usable CSI, in seconds since its capture.", 0.05, 60
    )
    max_scan_age_s: float = parameter(
        MaxAges.scan_s,
        "Maximum age of a usable WiFi scan, in seconds. If scans come less often, each is used "
        "until the next is due, for up to 15 s.",
        0.05,
        60,
    )
    map_frame: str = parameter("map", "TF frame of the map, in which all poses are given.")
    odom_frame: str = parameter("odom", "TF frame of the odometry.")
    base_frame: str = parameter(
        "base_link", "TF frame of the robot's base, whose pose is estimated."
    )

    def __post_init__(self) -> None:
        for name in [*self.cameras, *self.topics_by_camera]:
            _check_camera_name(name)

    @property
    def topics_by_camera(self) -> dict[str, str]:
        """`camera_topics`, from each name to its image topic."""
        return parse_camera_topics(self.camera_topics)


def _check_camera_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9]+(_[A-Za-z0-9]+)*", name):
        raise WiviError(
            f"The camera name '{name}' cannot be part of a topic name. A camera's name may hold "
            "only letters, digits and single underscores."
        )


class SignalSubscriptions:
    """Keeps the latest of each signal, with its stamp on the node's clock.

    It takes those named to `select`, or after `discover` whatever is published.
    """

    def __init__(
        self,
        node: WiviNode,
        settings: SignalSettings,
        transforms: TransformListener,
        on_signal: Callable[[], None] = lambda: None,
    ) -> None:
        self._node, self._settings, self._transforms = node, settings, transforms
        self._on_signal, self._discover = on_signal, False
        ages = MaxAges(settings.max_frame_age_s, settings.max_csi_age_s, settings.max_scan_age_s)
        self.recent = RecentSignals(ages)
        self.cameras: dict[str, CameraInput] = {}
        self.wifi: dict[str, TopicHealth] = {}
        self._subscriptions: dict[str, Subscription] = {}
        node.create_timer(0.5, self._check, clock=node.steady_clock)

    @property
    def topics(self) -> list[TopicHealth]:
        return [*(camera.health for camera in self.cameras.values()), *self.wifi.values()]

    def observation(self) -> Observation:
        """The signals that are fresh now."""
        return self.recent.observation(self._node.now_s())

    def clear(self) -> None:
        """For when the clock has jumped back."""
        self.recent.clear()
        for topic in self.topics:
            topic.forget_times()

    def discover(self, on: bool) -> None:
        """Takes whatever signals are published from now on, or else none at all."""
        self._discover = on
        if on:
            self._check()
        else:
            self.select((), ())
            self.recent.clear()

    def published_cameras(self) -> list[str]:
        """The names of the cameras in `camera_topics`, and of those in the node's namespace."""
        namespace = re.escape(self._node.get_namespace().rstrip("/"))
        image = re.compile(rf"{namespace}/camera_(\w+)/image_raw(/compressed)?")
        matches = (image.fullmatch(topic) for topic, _ in self._node.get_topic_names_and_types())
        named = self._settings.topics_by_camera
        taken = {t for name in named for t in CameraTopics.of(self._node, name).images.values()}
        found = {
            m[1]
            for m in matches
            if m
            and not taken & {m[0], m[0].removesuffix("/compressed"), f"{m[0]}/compressed"}
            and self._node.count_publishers(m[0])
        }
        return sorted({*named, *found})

    def select(self, cameras: Iterable[str], wifi: Iterable[str]) -> None:
        """Subscribes to these cameras and to these of CSI and SCAN, and to no others."""
        cameras, wifi = list(cameras), list(wifi)
        for name in cameras:
            _check_camera_name(name)
        for name in self.cameras.keys() - cameras:
            self.cameras.pop(name).close()
        for topic in self.wifi.keys() - wifi:
            self._node.destroy_subscription(self._subscriptions.pop(topic))
            del self.wifi[topic]
        for name in [name for name in cameras if name not in self.cameras]:
            self.cameras[name] = CameraInput(self._node, name, self._transforms.buffer, self._frame)
        for topic in [topic for topic in wifi if topic not in self.wifi]:
            kind, callback, silent_after_s = {
                CSI: (msg.Csi, self._csi, max(3.0, 2 * self._settings.max_csi_age_s)),
                SCAN: (msg.WifiScan, self._scan, 2 * self._settings.max_scan_age_s),
            }[topic]
            self.wifi[topic] = TopicHealth(self._node, topic, _WIFI_TOLERANCE_S, silent_after_s)
            qos = sensor_qos(self._settings.reliability, 20)
            self._subscriptions[topic] = self._node.subscribe_to_sensor(kind, topic, callback, qos)

    def _check(self) -> None:
        if self._discover:
            node = self._node
            wifi = (t for t in (CSI, SCAN) if node.count_publishers(node.resolve_topic_name(t)))
            cameras = self._settings.cameras or {*self.cameras, *self.published_cameras()}
            self.select(cameras, {*self.wifi, *wifi})
        for camera in self.cameras.values():
            camera.check()

    def _frame(self, camera: str, stamp_s: float, load: Callable[[], Frame | None]) -> None:
        # One that is dated far ahead would otherwise pass for fresh when its time comes.
        now_s = self._node.now_s()
        if stamp_s - now_s <= self._settings.max_frame_age_s:
            self.recent.add_frame(camera, stamp_s, load, arrived_s=now_s)
            self._on_signal()

    # WiFi often comes from a computer of its own, and needs no exact timing, so a steady offset
    # of its clock is corrected here. The offset of a camera is estimated from its images instead.

    def _csi(self, message: msg.Csi) -> None:
        health, now_s = self.wifi[CSI], self._node.now_s()
        try:
            burst = csi_from_message(message)
        except WiviError as error:
            health.heard(now_s, now_s)
            health.fault(str(error))
            return
        health.heard(float(burst.stamps_s[-1]), now_s, burst.receiver)
        if (shift_s := health.correction_s(burst.receiver)) is not None:
            self.recent.add_csi(replace(burst, stamps_s=burst.stamps_s + shift_s))
            self._on_signal()

    def _scan(self, message: msg.WifiScan) -> None:
        health, scan = self.wifi[SCAN], scan_from_message(message)
        health.heard(stamp_of(message), self._node.now_s())
        if (shift_s := health.correction_s()) is not None:
            scan = replace(scan, stamp_s=scan.stamp_s + shift_s)
            # NetworkManager allows one scan in 8 s. A scan must last until the next one is due.
            due_s = self._node.now_s() - scan.stamp_s + health.period_s + _WIFI_TOLERANCE_S
            age_s = max(self._settings.max_scan_age_s, min(due_s, _SLOWEST_SCANS_S))
            self.recent.max_ages = replace(self.recent.max_ages, scan_s=age_s)
            self.recent.add_scan(scan)
            self._on_signal()
