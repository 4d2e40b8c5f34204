"""Checks of the robot's signals against a model."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from wivi.doctor.finding import Finding, Level
from wivi.errors import WiviError
from wivi.estimate import Status
from wivi.locate.localizer import Localizer
from wivi.model.manifest import CsiLink, Manifest
from wivi.recordings.bags.robot import Robot
from wivi.signals.csi import Csi
from wivi.signals.frame import Frame
from wivi.signals.observation import Observation
from wivi.signals.recent import RecentSignals
from wivi.signals.scan import Scan


def check_fit(robot: Robot, localizer: Localizer) -> Iterator[Finding]:
    signals = _last_signals(robot)
    yield from _cameras(robot, localizer.manifest)
    yield from _csi([one for one in signals if isinstance(one, Csi)], localizer.manifest)
    yield from _scans([one for one in signals if isinstance(one, Scan)], localizer.manifest)
    if signals:
        yield _trial(robot, localizer, signals)


def _last_signals(robot: Robot) -> list[Frame | Csi | Scan]:
    signals = []
    for record in (record for stream in robot.signals for record in stream.last):
        with suppress(WiviError):  # The check of its topic reports it.
            if (stamp_s := robot.captured_s(record)) is not None:
                signals.append(robot.signal(record, stamp_s))
    return signals


def _cameras(robot: Robot, manifest: Manifest) -> Iterator[Finding]:
    if missing := sorted(manifest.cameras.keys() - robot.cameras.keys()):
        yield Finding(
            Level.FAIL if len(missing) == len(manifest.cameras) else Level.WARN,
            "model",
            f"it knows the cameras {', '.join(missing)}, which are not here. "
            f"Publish camera_{missing[0]}/image_raw, or remap to it.",
        )
    for name, now in robot.calibrations.items():
        if then := manifest.cameras.get(name):
            change = np.linalg.solve(then.base_from_optical, now.base_from_optical)
            turn = np.degrees(np.arccos(np.clip((np.trace(change[:3, :3]) - 1) / 2, -1, 1)))
            shift_m = np.linalg.norm(change[:3, 3])
            zoom = now.intrinsics[0] / then.resized(now.size).intrinsics[0] - 1
            if turn > 3 or shift_m > 0.05 or abs(zoom) > 0.05:
                yield Finding(
                    Level.WARN,
                    f"camera {name}",
                    f"{shift_m:.2f} m, {turn:.0f}° and {zoom:+.0%} in focal length from the "
                    "survey's. Unless it was really changed, correct its calibration or transform.",
                )


def _csi(bursts: list[Csi], manifest: Manifest) -> Iterator[Finding]:
    heard = {CsiLink(*burst.link, *burst.values.shape[1:]) for burst in bursts}
    for link in manifest.csi_links:
        if link in heard:
            yield Finding(Level.OK, "model", f"it knows the CSI of {link}.")
            continue
        others = "; ".join(sorted(map(str, heard))) or "none"
        yield Finding(
            Level.WARN if heard & set(manifest.csi_links) or not heard else Level.FAIL,
            "model",
            f"it knows the CSI of {link}, and here is: {others}. "
            "Use the survey's sender, bandwidth and antennas, or survey again.",
        )


def _scans(scans: list[Scan], manifest: Manifest) -> Iterator[Finding]:
    if not manifest.access_points:
        return
    heard = {name for scan in scans for name in scan.rssi_dbm}
    known = len(heard.intersection(manifest.access_points))
    text = f"it knows {known} of the {len(heard)} access points heard."
    if not heard:
        yield Finding(Level.WARN, "model", "it uses WiFi scans, and none came. Start rssi_scanner.")
    elif known < min(3, len(manifest.access_points)) or known < len(heard) / 3:
        advice = "If this is the model's site, its network has changed: survey again."
        yield Finding(Level.WARN if known else Level.FAIL, "model", f"{text} {advice}")
    else:
        yield Finding(Level.OK, "model", text)


def _trial(robot: Robot, localizer: Localizer, signals: list[Frame | Csi | Scan]) -> Finding:
    """One fix from the last signals, against the SLAM pose if there is one."""
    received_s = max(stream.last[-1].received_s for stream in robot.signals)
    observation = _observation(signals).aligned(robot.motion.in_odom(received_s))
    try:
        estimate = localizer.locate(observation)
    except WiviError as error:
        return Finding(Level.FAIL, "trial fix", str(error))
    if estimate.pose is None:
        return Finding(Level.FAIL, "trial fix", f"none. {estimate.reason}")
    text = f"{estimate.status.value} at ({estimate.pose.x:.2f}, {estimate.pose.y:.2f})"
    sound = estimate.status is Status.OK
    if truth := robot.motion.in_map(received_s)(observation.stamp_s):
        error_m = truth.distance_to(estimate.pose)
        text += f", {error_m:.2f} m from the SLAM pose"
        sound &= error_m < 0.5 + 3 * np.sqrt(np.trace(estimate.hypotheses[0].covariance[:2, :2]))
    if sound:
        return Finding(Level.OK, "trial fix", f"{text}.")
    advice = "If it is so in many places, check that this is the map that was surveyed."
    return Finding(
        Level.WARN, "trial fix", " ".join(filter(None, [f"{text}.", estimate.reason, advice]))
    )


def _observation(signals: list[Frame | Csi | Scan]) -> Observation:
    recent = RecentSignals()
    for signal in signals:
        if isinstance(signal, Frame):
            recent.add_frame(signal.camera, signal.stamp_s, partial(replace, signal))
        elif isinstance(signal, Csi):
            recent.add_csi(signal)
        else:
            recent.add_scan(signal)
    return recent.observation(max(signal.stamp_s for signal in signals))
