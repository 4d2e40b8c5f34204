"""A bag, or a few seconds of a live robot, as a recording.

A bag is read twice. The first pass gathers the transforms, calibrations and stamps. The second
streams the signals, and decodes only those that are kept.
"""

import heapq
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

from wivi.errors import WiviError
from wivi.geometry.camera import Camera
from wivi.geometry.history import MIXED_STAMPS_S, has_jumped_back
from wivi.geometry.occupancy import OccupancyMap
from wivi.geometry.pose import Pose
from wivi.progress import progress
from wivi.recordings.bags.doubts import SlamDoubts
from wivi.recordings.bags.moments import Moments
from wivi.recordings.bags.options import BagOptions
from wivi.recordings.bags.records import Record
from wivi.recordings.bags.robot import MAX_DELAY_S, Robot
from wivi.recordings.bags.storage import bag_files, read_bag
from wivi.recordings.bags.traffic import Traffic
from wivi.recordings.recording import BAG_SUFFIXES, Recording, beside, log
from wivi.recordings.rig import read_rig
from wivi.signals.csi import Csi
from wivi.signals.frame import Frame
from wivi.signals.observation import Observation
from wivi.signals.recent import RecentSignals
from wivi.signals.scan import Scan
from wivi.survey.sample import Sample, trajectory_around

Value = TypeVar("Value")

_QUICK_BYTES = 100 << 20


class TrafficRecording(Recording):
    """What one robot published."""

    def __init__(
        self,
        path: Path,
        traffic: Traffic,
        options: BagOptions | None,
        floor: str = "",
        rig: Mapping[str, Camera] | None = None,
    ) -> None:
        super().__init__(path, floor)
        self._options, self.traffic = options or BagOptions(), traffic
        try:
            self.robot = Robot(traffic, self._options, rig)
        except WiviError as error:
            raise WiviError(f"{path}: {error}") from error

    @cached_property
    def maps(self) -> dict[str, OccupancyMap]:
        try:
            occupancy = self.robot.occupancy()
            return {self.floor: occupancy} if occupancy else super().maps
        except WiviError as error:
            log.warning("%s: leaving out the map. %s", self.path, error)
            return {}

    def queries(self) -> Iterator[tuple[Observation, Pose | None]]:
        self._begin(labels=False)
        recent, motion = RecentSignals(), self.robot.motion
        for now_s, received_s in self._moments(recent, self._records()):
            observation, odometry = recent.observation(now_s), motion.in_odom(received_s)
            stamp_s = observation.stamp_s
            observation = replace(observation.aligned(odometry), odometry=odometry(stamp_s))
            pose = motion.in_map(received_s)(stamp_s)
            yield observation, pose and replace(pose, floor=self.floor)

    def samples(self) -> Iterator[Sample]:
        self._begin(labels=True)
        recent, motion, kept = RecentSignals(), self.robot.motion, 0
        thinning, doubts = replace(self._options.thinning), SlamDoubts(motion)
        total = sum(stream.count for stream in self.robot.signals)
        records = iter(progress(self._records(), f"Reading {self.path.name}", total))
        for now_s, received_s in self._moments(recent, records):
            in_map = motion.in_map(received_s)
            stamp_s = recent.newest_frame_s(now_s) or now_s
            if (pose := in_map(stamp_s)) is None:
                self._drop("moments with no pose in the map at their time")
            elif doubt := doubts.at(received_s, stamp_s):
                self._drop(f"moments at which {doubt}")
            elif not thinning.keeps(pose, stamp_s):
                self._drop(
                    f"moments within {thinning.distance_m:g} m and {thinning.turn_rad:g} rad "
                    "of the sample before"
                )
            else:
                seen = recent.observation(now_s, consume=True)
                # Odometry places each signal, since the pose in the map may jump meanwhile.
                in_odom = motion.in_odom(received_s)
                moved = in_odom if in_odom(stamp_s) else in_map
                # A signal whose own pose is unknown would be given a wrong label.
                observation = Observation(
                    frames=[frame for frame in self._storable(seen) if moved(frame.stamp_s)],
                    csi=[window for window in seen.csi if moved(window.stamp_s)],
                    scans=[scan for scan in seen.scans if moved(scan.stamp_s)],
                    stamp_s=stamp_s,
                    odometry=in_odom(stamp_s),
                )
                if observation:
                    kept += 1
                    label, path = replace(pose, floor=self.floor), trajectory_around(moved, stamp_s)
                    yield Sample(observation.aligned(moved), label, trajectory=path)
                else:
                    self._drop("moments with no usable signal")
        self._check_calibrations()
        if not kept:
            raise WiviError(f"{self.path} gives no sample: it has {self._reasons()}.")

    def _begin(self, labels: bool) -> None:
        """Says what will be used and what is amiss, or why the bag is of no use."""
        self.dropped.clear()
        robot = self.robot
        for damage in self.traffic.damage:
            log.warning("%s: %s.", self.path, damage)
        if lacks := robot.lacks(labels):
            raise WiviError(
                f"{self.path} has {len(self.traffic)} messages, but for a "
                f"{'survey' if labels else 'query'} it lacks {'; and '.join(lacks)}. "
                "`wivi doctor` lists its topics, and record.launch.xml records the right ones."
            )
        topics = ", ".join(stream.name for stream in robot.signals)
        poses = robot.motion.label_source or "nowhere"
        log.info(
            "%s: %d messages. Using %s, with poses from %s.",
            self.path,
            len(self.traffic),
            topics,
            poses,
        )
        for camera, reason in robot.uncalibrated.items() if labels else ():
            log.warning(
                "Camera '%s' has no calibration, so training must estimate it. %s", camera, reason
            )
        for stream in robot.signals:
            if any(
                has_jumped_back(*two, MIXED_STAMPS_S)
                for two in pairwise(stream.arrivals.received_s)
            ):
                raise WiviError(
                    f"{self.path}: the recorder's clock jumps back, so the bag holds several "
                    "runs. Record each run as a bag of its own, or without --use-sim-time."
                )
            if (skew_s := robot.skews_s[stream.name]) is None or abs(skew_s) > MAX_DELAY_S:
                fault = "zero" if skew_s is None else f"{skew_s:+.1f} s off"
                log.warning(
                    "The stamps on %s are %s, so the times of arrival are used.", stream.name, fault
                )

    @abstractmethod
    def _records(self) -> Iterator[Record]:
        """The messages of the robot's signals, in order of arrival."""

    def _moments(
        self, recent: RecentSignals, records: Iterator[Record]
    ) -> Iterator[tuple[float, float]]:
        """Fills `recent`, and pauses at each moment to give its stamp and its time of arrival."""
        robot, received_s = self.robot, 0.0
        moments = Moments(robot.frame_period_s())
        for record in records:
            name = record.topic.name
            if (stamp_s := robot.captured_s(record)) is None:
                self._drop(f"messages stamped over {MAX_DELAY_S:g} s from their arrival", name)
                continue
            if camera := robot.camera_on.get(name):
                # Cameras that are stamped early, each by its own amount, still share a moment.
                taken_s = stamp_s + robot.early_s(name)
                ended_s = moments.add(name, taken_s, True, taken_s)
                load = partial(self._read, robot.frame, record, stamp_s)
                store = partial(recent.add_frame, camera, stamp_s, load, taken_s)
            elif isinstance(signal := self._read(robot.signal, record, stamp_s), Csi):
                ended_s = moments.add("", stamp_s, False, float(signal.stamps_s[-1]))
                store = partial(recent.add_csi, signal)
            elif isinstance(signal, Scan) and signal.rssi_dbm:
                ended_s = moments.add(name, stamp_s, False, signal.stamp_s)
                store = partial(recent.add_scan, signal)
            else:
                continue
            if ended_s is not None:
                yield ended_s, received_s
            store()
            received_s = record.received_s
        if (ended_s := moments.close()) is not None:
            yield ended_s, received_s

    def _read(
        self, convert: Callable[[Record, float], Value], record: Record, stamp_s: float
    ) -> Value | None:
        try:
            return convert(record, stamp_s)
        except WiviError as error:
            self._drop(f"unreadable messages on {record.topic.name}", error)
            return None

    def _storable(self, observation: Observation) -> Iterator[Frame]:
        topics = self.robot.cameras
        return filter(None, (self._checked(f, topics[f.camera].name) for f in observation.frames))


