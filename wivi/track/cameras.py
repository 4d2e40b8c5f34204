"""Following each camera's time offset and rotation, and leaving out one that nothing explains."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from statistics import median

import numpy as np

from wivi.estimate import Estimate, Hypothesis
from wivi.geometry.camera import Camera
from wivi.locate.localizer import Localizer
from wivi.signals.frame import Frame
from wivi.signals.observation import Observation
from wivi.signals.odometry import Odometry, Reading
from wivi.signals.repeats import RepeatDetector
from wivi.track.calibration import CameraFix, SteadyAngle, TimeOffset
from wivi.track.kalman import difference
from wivi.track.odometry_check import LEG_M, MAX_LEG_M, MAX_ROTATION_RAD, STILL_M, STRIKES
from wivi.track.settings import TrackSettings

QUICK_CAMERAS = 2
"""So many are enough to verify a tracked pose."""
_MIN_ROTATION_RAD = math.radians(0.7)
_MIN_OFFSET_S = 0.05
"""A smaller time offset is corrected, but not reported."""
_MAX_MISFITS = 8
"""A camera is left out after this many legs in a row on which only the others fit."""
_NO_DOUBT = np.zeros((3, 3))


class _CameraState:
    def __init__(self, settings: TrackSettings, late_s: float = 0.0) -> None:
        self.calibration: Camera | None = None
        self.clock = TimeOffset(settings, late_s if abs(late_s) > _MIN_OFFSET_S / 2 else 0.0)
        self.axes = [SteadyAngle(_MIN_ROTATION_RAD) for _ in "xyz"]
        """The rotation about the base's axes. That about z is relative to the other cameras."""
        self.misfits = 0
        self.fits_alone = False
        self.confirmed = 0
        """How many landmarks it showed when it was last used."""
        self.suspicion, self.strikes = "", 0
        """The fault that the localizer last found, and in how many fixes in a row it found one."""

    @property
    def is_steady(self) -> bool:
        timed = self.clock.sigma_s < _MIN_OFFSET_S / 2 and not self.clock.offset_s
        fits = not (self.misfits or self.fits_alone)
        return timed and fits and all(axis.is_steady for axis in self.axes)


