"""Checks of the robot's signals against a model."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from wivi.doctor.finding import Finding, Level
from wivi.errors import WiviError
from wivi.locate.localizer import Localizer
from wivi.model.folder import Model
from wivi.model.manifest import CsiLink, Manifest
from wivi.recordings.bags.robot import Robot
from wivi.signals.csi import Csi
from wivi.signals.frame import Frame
from wivi.signals.scan import Scan
from wivi.survey.map_change import EDITED_SHARE, map_difference, moved_share


def check_fit(robot: Robot, localizer: Localizer) -> Iterator[Finding]:
    wifi = list(_last_wifi(robot))
    yield from _camera_names(robot, localizer.manifest)
    yield from _calibrations(robot, localizer.manifest)
    yield from _csi([one for one in wifi if isinstance(one, Csi)], localizer.manifest)
    yield from _scans([one for one in wifi if isinstance(one, Scan)], localizer.manifest)
    yield from _map(robot, localizer.model)


def _last_wifi(robot: Robot) -> Iterator[Frame | Csi | Scan]:
    for record in (record for stream in robot.csi + robot.scans for record in stream.last):
        with suppress(WiviError):  # The check of its topic reports it.
            yield robot.signal(record, 0.0)


def _camera_names(robot: Robot, manifest: Manifest) -> Iterator[Finding]:
    """Any calibrated camera can use a model. One that is not needs the name of a surveyed one."""
    if not manifest.cameras:
        return
    missing = sorted(manifest.cameras.keys() - robot.cameras.keys())
    new = sorted(robot.cameras.keys() - manifest.cameras.keys())
    calibrated = [name for name in new if name in robot.calibrations]
    if calibrated:
        text = (
            "it was surveyed with other cameras. These cameras will work too: "
            f"{', '.join(calibrated)}."
        )
        yield Finding(Level.OK, "model", text)
    elif missing:
        yield Finding(
            Level.FAIL if len(missing) == len(manifest.cameras) else Level.WARN,
            "model",
            f"it knows the cameras {', '.join(missing)}, which send no images. Start their "
            f"drivers, or name their topics, as in camera_topics:={missing[0]}:=TOPIC.",
        )
    for name in sorted(set(new) - set(calibrated)):
        advice = "this camera was not surveyed, so it needs a camera_info and a transform."
        yield Finding(Level.WARN, f"camera {name}", advice)


def _calibrations(robot: Robot, manifest: Manifest) -> Iterator[Finding]:
    for name, now in robot.calibrations.items():
        if then := manifest.cameras.get(name):
            change = np.linalg.solve(then.base_from_optical, now.base_from_optical)
            turn = np.degrees(np.arccos(np.clip((np.trace(change[:3, :3]) - 1) / 2, -1, 1)))
            shift_m = np.linalg.norm(change[:3, 3])
            zoom = now.intrinsics[0] / then.resized(now.size).intrinsics[0] - 1
            if turn > 3 or shift_m > 0.05 or abs(zoom) > 0.05:
                yield Finding(
                    Level.OK,
                    f"camera {name}",
                    f"its calibration differs from the survey's by {shift_m:.2f} m, {turn:.0f}° "
                    f"and {zoom:+.0%} in focal length. The new values will be used.",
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
            f"it knows the CSI of {link}, but the CSI that arrives is: {others}. Use the survey's "
            "sender, bandwidth and antennas, or survey again.",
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


def _map(robot: Robot, model: Model) -> Iterator[Finding]:
    try:
        current = robot.occupancy()
    except WiviError as error:
        yield Finding(Level.WARN, "map", str(error))
        return
    if current is None or not model.maps:
        return
    shares = {floor: moved_share(surveyed, current) for floor, surveyed in model.maps.items()}
    floor = min(shares, key=shares.__getitem__)
    if sentence := map_difference(model.maps[floor], current):
        yield Finding(Level.FAIL, "map", sentence)
    elif shares[floor] > EDITED_SHARE:
        text = f"{shares[floor]:.0%} of its walls differ from the survey's. Survey there again."
        yield Finding(Level.WARN, "map", text)
    else:
        floors = " or ".join(name for name in shares if name and shares[name] <= EDITED_SHARE)
        yield Finding(
            Level.OK, "map", f"it is the map that was surveyed{floors and ', on floor '}{floors}."
        )