class Bag(TrafficRecording):
    def __init__(self, path: Path, options: BagOptions | None = None, floor: str = "") -> None:
        self._files, traffic = bag_files(path, BAG_SUFFIXES), Traffic()
        items = read_bag(self._files)
        large = sum(file.stat().st_size for file in self._files) > _QUICK_BYTES
        for item in progress(items, f"Scanning {path.name}") if large else items:
            traffic.add(item)
        rig = beside(path, "rig")
        super().__init__(path, traffic, options, floor, read_rig(rig) if rig else None)

    def _records(self) -> Iterator[Record]:
        names = [stream.name for stream in self.robot.signals]
        passes = (
            (item for item in read_bag(self._files, group) if isinstance(item, Record))
            for group in ([set(names)] if self.traffic.in_order else [{name} for name in names])
        )
        return heapq.merge(*passes, key=lambda record: record.received_s)


class LiveRecording(TrafficRecording):
    """The last few seconds of a live robot, from a `Traffic` that kept its images."""

    def __init__(self, traffic: Traffic, options: BagOptions | None = None) -> None:
        super().__init__(Path("The robot"), traffic, options)

    @cached_property
    def maps(self) -> dict[str, OccupancyMap]:
        occupancy = self.robot.occupancy()
        return {"": occupancy} if occupancy else {}

    def _records(self) -> Iterator[Record]:
        kept = (stream.last for stream in self.robot.signals)
        return heapq.merge(*kept, key=lambda record: record.received_s)
