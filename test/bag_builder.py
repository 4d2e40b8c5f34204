"""Small bags for tests: a robot that drives in a circle, written as each recorder writes it."""

import math
import sqlite3
from contextlib import closing
from dataclasses import dataclass

import cv2
import numpy as np
import zstandard
from mcap.writer import CompressionType, Writer
from transforms3d.euler import euler2quat
from transforms3d.quaternions import mat2quat

from wivi import Camera, Pose
from wivi.recordings.bags.decoding import own_types

START_S = 1_700_000_000.0
MAP_FROM_ODOM = Pose(3.0, -2.0, 0.7)
CAMERAS = {
    "front": Camera((32, 24), (20.0, 21.0, 15.5, 11.5), (0.1, 0, 0, 0, 0), (0.1, 0, 0.5)),
    "left": Camera((32, 24), (20.0, 21.0, 15.5, 11.5), (), (0, 0.1, 0.5), (0, 0.1, 1.5)),
}
STORE = own_types()


def message(kind, store=STORE, **fields):
    """A message whose other fields are zero or empty. Nested ones may be given as dicts."""
    kind = kind if "/msg/" in kind else kind.replace("/", "/msg/")
    return store.types[kind](
        **{name: _field(spec, fields.get(name), store) for name, spec in store.fielddefs[kind][1]}
    )


def _field(spec, value, store):
    node, detail = spec
    if node.name == "BASE":
        return value if value is not None else "" if detail[0] == "string" else 0
    if node.name == "NAME":
        return message(detail, store, **(value or {}))
    inner, length = detail
    if inner[0].name == "NAME":
        return [_field(inner, item, store) for item in value or ()]
    return np.asarray([0] * length if value is None else value, inner[1][0]).ravel()


def header(stamp_s, frame=""):
    sec, nanosec = divmod(round(stamp_s * 1e6) * 1000, 10**9)
    return {"stamp": {"sec": sec, "nanosec": nanosec}, "frame_id": frame}


def pose_fields(pose):
    return {
        "position": {"x": pose.x, "y": pose.y},
        "orientation": dict(zip("wxyz", euler2quat(0, 0, pose.yaw_rad), strict=True)),
    }


def tf(parent, child, stamp_s, matrix):
    transform = {
        "translation": dict(zip("xyz", matrix[:3, 3], strict=True)),
        "rotation": dict(zip("wxyz", mat2quat(matrix[:3, :3]), strict=True)),
    }
    one = {"header": header(stamp_s, parent), "child_frame_id": child, "transform": transform}
    return message("tf2_msgs/TFMessage", transforms=[one])


def camera_info(camera, frame, **more):
    fields = {"width": camera.size[0], "height": camera.size[1], "k": camera.matrix}
    fields |= {"d": camera.distortion, "distortion_model": "plumb_bob"}
    return message("sensor_msgs/CameraInfo", header=header(0, frame), **fields | more)


def odom_from_base(time_s):
    """At 0.5 m/s and 0.5 rad/s."""
    return Pose(math.sin(time_s / 2), 1 - math.cos(time_s / 2), time_s / 2)


def truth(time_s):
    return MAP_FROM_ODOM @ odom_from_base(time_s)


@dataclass
class Drive:
    """Cameras at 5 Hz, 70 ms apart and 100 ms late; CSI at 10 Hz; a scan a second."""

    seconds: float = 4.0
    namespace: str = ""
    frame_prefix: str = ""
    clock_s: float = START_S
    """What the robot's clock says at the start."""
    recorder_s: float = START_S
    pace: float = 1.0
    """Seconds of the recorder's in one of the robot's."""
    csi_offset_s: float = 0.0
    camera_lag_s: float = 0.07
    compressed: bool = False
    slam_jump_s: tuple[float, float] = (0.0, 0.0)
    """From when to when map→odom is 3.6 m off."""
    early_s: tuple[float, float] = (0.0, 0.0)
    """How early each camera's driver stamps its images."""

    def events(self, without=()):
        """(time of arrival, topic, message), in order."""
        events = [
            (self.recorder_s + self.pace * time_s, f"{self.namespace}/{topic}", item)
            for time_s, topic, item in (*self._motion(), *self._cameras(), *self._wifi())
            if not any(word in topic for word in without)
        ]
        return in_order(events)

    def _motion(self):
        odom, base = self.frame_prefix + "odom", self.frame_prefix + "base_link"
        info = {"resolution": 0.05, "width": 3, "height": 2, "origin": pose_fields(Pose(1, 2))}
        yield 0, "map", message("nav_msgs/OccupancyGrid", info=info, data=[0, 100, -1] * 2)
        for time_s in np.arange(0, self.seconds + 0.5, 0.05):
            stamp_s, pose = self.clock_s + time_s, odom_from_base(time_s)
            yield time_s, "tf", tf(odom, base, stamp_s, pose.matrix)
            fields = {"header": header(stamp_s, odom), "pose": {"pose": pose_fields(pose)}}
            yield time_s, "odom", message("nav_msgs/Odometry", **fields)
        for time_s in np.arange(0, self.seconds + 0.5, 0.5):
            stamp_s = self.clock_s + time_s
            error = Pose(-3, 2) if self.slam_jump_s[0] <= time_s < self.slam_jump_s[1] else Pose()
            yield time_s, "tf", tf("map", odom, stamp_s + 1, (error @ MAP_FROM_ODOM).matrix)
            fields = {
                "header": header(stamp_s, "map"),
                "pose": {"pose": pose_fields(truth(time_s))},
            }
            yield time_s, "amcl_pose", message("geometry_msgs/PoseWithCovarianceStamped", **fields)

    def _cameras(self):
        for index, (name, camera) in enumerate(CAMERAS.items()):
            frame, base = f"{self.frame_prefix}{name}_optical", self.frame_prefix + "base_link"
            yield 0, "tf_static", tf(base, frame, 0, camera.base_from_optical)
            yield 0, f"camera_{name}/camera_info", camera_info(camera, frame)
            for time_s in np.arange(0.1, self.seconds, 0.2) + index * self.camera_lag_s:
                pixels = np.full((24, 32, 3), (round(time_s * 50) % 256, 0, 200), np.uint8)
                fields = {"header": header(self.clock_s + time_s - self.early_s[index], frame)}
                if self.compressed:
                    fields |= {"format": "png", "data": cv2.imencode(".png", pixels)[1]}
                    image = message("sensor_msgs/CompressedImage", **fields)
                else:
                    fields |= {"height": 24, "width": 32, "step": 96, "data": pixels}
                    image = message("sensor_msgs/Image", encoding="bgr8", **fields)
                topic = f"camera_{name}/image_raw" + "/compressed" * self.compressed
                yield time_s + 0.1, topic, image

    def _wifi(self):
        for time_s in np.arange(0.02, self.seconds, 0.1):
            burst = message(
                "wivi_localization/Csi",
                header=header(self.clock_s + time_s + self.csi_offset_s),
                sender="aa:bb:cc:dd:ee:ff",
                antennas=[0, 2],
                streams=1,
                subcarriers=[-1, 1, 2],
                spacing_hz=312_500.0,
                delays_s=[0, 0.01],
                power_dbm=[-40, -41],
                values=np.full(24, time_s),
            )
            yield time_s + 0.01, "wifi/csi", burst
        for time_s in np.arange(0.25, self.seconds, 1.0):
            heard = [{"address": "AA:00:00:00:00:01", "rssi_dbm": -50 - time_s, "age_s": 0.1}]
            fields = {"header": header(self.clock_s + time_s), "access_points": heard}
            yield time_s, "wifi/scan", message("wivi_localization/WifiScan", **fields)


