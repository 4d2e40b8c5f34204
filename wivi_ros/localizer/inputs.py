"""What feeds the tracker: the signals that its model knows, and odometry."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from nav_msgs.msg import Odometry

from wivi.geometry.pose import IDENTITY, Pose
from wivi.locate.localizer import Localizer
from wivi.messages.geometry import pose_from_message, stamp_of
from wivi.model.manifest import Manifest
from wivi.signals.csi import Csi
from wivi.signals.observation import Observation
from wivi.track.tracker import Tracker
from wivi_ros.dds import sensor_qos
from wivi_ros.localizer.mismatch import camera_mismatches, wifi_mismatches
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
        self.odom_from_base: Pose | None = None
        """The newest odometry that the tracker got."""
        self.is_paused: Callable[[], bool] = lambda: False
        """While it is true, there is nothing to locate by."""
        self._odometry_stamp_s = -math.inf
        self._heard: set[str] = set()
        """The cameras that have sent an image."""
        self._mismatches: list[str] = []
        self._first_signal: float | None = None
        node.create_timer(0.5, self._select, clock=node.steady_clock)
        if settings.use_odometry:
            qos = sensor_qos(settings.reliability, 20)
            node.subscribe_to_sensor(Odometry, "odom", self._add_odometry, qos)

    def use(self, localizer: Localizer) -> None:
        """Subscribes to what the model knows. A track that is under way is kept."""
        manifest, settings = localizer.manifest, self._settings
        # Where packets are rare, the survey's windows were long, and so must a query's be.
        window_s = max(settings.max_csi_age_s, min(manifest.csi_window_s, _MAX_WINDOW_S))
        recent = self.signals.recent
        recent.max_ages = replace(recent.max_ages, csi_s=window_s)
        self._select(localizer.manifest)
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
        scans_s = self.signals.recent.max_ages.scan_s if SCAN in self.signals.wifi else 0.0
        return max(_MIN_SIGNAL_TIMEOUT_S, scans_s, 2 / self._settings.max_rate_hz)

    @property
    def topics(self) -> list[TopicHealth]:
        return [*self.signals.topics, *([self.odometry] if self._settings.use_odometry else [])]

    def problems(self) -> list[str]:
        now_s = self._node.now_s()
        problems = [topic.problem(now_s) for topic in self.topics] + self._mismatches
        if self.tracker:
            problems += camera_mismatches(self.tracker.localizer.model, self.signals.cameras, now_s)
            problems += self.tracker.problems()
        return list(filter(None, problems))

    def stamp_s(self) -> float | None:
        """That of the next observation; None while there is nothing to locate by."""
        if self.is_paused():
            return None
        now_s = self._node.now_s()
        stamp_s = self.signals.recent.stamp_s(now_s)
        if stamp_s is not None and self._first_signal is None:
            self._first_signal = time.monotonic()
        # WiFi often arrives first, and its rough pose should not precede the cameras' exact one.
        cameras = list(self.signals.cameras.values())
        early = time.monotonic() - (self._first_signal or 0.0) < _AWAIT_CAMERAS_S
        return None if early and not all(camera.is_ready() for camera in cameras) else stamp_s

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

    def await_odometry(self, stamp_s: float) -> bool:
        """Waits briefly for the odometry at a stamp. Returns False if it began after that stamp.

        Without it the tracker would answer with an untracked fix, which forgets the past.
        """
        deadline = time.monotonic() + _ODOMETRY_TOLERANCE_S
        while self.tracker and self.tracker.odometry_at(stamp_s) is None:
            lag_s = stamp_s - self._odometry_stamp_s
            if abs(lag_s) > _ODOMETRY_SILENT_S or time.monotonic() > deadline:
                break
            if lag_s < 0 and self.tracker.odometry_at(stamp_s) is None:
                return False
            time.sleep(0.005)
        return True

    def topics_of(self, observation: Observation) -> list[str]:
        cameras, wifi = dict(self.signals.cameras), dict(self.signals.wifi)
        healths = [cameras[f.camera].health for f in observation.frames if f.camera in cameras]
        heard = {CSI: observation.csi, SCAN: observation.scans}
        return [health.topic for health in healths + [wifi[t] for t in wifi if heard[t]]]

    def _select(self, manifest: Manifest | None = None) -> None:
        if manifest is None and self.tracker:
            manifest = self.tracker.localizer.manifest
        if manifest:
            surveyed = {CSI: manifest.csi_links, SCAN: manifest.access_points}
            wifi = [topic for topic in _WIFI_OF.get(manifest.method, surveyed) if surveyed[topic]]
            self.signals.select(self._settings.cameras or self._cameras_for(manifest), wifi)
            for camera in self.signals.cameras.values():
                camera.needs_colour = manifest.method.endswith("-paper")

    def _cameras_for(self, manifest: Manifest) -> list[str]:
        """The surveyed cameras. On a robot that has other cameras in their place, those."""
        surveyed, named = set(manifest.cameras), set(self._settings.topics_by_camera)
        now_s = self._node.now_s()
        self._heard |= {n for n, one in self.signals.cameras.items() if one.health.is_alive(now_s)}
        if surveyed <= self._heard:
            return sorted(surveyed and surveyed | named)
        present = self._heard.union(self.signals.published_cameras())
        is_other_robot = present - surveyed and surveyed - present
        return sorted(present if is_other_robot else surveyed | named)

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
        self.odom_from_base = pose @ (child_from_base or IDENTITY)
        self.tracker.add_odometry(stamp_s, self.odom_from_base)
        self._odometry_stamp_s = stamp_s
        self._on_odometry()
