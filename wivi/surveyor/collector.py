"""Turning the latest signals into labelled samples."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

from wivi.geometry.pose import Pose
from wivi.geometry.transforms import TransformBuffer
from wivi.signals.observation import Observation
from wivi.signals.recent import RecentSignals
from wivi.survey.sample import Sample
from wivi.survey.slam import SlamReading
from wivi.survey.thinning import Thinning
from wivi.surveyor.validation import LabelValidator

_TF_DELAY_S = 1.0
"""How long an observation waits for the transforms of its moment."""
_SPOT_M, _SAMPLES_PER_SPOT = 0.5, 8
"""A robot that drives one aisle all day must not fill the disk with it."""


@dataclass(frozen=True)
class SensorInputs:
    """What the robot has heard lately, and the names of its frames."""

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

    def labelled(self, observation: Observation) -> Sample | None:
        """The label is SLAM's pose at capture. Odometry, which never jumps, places each signal."""
        if (pose := self.slam_at(observation.stamp_s)) is None:
            return None
        odometry_at = partial(self.transforms.pose, self.odom_frame, self.base_frame)
        scans = tuple(scan for scan in observation.scans if odometry_at(scan.stamp_s))
        observation = replace(observation, scans=scans, odometry=odometry_at(observation.stamp_s))
        return Sample(observation.aligned(odometry_at), pose)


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
        self._waiting = Observation()
        self._spots: Counter[tuple[int, ...]] = Counter()

    @property
    def set_aside(self) -> int:
        return len(self._validator.set_aside.intersection(self.sample_ids))

    def reason_to_wait(self, now_s: float) -> str | None:
        """Why no sample can be taken now, if so."""
        is_silent = self._inputs.signals.stamp_s(now_s) is None
        return self._validator.trust.doubt(now_s) or ("no signal arrives" if is_silent else None)

    def has_pose_since(self, stamp_s: float) -> bool:
        reading = self._validator.trust.reading
        return reading is not None and reading.stamp_s >= stamp_s

    def has_scan_since(self, stamp_s: float, now_s: float) -> bool:
        return any(s.stamp_s >= stamp_s for s in self._inputs.signals.observation(now_s).scans)

    def step(self, now_s: float, insist: bool = False) -> bool:
        """Takes a sample if the robot has moved enough, or if told to. Says whether it did."""
        reading = self._validator.trust.reading
        if reading is None or self._validator.trust.doubt(now_s):
            self._waiting = Observation()
            return False
        if not self._waiting and not self.reason_to_wait(now_s):
            is_new = self._thinning.keeps(reading.pose, now_s)
            if insist or (is_new and self._spots[_spot(reading.pose)] < _SAMPLES_PER_SPOT):
                self._waiting = self._inputs.signals.observation(now_s, consume=True)
        sample = self._inputs.labelled(self._waiting) if self._waiting else None
        if sample or now_s - self._waiting.stamp_s > _TF_DELAY_S:
            self._waiting = Observation()
        if sample is None or not sample.observation:
            return False
        self._store(sample)
        return True

    def _store(self, sample: Sample) -> None:
        if self._visit_id is None:
            self._visit_id = self._validator.database.begin_visit(
                self._name, self._validator.occupancy
            )
        self.sample_ids.append(self._validator.store(self._visit_id, sample))
        self._spots[_spot(sample.pose)] += self.sample_ids[-1] not in self._validator.set_aside
        self.hears_scans |= bool(sample.observation.scans)


def _spot(pose: Pose) -> tuple[int, ...]:
    return round(pose.x / _SPOT_M), round(pose.y / _SPOT_M), round(pose.yaw_rad / 2)
