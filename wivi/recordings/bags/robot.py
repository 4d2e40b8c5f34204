"""One robot's sensors, picked out of the traffic by their types."""

from __future__ import annotations

from array import array
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from statistics import median

from wivi.errors import WiviError
from wivi.geometry.camera import Camera
from wivi.geometry.occupancy import OccupancyMap
from wivi.messages.geometry import occupancy_from_message
from wivi.messages.image import frame_from_message, parse_camera_topics
from wivi.messages.wifi import csi_from_message, csi_from_wiros, scan_from_message
from wivi.recordings.bags.cameras import find_calibration, find_cameras
from wivi.recordings.bags.decoding import decode, header_stamp_s
from wivi.recordings.bags.motion import Motion
from wivi.recordings.bags.namespaces import Namespace
from wivi.recordings.bags.options import BagOptions
from wivi.recordings.bags.records import Record
from wivi.recordings.bags.traffic import CSI, IMAGES, MAPS, SCANS, Stream, Traffic
from wivi.signals.csi import Csi
from wivi.signals.frame import Frame
from wivi.signals.scan import Scan

MAX_DELAY_S = 5.0
"""A stamp further than this from its message's arrival was made by another clock."""
USUAL_DELAY_S = 0.12
"""From a camera's exposure to the arrival of its image."""


class Robot:
    def __init__(
        self, traffic: Traffic, options: BagOptions, rig: Mapping[str, Camera] | None = None
    ) -> None:
        self.traffic = traffic
        self.namespace = Namespace(traffic, options.namespace)
        self.motion = Motion(traffic, self.namespace, options)
        self.named_topics = parse_camera_topics(options.camera_topics)
        self.cameras = find_cameras(self.namespace, self.named_topics)
        self.camera_on = {stream.name: camera for camera, stream in self.cameras.items()}
        self.csi = self.namespace.streams(CSI)
        self.scans = self.namespace.streams(SCANS)
        self.signals = [*self.cameras.values(), *self.csi, *self.scans]
        self.skews_s = {stream.name: self._skew_s(stream) for stream in self.signals}
        """How far each topic's stamps are ahead of the robot's clock on arrival; None if zero."""
        self.calibrations: dict[str, Camera] = {}
        self.uncalibrated: dict[str, str] = {}
        """For each other camera, what is missing."""
        for name, stream in self.cameras.items():
            try:
                given = (rig or {}).get(name.lower())
                self.calibrations[name] = given or find_calibration(
                    stream, self.namespace, self.motion
                )
            except WiviError as error:
                self.uncalibrated[name] = str(error)

    @property
    def map_topic(self) -> Stream | None:
        """Costmaps and masks have the same type as the map."""
        return next((s for s in self.namespace.streams(MAPS) if s.name.endswith("/map")), None)

    def occupancy(self) -> OccupancyMap | None:
        return occupancy_from_message(self.map_topic.newest()) if self.map_topic else None

    def lacks(self, labels: bool) -> list[str]:
        """What a survey needs, or without `labels` a query, that the robot did not publish."""
        lacks = []
        if not self.signals:
            lacks.append("a signal: camera images, CSI or WiFi scans")
        if labels and not self.motion.label_source:
            own = ", other than from this package's own localizer" if self.motion.own_tf else ""
            lacks.append(
                f"poses in the map: the transform {self.motion.map_frame or 'map'}→"
                f"{self.motion.base_frame} on /tf, or a pose topic such as amcl_pose{own}"
            )
        return lacks

    def frame_period_s(self) -> float | None:
        """The usual time between two frames of the fastest camera."""
        clock, periods_s = self.motion.clock, []
        for stream in self.cameras.values():
            stamps_s = stream.arrivals.stamps_s[:500]
            if self.skews_s[stream.name] is None:
                stamps_s = array("d", map(clock.now_s, stream.arrivals.received_s[:500]))
            if steps_s := [b - a for a, b in pairwise(stamps_s) if b > a]:
                periods_s.append(median(steps_s))
        return min(periods_s, default=None)

    def early_s(self, topic: str) -> float:
        """How much older a topic's stamps are on arrival than a camera's usual delay explains."""
        skew_s = self.skews_s[topic] or 0.0
        return max(-skew_s - USUAL_DELAY_S, 0.0) if abs(skew_s) <= MAX_DELAY_S else 0.0

    def captured_s(self, record: Record) -> float | None:
        """A signal's stamp on the robot's clock; None for one that strays from its topic's rule."""
        now_s, stamp_s = self.motion.clock.now_s(record.received_s), header_stamp_s(record)
        skew_s = self.skews_s[record.topic.name]
        if skew_s is None or (stamp_s == 0 and now_s > MAX_DELAY_S):
            return now_s
        if abs(skew_s) > MAX_DELAY_S:
            return stamp_s - skew_s if abs(stamp_s - skew_s - now_s) < 0.5 else now_s
        return stamp_s if abs(stamp_s - now_s) <= MAX_DELAY_S else None

    def signal(self, record: Record, stamp_s: float) -> Frame | Csi | Scan:
        """The message's value, moved in time so that its header would say `stamp_s`."""
        if record.topic.type in IMAGES:
            return self.frame(record, stamp_s)
        message, shift_s = decode(record), stamp_s - header_stamp_s(record)
        if record.topic.type in SCANS:
            scan = scan_from_message(message)
            return replace(scan, stamp_s=scan.stamp_s + shift_s)
        try:
            csi = (csi_from_message if record.topic.kind == "Csi" else csi_from_wiros)(message)
        except AttributeError as error:
            raise WiviError(f"{record.topic.type} is not as WiROS defines it: {error}.") from error
        receiver = csi.receiver or (record.topic.name if len(self.csi) > 1 else "")
        return replace(csi, stamps_s=csi.stamps_s + shift_s, receiver=receiver)

    def frame(self, record: Record, stamp_s: float) -> Frame:
        camera = self.camera_on[record.topic.name]
        frame = frame_from_message(camera, decode(record), self.calibrations.get(camera))
        return replace(frame, stamp_s=stamp_s)

    def _skew_s(self, stream: Stream) -> float | None:
        every = slice(None, None, len(stream.arrivals) // 200 + 1)
        times = zip(stream.arrivals.received_s[every], stream.arrivals.stamps_s[every], strict=True)
        skews_s = [stamp - self.motion.clock.now_s(received) for received, stamp in times if stamp]
        return median(skews_s) if skews_s else None
