"""Where the robot was: in the map by TF or a pose topic, and by its odometry."""

from bisect import bisect_left
from collections.abc import Callable
from functools import partial

import numpy as np

from wivi.errors import WiviError
from wivi.geometry.pose import Pose
from wivi.geometry.transforms import is_odom_frame
from wivi.recordings.bags.namespaces import BASE_FRAMES, Namespace
from wivi.recordings.bags.options import BagOptions
from wivi.recordings.bags.timeline import Arrivals
from wivi.recordings.bags.traffic import BODY, ODOMETRY, POSES, Stream, Traffic

Trajectory = Callable[[float], Pose | None]
"""The robot's pose at a stamp, if it is known."""

MAX_RECKONING_M = 1.0
"""How far odometry may carry a pose from a pose topic."""

# Where the robot should go, where someone guessed that it was, and this package's own answers.
_NOT_LABELS = ("goal", "initial", "target", "setpoint", "waypoint", "dock", "/wivi/", "marker")


class Motion:
    def __init__(self, traffic: Traffic, namespace: Namespace, options: BagOptions) -> None:
        self.namespace = namespace
        source = next((name for name in (namespace.name, "") if name in traffic.tf), None)
        self.tf = traffic.tf[min(traffic.tf, default="") if source is None else source]
        self._static = {**traffic.tf_static[""], **traffic.tf_static[source or namespace.name]}
        for buffer in self.tf.buffers:
            for child, (parent, rigid) in self._static.items():
                if child not in self.tf.parents:
                    buffer.add(parent, child, None, rigid)
        self._parents = {child: link[0] for child, link in self._static.items()} | self.tf.parents
        self.base_frame = options.base_frame or self._base_frame()
        chain = self._ancestors(self.base_frame)
        self.map_frame = options.map_frame or _named(chain, "map") or _named(chain, "world")
        self.odom_frame = next(filter(is_odom_frame, chain[1:]), "")
        odometry = [s for s in namespace.streams(ODOMETRY) if not self._is_in_map(s)]
        odometry.sort(key=lambda stream: not stream.name.endswith("/odom"))
        self.odom_topic = odometry[0] if odometry and not self.odom_frame else None
        self.own_tf = namespace.name in traffic.own_tf
        self.by_tf = self.map_frame in chain[1:] and not (options.pose_topic or self.own_tf)
        self.pose_topic = None if self.by_tf else self._pose_topic(traffic, options.pose_topic)
        self.clock = self._clock(chain)
        """The series whose stamps all others are brought to."""

    @property
    def label_source(self) -> str | None:
        if self.by_tf:
            return f"the transform {self.map_frame}→{self.base_frame}"
        return self.pose_topic.name if self.pose_topic else None

    @property
    def odometry_source(self) -> str | None:
        if self.odom_frame:
            return f"the transform {self.odom_frame}→{self.base_frame}"
        return self.odom_topic.name if self.odom_topic else None

    def in_map(self, received_s: float) -> Trajectory:
        """map_from_base, on the clock that ran when the recorder's showed `received_s`."""
        if self.by_tf:
            return partial(self.tf.at(received_s).pose, self.map_frame, self.base_frame)
        if self.pose_topic:
            return partial(_reckoned, self.pose_topic, received_s, self.in_odom(received_s))
        return lambda _: None

    def in_odom(self, received_s: float) -> Trajectory:
        if self.odom_frame:
            return partial(self.tf.at(received_s).pose, self.odom_frame, self.base_frame)
        return _along(self.odom_topic, received_s) if self.odom_topic else lambda _: None

    def mount(self, frame: str) -> np.ndarray | None:
        """(4, 4) base_from_frame."""
        if self.base_frame not in self._ancestors(frame)[1:] and not self._shares_a_body(frame):
            return None
        mounts = (buffer.lookup(self.base_frame, frame) for buffer in self.tf.buffers)
        return next((mount for mount in mounts if mount is not None), None)

    def _shares_a_body(self, frame: str) -> bool:
        """Whether the frame hangs from one that the base is fixed to, such as base_footprint."""
        body = self.base_frame
        for parent in self._ancestors(body)[1:]:
            body = body if body in self.tf.parents else parent
        return body != self.base_frame and body in self._ancestors(frame)

    def _ancestors(self, frame: str) -> list[str]:
        frames = [frame.lstrip("/")]
        while (parent := self._parents.get(frames[-1])) and parent not in frames:
            frames.append(parent)
        return frames

    def _base_frame(self) -> str:
        """base_link, unless only base_footprint moves, as when /tf_static is missing."""
        frames = {*self._parents, *self._parents.values()}
        prefix = self.namespace.name.lstrip("/")
        candidates = [name for base in BASE_FRAMES for name in (f"{prefix}/{base}", base)]
        prefixed = [f for base in BASE_FRAMES for f in sorted(frames) if f.endswith(f"/{base}")]
        if len({frame.rpartition("/")[0] for frame in prefixed}) == 1:
            candidates += prefixed
        present = [frame for frame in candidates if frame in frames]
        moving = [f for f in present if self.tf.parents.keys() & set(self._ancestors(f))]
        return (moving or present or BASE_FRAMES)[0]

    def _is_in_map(self, stream: Stream) -> bool:
        frames = list(stream.poses.parents.values())
        if frames == [""]:
            return stream.topic.type in POSES
        return bool(_named(frames, "map") or _named(frames, "world") or self.map_frame in frames)

    def _pose_topic(self, traffic: Traffic, name: str | None) -> Stream | None:
        if name:
            streams = {s.name: s for s in traffic.of(POSES + ODOMETRY) if s.poses.parents}
            if (name := "/" + name.lstrip("/")) not in streams:
                raise WiviError(
                    f"There are no poses on {name}. The pose topics are: "
                    f"{', '.join(streams) or 'none'}."
                )
            return streams[name]
        streams = {
            stream.name: stream
            for stream in self.namespace.streams(POSES + ODOMETRY)
            if self._is_in_map(stream) and not any(word in stream.name for word in _NOT_LABELS)
        }
        slam = [stream for name, stream in streams.items() if name.endswith("amcl_pose")]
        if len(found := slam or list(streams.values())) > 1:
            raise WiviError(
                f"Several topics give a pose in the map: {', '.join(streams)}. Choose the robot's "
                "pose topic with --pose-topic."
            )
        return found[0] if found else None

    def _clock(self, chain: list[str]) -> Arrivals:
        moving = [self.tf.arrivals[frame] for frame in chain if frame in self.tf.parents]
        topics = [one.poses.arrivals[BODY] for one in (self.pose_topic, self.odom_topic) if one]
        return next(filter(None, moving + topics if self.by_tf else topics + moving), Arrivals())


def _named(frames: list[str], name: str) -> str:
    return next((frame for frame in frames if frame.rpartition("/")[2] == name), "")


def _along(stream: Stream, received_s: float) -> Trajectory:
    return partial(stream.poses.at(received_s).pose, stream.poses.parents.get(BODY, ""), BODY)


def _reckoned(
    stream: Stream, received_s: float, odometry: Trajectory, stamp_s: float
) -> Pose | None:
    """A pose topic may be sparse: AMCL's speaks only after a move. Odometry fills its gaps."""
    trajectory, arrivals = _along(stream, received_s), stream.poses.arrivals[BODY]
    after = bisect_left(arrivals.received_s, received_s)
    near = arrivals.stamps_s[max(after - 20, 0) : after + 20]
    then_s = min(near, key=lambda other_s: abs(other_s - stamp_s))
    pose, then, now = trajectory(then_s), odometry(then_s), odometry(stamp_s)
    if pose and then and now and then.distance_to(now) <= MAX_RECKONING_M:
        return pose @ then.inverse() @ now
    return trajectory(stamp_s)
