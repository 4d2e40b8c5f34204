"""A summary of all that a robot published, in a bag or live."""

from __future__ import annotations

from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wivi.errors import WiviError
from wivi.geometry.history import Rigid
from wivi.messages.geometry import rigid_from_message, stamp_of
from wivi.recordings.bags.decoding import decode, header_stamp_s
from wivi.recordings.bags.records import Damage, Record, Topic
from wivi.recordings.bags.timeline import Arrivals, Timeline
from wivi.survey.slam import SlamLimits

IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
CSI = ("wivi_localization/msg/Csi", "rf_msgs/msg/Wifi")
SCANS = ("wivi_localization/msg/WifiScan",)
SIGNALS = IMAGES + CSI + SCANS
POSES = ("geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseWithCovarianceStamped")
ODOMETRY = ("nav_msgs/msg/Odometry",)
CAMERA_INFO = ("sensor_msgs/msg/CameraInfo",)
MAPS = ("nav_msgs/msg/OccupancyGrid",)
TF = ("tf2_msgs/msg/TFMessage",)
STATUS = ("wivi_localization/msg/Status",)
TYPES = SIGNALS + POSES + ODOMETRY + CAMERA_INFO + MAPS + TF + STATUS

BODY = "<body>"
"""The child frame in a pose topic's timeline, since a pose names none."""

_WIFI_KEPT = 100
_IMAGES_KEPT, _IMAGE_EVERY_S, _IMAGE_BYTES_KEPT = 40, 0.5, 64 << 20
_PLANAR = (0, 1, 5)


@dataclass
class Stream:
    """One topic's share of the traffic."""

    topic: Topic
    last: deque[Record]
    """The last message; for WiFi, and for the images of a live robot, the last few."""
    count: int = 0
    arrivals: Arrivals = field(default_factory=Arrivals)
    """Of a signal."""
    poses: Timeline = field(default_factory=Timeline)
    """Of a pose or odometry topic, from its header's frame to BODY."""
    uncertain: list[tuple[float, bool]] = field(default_factory=list)
    """When each pose with a covariance arrived, and whether that was too wide for a label."""

    @property
    def name(self) -> str:
        return self.topic.name

    def newest(self) -> Any:
        return decode(self.last[-1])


class Traffic:
    def __init__(self, keeps_images: bool = False) -> None:
        """`keeps_images` is for a live robot, whose messages cannot be read a second time."""
        self._keeps_images = keeps_images
        self.streams: dict[str, Stream] = {}
        self.damage: list[str] = []
        self.tf: dict[str, Timeline] = defaultdict(Timeline)
        """By the namespace of the topic."""
        self.tf_static: dict[str, dict[str, tuple[str, Rigid]]] = defaultdict(dict)
        """By namespace and child frame."""
        self.own_tf: set[str] = set()
        """The namespaces in which this package said that it publishes map→odom."""
        self.in_order = True
        """Whether the signals came in order of time, rather than one topic after another."""
        self._latest_s = 0.0

    def __len__(self) -> int:
        return sum(stream.count for stream in self.streams.values())

    def of(self, types: tuple[str, ...]) -> list[Stream]:
        """The topics of those types that had messages, by name."""
        found = (self.streams[name] for name in sorted(self.streams))
        return [stream for stream in found if stream.topic.type in types and stream.count]

    def add(self, item: Topic | Record | Damage) -> None:
        if isinstance(item, Damage):
            self.damage += [] if item.description in self.damage else [item.description]
        elif isinstance(item, Topic):
            kept = _WIFI_KEPT if item.type in CSI + SCANS else 1
            kept = _IMAGES_KEPT if self._keeps_images and item.type in IMAGES else kept
            self.streams.setdefault(item.name, Stream(item, deque(maxlen=kept)))
        else:
            stream = self.streams[item.topic.name]
            stream.count += 1
            if item.topic.type == stream.topic.type and item.topic.type in TYPES:
                self._keep(stream, item)
                try:
                    self._note(stream, item)
                except WiviError:
                    self.add(Damage(f"{stream.name} has damaged messages, which were skipped"))

    def _keep(self, stream: Stream, record: Record) -> None:
        if self._keeps_images and stream.topic.type in IMAGES and stream.last:
            if record.received_s // _IMAGE_EVERY_S == stream.last[-1].received_s // _IMAGE_EVERY_S:
                return
            if len(stream.last) * len(record.data) > _IMAGE_BYTES_KEPT:
                stream.last.popleft()
        stream.last.append(record)

    def _note(self, stream: Stream, record: Record) -> None:
        topic, received_s, _ = record
        if topic.type in SIGNALS:
            stream.arrivals.add(received_s, header_stamp_s(record))
            self.in_order &= received_s > self._latest_s - 1
            self._latest_s = max(self._latest_s, received_s)
        elif topic.type in POSES + ODOMETRY:
            message = decode(record)
            frame, rigid = message.header.frame_id, rigid_from_message(message)
            stream.poses.add(frame, BODY, received_s, stamp_of(message), rigid)
            if topic.kind == "PoseWithCovarianceStamped":
                covariance = np.reshape(message.pose.covariance, (6, 6))[np.ix_(_PLANAR, _PLANAR)]
                stream.uncertain.append((received_s, bool(SlamLimits().uncertainty(covariance))))
        elif topic.type in TF:
            for one in decode(record).transforms:
                parent, child = one.header.frame_id.lstrip("/"), one.child_frame_id.lstrip("/")
                rigid = rigid_from_message(one.transform)
                if topic.name.endswith("static"):
                    self.tf_static[topic.namespace][child] = parent, rigid
                else:
                    self.tf[topic.namespace].add(parent, child, received_s, stamp_of(one), rigid)
        elif topic.type in STATUS and decode(record).publishes_tf:
            self.own_tf.add(topic.namespace.removesuffix("/wivi"))
