"""What feeds the tracker: the signals that its model knows, and odometry."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from nav_msgs.msg import Odometry

from wivi.errors import WiviError
from wivi.geometry.pose import IDENTITY
from wivi.locate.localizer import Localizer
from wivi.messages.geometry import pose_from_message, stamp_of
from wivi.signals.csi import Csi
from wivi.signals.observation import Observation
from wivi.track.tracker import Tracker
from wivi_ros.dds import sensor_qos
from wivi_ros.localizer.mismatch import camera_mismatch, wifi_mismatches
from wivi_ros.localizer.settings import LocalizerSettings
from wivi_ros.node import WiviNode
from wivi_ros.signals import CSI, SCAN, SignalSubscriptions
from wivi_ros.topic_health import TopicHealth
from wivi_ros.transforms import TransformListener

_ODOMETRY_TOLERANCE_S, _ODOMETRY_SILENT_S = 0.5, 2.0
_MIN_SIGNAL_TIMEOUT_S = 3.0
_AWAIT_CAMERAS_S = 1.0
_MAX_WINDOW_S = 60.0
_STILL_WITHIN_M = 0.1
# The WiFi that a method reads, where that is not all that the survey had.
_WIFI_OF = {"lrf-wivi-paper": {CSI}, "jvwl-paper": {SCAN}}


class Inputs:
    def __init__(
        self,
        node: WiviNode[LocalizerSettings],
        transforms: TransformListener,
        on_odometry: Callable[[], None],
    ) -> None:
        self._node, self._transforms, self._on_odometry = node, transforms, on_odometry
        self._settings = settings = node.settings
        self.arrived = threading.Event()
        self.signals = SignalSubscriptions(node, settings, transforms, self.arrived.set)
        self.tracker: Tracker | None = None
        self.odometry = TopicHealth(node, "odom", _ODOMETRY_TOLERANCE_S, _ODOMETRY_SILENT_S)
        self.odometry_frame = ""
        self._mismatches: list[str] = []
        self._first_signal: float | None = None
        if settings.use_odometry:
            qos = sensor_qos(settings.reliability, 20)
            node.create_subscription(Odometry, "odom", self._add_odometry, qos)

    def use(self, localizer: Localizer) -> None:
        """Subscribes to what the model knows. A track that is under way is kept."""
        manifest, settings = localizer.manifest, self._settings
        if unknown := set(settings.cameras) - set(manifest.cameras):
            raise WiviError(
                f"The model {localizer.model.folder} has no camera '{min(unknown)}'. "
                f"Its cameras are: {', '.join(manifest.cameras) or 'none'}."
            )
        surveyed = {CSI: manifest.csi_links, SCAN: manifest.access_points}
        wifi = [topic for topic in _WIFI_OF.get(manifest.method, surveyed) if surveyed[topic]]
        self.signals.select(settings.cameras or manifest.cameras, wifi)
        # Where packets are rare, the survey's windows were long, and so must a query's be.
        window_s = max(settings.max_csi_age_s, min(manifest.csi_window_s, _MAX_WINDOW_S))
        recent = self.signals.recent
        recent.max_ages = replace(recent.max_ages, csi_s=window_s)
        if self.tracker:
            self.tracker.localizer = localizer
        else:
            self.tracker = Tracker(localizer, settings)

    def forget_track(self) -> None:
        """Starts a new tracker, by which answers of the old one are told apart."""
        if self.tracker:
            self.tracker = Tracker(self.tracker.localizer, self._settings)

    def forget_all(self) -> None:
        self.signals.clear()
        self._first_signal = None
        self.odometry.forget_times()
        self.forget_track()

    @property
    def signal_timeout_s(self) -> float:
        """How long a fix stands by itself: until the next one is overdue."""
        scans_s = self._settings.max_scan_age_s if SCAN in self.signals.wifi else 0.0
        return max(_MIN_SIGNAL_TIMEOUT_S, scans_s, 2 / self._settings.max_rate_hz)

    @property
    def topics(self) -> list[TopicHealth]:
        return [*self.signals.topics, *([self.odometry] if self._settings.use_odometry else [])]

    def problems(self) -> list[str]:
        now_s = self._node.now_s()
        problems = [topic.problem(now_s) for topic in self.topics] + self._mismatches
        cameras = self.signals.cameras.values()
        if self.tracker and not all(camera.health.is_alive(now_s) for camera in cameras):
            published = self.signals.published_cameras()
            problems.append(camera_mismatch(self.tracker.localizer.model, published))
        return list(filter(None, problems))

    def stamp_s(self) -> float | None:
        """That of the next observation; None while there is nothing to locate by."""
        now_s = self._node.now_s()
        stamp_s = self.signals.recent.stamp_s(now_s)
        if stamp_s is not None and self._first_signal is None:
            self._first_signal = time.monotonic()
        # WiFi often arrives first, and its rough pose should not precede the cameras' exact one.
        cameras = list(self.signals.cameras.values())
        early = time.monotonic() - (self._first_signal or 0.0) < _AWAIT_CAMERAS_S
        return None if early and not all(c.health.is_alive(now_s) for c in cameras) else stamp_s

    def observation(self) -> Observation:
        """The fresh signals, less the WiFi that may have been heard somewhere else."""
        observation, tracker = self.signals.observation(), self.tracker
        if tracker is None or not observation:
            return observation
        self._mismatches = wifi_mismatches(tracker.localizer.model, observation)
        scans = observation.scans
        if tracker.odometry_at(observation.stamp_s) is None:
            scans = scans[-1:]
        csi_health = self.signals.wifi.get(CSI)
        heard = observation.csi if csi_health and csi_health.is_alive(observation.stamp_s) else ()
        windows = (self._heard_here(tracker, window, observation.stamp_s) for window in heard)
        return replace(observation, csi=tuple(filter(None, windows)), scans=scans)

    def topics_of(self, observation: Observation) -> list[str]:
        cameras, wifi = dict(self.signals.cameras), dict(self.signals.wifi)
        healths = [cameras[f.camera].health for f in observation.frames if f.camera in cameras]
        heard = {CSI: observation.csi, SCAN: observation.scans}
        return [health.topic for health in healths + [wifi[t] for t in wifi if heard[t]]]

    def _heard_here(self, tracker: Tracker, window: Csi, stamp_s: float) -> Csi:
        """The recent packets, and of a long window those since the robot last moved."""
        first = int(np.searchsorted(window.stamps_s, stamp_s - self._settings.max_csi_age_s))
        here = tracker.odometry_at(stamp_s)
        while first and here:
            then = tracker.odometry_at(float(window.stamps_s[first - 1]))
            if then is None or then.distance_to(here) > _STILL_WITHIN_M:
                return window[first:]
            first -= 1
        return window

    def _add_odometry(self, message: Odometry) -> None:
        stamp_s, now_s = stamp_of(message), self._node.now_s()
        self.odometry.heard(stamp_s, now_s)
        pose, self.odometry_frame = pose_from_message(message), message.header.frame_id.lstrip("/")
        if not math.isfinite(pose.x + pose.y + pose.z + pose.yaw_rad):
            self.odometry.fault("A pose is not finite.")
            return
        stray = self.odometry.is_skewed or abs(now_s - stamp_s) > _ODOMETRY_SILENT_S
        if self.tracker is None or stray:
            return
        child, base = message.child_frame_id, self._settings.base_frame
        child_from_base = self._transforms.buffer.pose(child, base) if child != base else None
        self.tracker.add_odometry(stamp_s, pose @ (child_from_base or IDENTITY))
        self._on_odometry()
