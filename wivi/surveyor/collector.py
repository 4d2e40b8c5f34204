"""Turning the latest signals into labelled samples."""

import logging
from collections import Counter
from dataclasses import dataclass, replace

from wivi.geometry.pose import Pose
from wivi.geometry.transforms import TransformBuffer
from wivi.signals.observation import Observation
from wivi.signals.recent import RecentSignals
from wivi.signals.repeats import RepeatDetector
from wivi.survey.sample import Sample, trajectory_around
from wivi.survey.slam import SlamReading
from wivi.survey.thinning import Thinning
from wivi.surveyor.validation import LabelValidator

log = logging.getLogger(__name__)

_TF_DELAY_S = 1.0
"""How long an observation waits for the transforms of its moment."""
_TRAJECTORY_DELAY_S = 0.25
"""An image was captured before it was taken, whatever its stamp. Its trajectory goes past that."""
_SPOT_M, _SAMPLES_PER_SPOT = 0.5, 8
"""A robot that drives one aisle all day must not fill the disk with it."""


@dataclass(frozen=True)
class SensorInputs:
    """The latest signals and transforms, and the names of the robot's frames."""

    signals: RecentSignals
    transforms: TransformBuffer
    map_frame: str = "map"
    odom_frame: str = "odom"
    base_frame: str = "base_link"

    def slam_at(self, stamp_s: float) -> Pose | None:
        return self.transforms.pose(self.map_frame, self.base_frame, stamp_s)

    def slam_now(self) -> SlamReading | None:
        map_from_odom = self.transforms.pose(self.map_frame, self.odom_frame)
        odom_from_base = self.transforms.pose(self.odom_frame, self.base_frame)
        stamp_s = self.transforms.newest_stamp_s(self.map_frame, self.base_frame)
        if map_from_odom is None or odom_from_base is None or stamp_s is None:
            return None
        return SlamReading(map_from_odom, odom_from_base, stamp_s)

    def odometry_at(self, stamp_s: float) -> Pose | None:
        return self.transforms.pose(self.odom_frame, self.base_frame, stamp_s)

    def labelled(self, observation: Observation) -> Sample | None:
        """The label is SLAM's pose at capture. Odometry, which never jumps, places each signal."""
        stamp_s = observation.stamp_s
        if (pose := self.slam_at(stamp_s)) is None:
            return None
        scans = tuple(scan for scan in observation.scans if self.odometry_at(scan.stamp_s))
        observation = replace(observation, scans=scans, odometry=self.odometry_at(stamp_s))
        trajectory = trajectory_around(self.odometry_at, stamp_s) if observation.frames else None
        return Sample(observation.aligned(self.odometry_at), pose, trajectory=trajectory)


class Collector:
    """The samples of one run, which are one survey in the database."""

    def __init__(
        self, name: str, inputs: SensorInputs, validator: LabelValidator, thinning: Thinning
    ) -> None:
        self.sample_ids: list[int] = []
        """All of these are on the disk."""
        self.hears_scans = False
        self._name, self._inputs, self._validator, self._thinning = (
            name,
            inputs,
            validator,
            thinning,
        )
        self._visit_id: int | None = None
        self._waiting, self._taken_s, self._was_requested = Observation(), 0.0, False
        self._spots: Counter[tuple[int, ...]] = Counter()
        self._repeats = RepeatDetector(_SPOT_M, 0.5, memory=32)
        self._frozen: set[str] = set()

    @property
    def set_aside(self) -> int:
        return len(self._validator.set_aside.intersection(self.sample_ids))

    def reason_to_wait(self, now_s: float) -> str | None:
        """Why no sample can be taken now, or None if one can."""
        is_silent = self._inputs.signals.stamp_s(now_s) is None
        return self._validator.reason_to_wait(now_s) or ("no signal arrives" if is_silent else None)

    def has_pose_since(self, stamp_s: float) -> bool:
        reading = self._validator.trust.reading
        return reading is not None and reading.stamp_s >= stamp_s

    def has_scan_since(self, stamp_s: float, now_s: float) -> bool:
        return any(s.stamp_s >= stamp_s for s in self._inputs.signals.observation(now_s).scans)

    def step(self, now_s: float, request: bool = False) -> bool:
        """Takes a sample if the robot has moved enough, or on `request`.

        A sample waits for its transforms. This returns True when a requested one has been stored.
        """
        reading = self._validator.trust.reading
        if reading and not self._waiting and not self.reason_to_wait(now_s):
            is_new = self._thinning.keeps(reading.pose, now_s)
            if request or (is_new and self._spots[_spot(reading.pose)] < _SAMPLES_PER_SPOT):
                self._waiting = self._inputs.signals.observation(now_s, consume=True)
                self._taken_s, self._was_requested = now_s, request
        return self.store_waiting(now_s) and self._was_requested

    def store_waiting(self, now_s: float) -> bool:
        """Stores the last observation once it can be labelled, and returns whether it did."""
        waited_s = now_s - self._taken_s
        if self._validator.reason_to_wait(now_s):
            self._waiting = Observation()
        if not self._waiting or (self._waiting.frames and 0 <= waited_s < _TRAJECTORY_DELAY_S):
            return False
        sample = self._inputs.labelled(self._waiting)
        if sample or not 0 <= waited_s <= _TF_DELAY_S:
            self._waiting = Observation()
        if sample is None or not (sample := self._without_repeats(sample)).observation:
            return False
        validator = self._validator
        if self._visit_id is None:
            self._visit_id = validator.database.begin_visit(
                self._name, validator.occupancy, validator.floor
            )
        self.sample_ids.append(validator.store(self._visit_id, sample))
        self._spots[_spot(sample.pose)] += self.sample_ids[-1] not in validator.set_aside
        self.hears_scans |= bool(sample.observation.scans)
        return True

    def _without_repeats(self, sample: Sample) -> Sample:
        """Drops the images of a frozen camera, which must not replace a place's older images."""
        frames = []
        for frame in sample.observation.frames:
            if not self._repeats.is_repeat(frame, sample.pose @ frame.offset):
                frames.append(frame)
            elif frame.camera not in self._frozen:
                self._frozen.add(frame.camera)
                log.warning("The camera %s repeats old images. They are not stored.", frame.camera)
        return replace(sample, observation=replace(sample.observation, frames=tuple(frames)))


def _spot(pose: Pose) -> tuple[int, ...]:
    return round(pose.x / _SPOT_M), round(pose.y / _SPOT_M), round(pose.yaw_rad / 2)
