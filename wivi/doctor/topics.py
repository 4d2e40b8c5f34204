"""Checks of the signals' topics: presence, contents, rate, clock and quality of service."""

import re
from collections.abc import Iterator

import numpy as np

from wivi.doctor.finding import Finding, Level
from wivi.errors import WiviError
from wivi.recordings.bags.cameras import is_standard, raw_topic
from wivi.recordings.bags.robot import MAX_DELAY_S, Robot
from wivi.recordings.bags.traffic import CSI, IMAGES, MAPS, SCANS, SIGNALS, TF, Stream
from wivi.signals.csi import Csi
from wivi.signals.frame import Frame
from wivi.signals.recent import MAX_EARLY_S, MaxAges

_MAX_AGES_S = (
    dict.fromkeys(IMAGES, MaxAges.frame_s)
    | dict.fromkeys(CSI, MaxAges.csi_s)
    | dict.fromkeys(SCANS, MaxAges.scan_s)
)
_SLOWEST_CAMERA_S = 1.5
_NOTICED_EARLY_S = 0.02
# Humble writes a policy as its number, and Jazzy as its name.
_BEST_EFFORT = re.compile(r"reliability: (2|best_effort)\b")
_VOLATILE = re.compile(r"durability: (2|volatile)\b")


def check_signals(robot: Robot) -> Iterator[Finding]:
    if not robot.signals:
        yield Finding(
            Level.FAIL,
            "signals",
            "no camera images, CSI or WiFi scans. Start the drivers, and record their topics; "
            "on a live robot, check ROS_DOMAIN_ID too.",
        )
    elif not robot.cameras:
        yield Finding(
            Level.WARN,
            "cameras",
            "none. With WiFi alone, the error is metres, and a fix has no heading.",
        )
    elif not robot.csi and not robot.scans:
        advice = (
            "none. Start rssi_scanner or csi_driver. WiFi distinguishes places that look alike."
        )
        yield Finding(Level.WARN, "WiFi", advice)
    for stream in robot.traffic.streams.values():
        ours = re.search(r"/(wifi/\w+|camera_\w+/image_raw)$", stream.name)
        heard = any(other.name.startswith(stream.name) for other in robot.traffic.of(SIGNALS))
        if ours and stream.topic.type in SIGNALS and not heard:
            advice = "has a publisher but no messages. Read its driver's log, and check the cable."
            yield Finding(
                Level.WARN if stream.topic.type in SCANS else Level.FAIL, stream.name, advice
            )
    yield from _camera_topics(robot)
    for stream in robot.signals:
        yield _contents(robot, stream)
        yield from _gaps(robot, stream)
        yield from _clock(robot, stream)


def check_qos(robot: Robot) -> Iterator[Finding]:
    for stream in robot.signals:
        if _BEST_EFFORT.search(stream.topic.qos):
            advice = "best effort, so a subscriber set to `reliable` would get nothing."
            yield Finding(Level.OK, stream.name, advice)
    for stream in robot.traffic.streams.values():
        latched = stream.topic.type in TF + MAPS and stream.name.endswith(("/tf_static", "/map"))
        if latched and _VOLATILE.search(stream.topic.qos):
            advice = "volatile, so a node that starts later misses it. Make it transient_local."
            yield Finding(Level.WARN, stream.name, advice)
        if stream.name.endswith("/tf") and _BEST_EFFORT.search(stream.topic.qos):
            advice = "best effort, which TF listeners do not accept. Publish it as reliable."
            yield Finding(Level.WARN, stream.name, advice)


def _camera_topics(robot: Robot) -> Iterator[Finding]:
    topics = {n: raw_topic(s) for n, s in robot.cameras.items() if not is_standard(n, s)}
    if topics and not robot.named_topics:
        pairs = " ".join(f"{name}:={topic}" for name, topic in topics.items())
        yield Finding(
            Level.FAIL,
            "cameras",
            f"the nodes do not look for {', '.join(topics.values())}. Give every launch file "
            f'camera_topics:="{pairs}", and give doctor --camera-topics "{pairs}".',
        )


def _times_s(robot: Robot, stream: Stream) -> np.ndarray:
    """(messages,) arrivals on the robot's clock, which may be a simulation's."""
    return np.array([robot.motion.clock.now_s(one) for one in stream.arrivals.received_s])


def _contents(robot: Robot, stream: Stream) -> Finding:
    try:
        signal = robot.signal(stream.last[-1], 0.0)
        if isinstance(signal, Frame):
            what = "{1} x {0}".format(*signal.grey().shape)
        elif isinstance(signal, Csi):
            what = "{} packets of {} x {} x {} in the last message".format(*signal.values.shape)
        elif signal.rssi_dbm:
            what = f"{len(signal.rssi_dbm)} access points in the last scan"
        else:
            advice = "the last scan heard nothing. Check rssi_scanner's interface."
            return Finding(Level.WARN, stream.name, advice)
    except WiviError as error:
        return Finding(Level.FAIL, stream.name, str(error))
    steps_s = np.diff(_times_s(robot, stream))
    span_s = steps_s[steps_s > 0].sum()
    rate = f"{len(steps_s) / span_s:.3g} Hz" if span_s else "one message"
    return Finding(Level.OK, stream.name, f"{rate}, {what}.")


def _gaps(robot: Robot, stream: Stream) -> Iterator[Finding]:
    limit_s = _MAX_AGES_S[stream.topic.type]
    end_s = robot.motion.clock.now_s(max(one.arrivals.received_s[-1] for one in robot.signals))
    gaps_s = np.diff(_times_s(robot, stream), append=end_s).clip(0)
    if stream.topic.type in IMAGES:  # A slow but steady camera gives a fix with each image.
        limit_s = float(np.clip(2 * np.median(gaps_s), limit_s, _SLOWEST_CAMERA_S))
    if (share := (gaps_s - limit_s).clip(0).sum() / max(gaps_s.sum(), 1e-9)) > 0.05:
        yield Finding(
            Level.WARN,
            stream.name,
            f"too old to use {share:.0%} of the time, and silent for up to {gaps_s.max():.1f} s. "
            "Raise its rate, or find what drops its messages"
            + (
                ". Compressed images are lost less often than raw images."
                if stream.topic.kind == "Image"
                else "."
            ),
        )


def _clock(robot: Robot, stream: Stream) -> Iterator[Finding]:
    skew_s = robot.skews_s[stream.name]
    if skew_s is None:
        advice = "its stamps are zero. Have the driver stamp each message at capture."
        yield Finding(Level.WARN, stream.name, advice)
    elif stream.topic.type in IMAGES and 0 < robot.early_s(stream.name) <= MAX_EARLY_S:
        if robot.early_s(stream.name) > _NOTICED_EARLY_S:
            yield Finding(
                Level.WARN,
                stream.name,
                f"its images are stamped {-skew_s:.2f} s before they arrive. usb_cam 0.8 stamps "
                "them early. WiVi estimates the offset while the robot moves, and is less exact "
                "until then. A driver that stamps at capture is better.",
            )
    elif not -min(_MAX_AGES_S[stream.topic.type], MAX_DELAY_S) < skew_s < 0.2:
        yield Finding(
            Level.FAIL if abs(skew_s) > MAX_DELAY_S else Level.WARN,
            stream.name,
            f"stamped {abs(skew_s):.1f} s {'ahead of' if skew_s > 0 else 'behind'} the robot's "
            "clock. Synchronise the computers with chrony, and give every node the same "
            "use_sim_time.",
        )