class CameraMonitor:
    """Learns at the end of each leg, which is a short drive or turn."""

    def __init__(self, odometry: Odometry, settings: TrackSettings) -> None:
        self._faults: dict[str, str] = {}
        self._odometry, self._settings = odometry, settings
        self._cameras: dict[str, _CameraState] = {}
        self._repeats = RepeatDetector(STILL_M / 2, _MIN_ROTATION_RAD, memory=8)
        self._heading = SteadyAngle(1.5 * settings.distance_noise)
        """The rotation that all cameras share, which only the direction of travel shows."""
        self._applied_rad = 0.0
        """That rotation, as it was when the latest frames were corrected."""
        self._frames: dict[str, tuple[Frame, Frame]] = {}
        """Each live camera's latest frame, as it came and as corrected."""
        self._leg_start: tuple[Hypothesis, Reading, float] | None = None
        self._disagreement = _NO_DOUBT
        self._is_steady = False

    def correct(self, localizer: Localizer, frames: Sequence[Frame], now: Reading) -> list[Frame]:
        """The frames that are fit to use, with their true stamps, offsets and mounts."""
        self._frames, faults = {}, {}
        for frame in frames:
            name = frame.camera
            if self._repeats.is_repeat(frame, now.pose @ frame.offset):
                faults[name] = f"Camera '{name}' repeats its image while the robot moves."
                continue
            calibration = localizer.calibration_of(frame)
            if (camera := self._cameras.get(name)) is None:
                known = (k for k in localizer.manifest.calibrations if k.found == calibration)
                camera = _CameraState(self._settings, next((k.late_s for k in known), 0.0))
            if camera.calibration and calibration != camera.calibration:  # A new one is believed.
                camera.axes = _CameraState(self._settings).axes
                self._heading = SteadyAngle(1.5 * self._settings.distance_noise)
            self._cameras[name], camera.calibration = camera, calibration
            self._frames[name] = frame, self._corrected(frame, camera, now)
            if fault := self._fault(name, camera):
                faults[name] = fault
        self._faults, self._applied_rad = faults, self._heading.angle_rad
        usable = [n for n in self._frames if self._cameras[n].misfits < _MAX_MISFITS]
        return [self._frames[name][1] for name in usable or self._frames]

    def is_due(self, reading: Reading, hurry: bool) -> bool:
        """Whether a leg has ended. In a `hurry`, a rig that shows no change gets a longer one."""
        if self._leg_start is None:
            return True
        start = self._leg_start[1]
        if hurry and self._is_steady and len(self._frames) > QUICK_CAMERAS:
            return reading.driven_m - start.driven_m > MAX_LEG_M
        return not start.pose.is_near(reading.pose, LEG_M, MAX_ROTATION_RAD)

    def richest(self, frames: Sequence[Frame]) -> list[Frame]:
        """The frames of the cameras that showed the most landmarks when they were last used."""
        return sorted(frames, key=lambda frame: -self._cameras[frame.camera].confirmed)[
            :QUICK_CAMERAS
        ]

    def learn(self, localizer: Localizer, fix: Estimate, reading: Reading) -> None:
        """Takes the answer to all of the corrected frames, whose best pose is from landmarks."""
        best = fix.hypotheses[0]
        if self._leg_start:
            self._measure_heading(best, reading)
        self._leg_start = best, reading, self._applied_rad

        yaws_rad, self._disagreement = {}, _NO_DOUBT
        for name in self._frames:
            if turn_rad := self._measure_camera(localizer, name, fix, reading):
                roll, pitch, yaw = self._cameras[name].axes
                roll.add(roll.angle_rad + turn_rad[0])
                pitch.add(pitch.angle_rad + turn_rad[1])
                yaws_rad[name] = yaw.angle_rad + turn_rad[2]
        if yaws_rad:
            middle_rad = median(yaws_rad.values())
            for name, yaw_rad in yaws_rad.items():
                self._cameras[name].axes[2].add(yaw_rad - middle_rad)
        cameras = [self._cameras[name] for name in self._frames]
        self._is_steady = self._heading.is_steady and all(c.is_steady for c in cameras)

    def note(self, fix: Estimate) -> dict[str, str]:
        """Takes every fix. Gives a sentence for each camera whose fault has lasted."""
        for name, check in fix.cameras.items():
            camera = self._cameras[name]
            camera.confirmed, camera.suspicion = check.confirmed, fix.camera_faults.get(name, "")
            camera.strikes = camera.strikes + 1 if camera.suspicion else 0
        cameras = ((name, self._cameras[name]) for name in self._frames)
        return {**{n: c.suspicion for n, c in cameras if c.strikes >= STRIKES}, **self._faults}

    def covariance(self, best: Hypothesis, reading: Reading) -> np.ndarray:
        """(3, 3) what the unsettled doubts add to the covariance of a pose from the images."""
        if not (self._frames and best.from_landmarks):
            return _NO_DOUBT
        forward_m, left_m, yaw_rad = self._timing_error(reading)
        xy = complex(forward_m, left_m) * cmath.exp(1j * best.pose.yaw_rad)
        timing = np.array([xy.real, xy.imag, yaw_rad])
        covariance = np.outer(timing, timing) + self._disagreement
        covariance[2, 2] += self._heading.doubt_rad(self._applied_rad) ** 2
        if self._heading.angle_rad:  # It is known only as well as the odometry's direction.
            covariance[2, 2] += (self._settings.distance_noise / 2) ** 2
        if len(self._frames) == 2:  # No majority tells which of the two has turned.
            yaws = (self._cameras[name].axes[2] for name in self._frames)
            covariance[2, 2] += sum(yaw.doubt_rad(yaw.angle_rad) ** 2 for yaw in yaws)
        return covariance

    def _corrected(self, frame: Frame, camera: _CameraState, now: Reading) -> Frame:
        taken_s = frame.stamp_s + camera.clock.offset_s
        if camera.clock.offset_s and (taken := self._odometry.pose_at(taken_s)):
            frame = replace(frame, stamp_s=taken_s, offset=now.pose.inverse() @ taken)
        if camera.calibration and any(rotation_rad := self._rotation_rad(camera)):
            frame = replace(frame, calibration=_rotated(camera.calibration, rotation_rad))
        return frame

    def _rotation_rad(self, camera: _CameraState) -> tuple[float, float, float]:
        x, y, z = (axis.angle_rad for axis in camera.axes)
        return x, y, z + self._heading.angle_rad

    def _fault(self, name: str, camera: _CameraState) -> str:
        if camera.misfits >= _MAX_MISFITS:
            return (
                f"Camera '{name}' does not fit the pose that the others give, and is left out. "
                f"Check that camera '{name}' has its own name, mount and a clear view."
            )
        changes = []
        if (angle_rad := math.hypot(*self._rotation_rad(camera))) > 2 * _MIN_ROTATION_RAD:
            changes.append(f"has turned by {math.degrees(angle_rad):.0f} degrees")
        if abs(offset_s := camera.clock.offset_s) > _MIN_OFFSET_S:
            when = "early" if offset_s > 0 else "late"
            changes.append(f"stamps its images {abs(offset_s):.2f} s {when}")
        return f"Camera '{name}' {' and '.join(changes)}, which is corrected." if changes else ""

    def _measure_camera(
        self, localizer: Localizer, name: str, fix: Estimate, reading: Reading
    ) -> list[float] | None:
        """Updates a camera's clock and misfits. Gives the further rotation that its mount needs."""
        camera, check, best = self._cameras[name], fix.cameras.get(name), fix.hypotheses[0]
        raw, frame = self._frames[name]
        most = max((other.confirmed for other in fix.cameras.values()), default=0)
        own: Hypothesis | None
        if check and check.pose and check.covariance is not None:
            own, camera.fits_alone = Hypothesis(check.pose, check.covariance), False
        elif (check and 2 * check.expected > most) or camera.misfits >= _MAX_MISFITS:
            own = self._locate_alone(localizer, frame, best, reading)
        elif check and check.rotation_rad is not None:
            own = None
        else:  # Its image is blank, or the survey found few landmarks in that direction.
            return None
        turn_rad = None
        if own:
            at_capture = replace(own, pose=own.pose @ frame.offset)
            camera.clock.add(CameraFix(raw.stamp_s, at_capture), self._odometry)
            if abs(yaw_rad := best.pose.turn_to(own.pose)) < MAX_ROTATION_RAD:
                turn_rad = [0.0, 0.0, yaw_rad]
        if check and check.rotation_rad is not None:
            turn_rad = check.rotation_rad.tolist()
        camera.misfits = 0 if turn_rad else camera.misfits + 1
        return turn_rad

    def _locate_alone(
        self, localizer: Localizer, frame: Frame, best: Hypothesis, reading: Reading
    ) -> Hypothesis | None:
        """The pose by one camera that does not fit with the others. That may cost a search."""
        camera = self._cameras[frame.camera]
        if camera.misfits % 3 and not (camera.fits_alone and camera.misfits < _MAX_MISFITS):
            return None
        near = replace(best, covariance=np.diag([LEG_M, LEG_M, MAX_ROTATION_RAD]) ** 2)
        fix = localizer.locate(Observation([frame], stamp_s=reading.stamp_s), [near])
        found = [h for h in fix.hypotheses if h.from_landmarks and h.evidence.geometry > 0]
        own = next((h for h in found if h.pose.distance_to(best.pose) < MAX_LEG_M / 2), None)
        camera.fits_alone = own is not None
        if own and camera.misfits < _MAX_MISFITS:
            miss = difference(best.pose, own.pose)
            self._disagreement = self._disagreement + np.outer(miss, miss) / len(self._frames)
        return own

    def _measure_heading(self, best: Hypothesis, reading: Reading) -> None:
        """A rig that has turned sees the robot drive at an angle to the odometry's direction."""
        assert self._leg_start
        start, then, corrected_rad = self._leg_start
        seen = complex(*(start.pose.inverse() @ best.pose).xy)
        driven = complex(*(then.pose.inverse() @ reading.pose).xy)
        if LEG_M <= abs(driven) < MAX_LEG_M and abs(seen - driven) < MAX_ROTATION_RAD * abs(driven):
            self._heading.add(corrected_rad + cmath.phase(driven / seen))

    def _timing_error(self, reading: Reading) -> tuple[float, float, float]:
        """The base's motion during the uncertainty of the time offsets: forward, left and yaw."""
        sigma_s = median(self._cameras[name].clock.sigma_s for name in self._frames)
        earlier = self._odometry.pose_at(reading.stamp_s - sigma_s) or reading.pose
        step = earlier.inverse() @ reading.pose
        return step.x, step.y, step.yaw_rad


@lru_cache(maxsize=16)
def _rotated(camera: Camera, rotation_rad: tuple[float, float, float]) -> Camera:
    return camera.turned(np.array(rotation_rad))