def simulated_events(observations, poses, period_s=0.5):
    """The images of these observations, with their calibration, and the poses as odometry."""
    events = []
    for step, (seen, pose) in enumerate(zip(observations, poses, strict=True)):
        time_s = START_S + step * period_s
        events.append((time_s, "/tf", tf("odom", "base_link", time_s, pose.matrix)))
        for frame in seen.frames:
            topic, optical = f"/camera_{frame.camera}", f"{frame.camera}_optical"
            if not step:
                mount = tf("base_link", optical, 0, frame.calibration.base_from_optical)
                info = camera_info(frame.calibration, optical)
                events += [(time_s, "/tf_static", mount), (time_s, f"{topic}/camera_info", info)]
            fields = {"format": "jpeg", "data": np.frombuffer(frame.compressed(), np.uint8)}
            image = message("sensor_msgs/CompressedImage", header=header(time_s, optical), **fields)
            events.append((time_s, f"{topic}/image_raw/compressed", image))
    return events


def second_publisher(from_s, to_s):
    """Another program's map→odom, 0.3 m from AMCL's and not dated ahead."""
    matrix = (Pose(0.3) @ MAP_FROM_ODOM).matrix
    times_s = START_S + np.arange(from_s + 0.23, to_s, 0.5)
    return [(time_s, "/tf", tf("map", "odom", time_s, matrix)) for time_s in times_s]


def in_order(events):
    return sorted(events, key=lambda event: event[0])


def _serialized(events, store, squeeze):
    for time_s, topic, item in events:
        data = bytes(store.serialize_cdr(item, item.__msgtype__))
        data = zstandard.compress(data) if squeeze else data
        yield round(time_s * 1e9), topic, item.__msgtype__, data


def write_mcap(path, events, store=STORE, chunks="NONE", squeeze=False, qos=""):
    """As Jazzy does. `squeeze` compresses each message."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        writer, channels = Writer(file, chunk_size=8192, compression=CompressionType[chunks]), {}
        writer.start("ros2")
        for time_ns, topic, kind, data in _serialized(events, store, squeeze):
            if topic not in channels:
                definition = store.generate_msgdef(kind, ros_version=2)[0].encode()
                schema = writer.register_schema(kind, "ros2msg", definition)
                metadata = {"offered_qos_profiles": qos}
                channels[topic] = writer.register_channel(topic, "cdr", schema, metadata)
            writer.add_message(channels[topic], time_ns, data, time_ns)
        writer.finish()
    return path


def write_db3(path, events, store=STORE, squeeze=False):
    """As Humble does: with no message definitions."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        run, ids = connection.execute, {}
        run("CREATE TABLE topics (id INTEGER PRIMARY KEY, name, type, offered_qos_profiles)")
        run("CREATE TABLE messages (id INTEGER PRIMARY KEY, topic_id, timestamp, data)")
        for time_ns, topic, kind, data in _serialized(events, store, squeeze):
            if topic not in ids:
                ids[topic] = run(
                    "INSERT INTO topics VALUES (NULL, ?, ?, '')", (topic, kind)
                ).lastrowid
            run("INSERT INTO messages VALUES (NULL, ?, ?, ?)", (ids[topic], time_ns, data))
    return path
