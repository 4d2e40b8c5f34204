"""The one check of a survey, whatever its source. Import, training and doctor all run it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wivi.errors import WiviError
from wivi.geometry.occupancy import FREE, OccupancyMap
from wivi.signals.frame import Frame
from wivi.signals.repeats import RepeatDetector
from wivi.survey.jumps import CONTRADICTED, FLIPPING, JUMPED, Step, contradicted, is_in_order
from wivi.survey.sample import Sample, Survey

OFF_MAP = "their labels lie outside the map's free space"
WRONG_FRAME = (
    "most labels lie outside the map's free space, as with a wrong start pose, another map, "
    "or centimetres in place of metres"
)
REASONS = (OFF_MAP, WRONG_FRAME, JUMPED, CONTRADICTED, FLIPPING)

FREE_WITHIN_M = 0.3
"""A label this close to free space is on it. Labels and walls are both inexact."""
_MIN_MAP_M2 = 1.0
"""A map with less free space than this is a placeholder."""
_MOVED_M, _TURNED_RAD = 0.15, 0.1
"""More than a robot's label wanders while it stands."""


@dataclass(frozen=True)
class Checked:
    source: Survey
    wrong_labels: Mapping[int, str]
    """For each sample that is left out, by its index in `source`, the reason."""
    stale_frames: Mapping[int, frozenset[str]]
    """For each sample that has any, the cameras that only repeat an earlier image."""
    kept: Sequence[int]
    """The samples that have a sound label, and a signal that is not stale."""

    @property
    def survey(self) -> Survey:
        """What is fit to train on."""
        if not (self.wrong_labels or self.stale_frames):
            return self.source
        source, kept = self.source, list(self.kept)
        fields: dict[str, Any] = {
            name: getattr(source, name) for name in Survey.__dataclass_fields__
        }
        fields["samples"] = _Kept(source.samples, kept, self.stale_frames)
        survey = Survey(**fields)
        vars(survey).update(poses=source.poses[kept], floors=source.floors[kept])
        return survey

    @property
    def notes(self) -> list[str]:
        """A sentence for each kind of fault."""
        return [*self.label_notes("Left out"), *self.camera_notes()]

    def label_notes(self, verb: str) -> Iterator[str]:
        by_reason = defaultdict(list)
        for index in sorted(self.wrong_labels):
            by_reason[self.wrong_labels[index]].append(index)
        for reason, indices in by_reason.items():
            yield f"{verb} {len(indices)} samples, {self._where(indices)}, because {reason}."

    def camera_notes(self) -> Iterator[str]:
        by_indices = defaultdict(list)
        for camera in sorted(frozenset().union(*self.stale_frames.values())):
            indices = sorted(i for i, cameras in self.stale_frames.items() if camera in cameras)
            by_indices[tuple(indices)].append(camera)
        for same, cameras in by_indices.items():
            who = f"Camera {cameras[0]}" if len(cameras) == 1 else f"Cameras {', '.join(cameras)}"
            yield (
                f"{who} froze: in {len(same)} samples, {self._where(same)}, the image repeats an "
                "earlier one. Those images are left out of training."
            )

    def _where(self, indices: Sequence[int]) -> str:
        def place(index: int) -> str:
            (x, y), floor = self.source.poses[index, :2], self.source.floors[index]
            return f"({x:.1f}, {y:.1f})" + (f" on floor {floor}" if floor else "")

        first, last = place(indices[0]), place(indices[-1])
        return f"at {first}" if first == last else f"from {first} to {last}"


def check_survey(survey: Survey) -> Checked:
    """Decodes no image but those that repeat."""
    off_map = _off_map(survey)
    steps, parts = {}, defaultdict(list)
    for index, sample in enumerate(survey.samples):
        seen = sample.observation
        parts[sample.visit, sample.pose.floor].append(index)
        if seen.odometry and sample.pose.has_heading:
            steps[index] = Step(seen.stamp_s, sample.pose, seen.odometry, off_map[index])
    wrong: dict[int, str] = {}
    stale: dict[int, frozenset[str]] = {}
    for part in parts.values():
        wrong |= _wrong_labels(part, steps, off_map)
        stale |= (repeats := _stale_frames(survey, part))
        # In a shuffled table, the first of several equal images need not be the true one.
        if repeats and not is_in_order(survey.poses[part, :2]):
            for index, cameras in _stale_frames(survey, part[::-1]).items():
                stale[index] = cameras | stale.get(index, frozenset())
    wrong = {index: why for index, why in wrong.items() if index not in survey.restored}
    empty = {i for i in stale if not _without(survey.samples[i], stale[i]).observation}
    kept = [index for index in range(len(off_map)) if index not in wrong and index not in empty]
    return Checked(survey, wrong, stale, kept)


def _wrong_labels(
    part: list[int], steps: Mapping[int, Step], off_map: np.ndarray
) -> dict[int, str]:
    """Of the samples of one survey on one floor."""
    wrong: dict[int, str] = {}
    # Between two stays on a floor, the robot has been in a lift.
    for stay in np.split(np.array(part), np.flatnonzero(np.diff(part) > 1) + 1):
        drive = [index for index in stay.tolist() if index in steps]
        wrong |= {drive[i]: why for i, why in contradicted([steps[i] for i in drive]).items()}
    left = [index for index in part if index not in wrong]
    # Where most labels are off the map, the others are on it only by chance.
    if 2 * off_map[left].sum() > len(left):
        return wrong | dict.fromkeys(left, WRONG_FRAME)
    return wrong | {index: OFF_MAP for index in left if off_map[index]}


def _stale_frames(survey: Survey, indices: list[int]) -> dict[int, frozenset[str]]:
    detector, stale = RepeatDetector(_MOVED_M, _TURNED_RAD), {}
    for index in indices:
        sample = survey.samples[index]
        repeats = [f for f in sample.observation.frames if detector.is_repeat(f, sample.pose)]
        if cameras := frozenset(frame.camera for frame in repeats if not _is_blank(frame)):
            stale[index] = cameras
    return stale


def _is_off_map(occupancy: OccupancyMap, xy: np.ndarray) -> np.ndarray:
    """(N,) whether each of (N, 2) points is further than FREE_WITHIN_M from free space."""
    if np.count_nonzero(occupancy.cells == FREE) * occupancy.resolution_m**2 < _MIN_MAP_M2:
        return np.zeros(len(xy), bool)
    steps_m = np.linspace(-FREE_WITHIN_M, FREE_WITHIN_M, 9)
    around = np.stack(np.meshgrid(steps_m, steps_m), axis=-1).reshape(-1, 2)
    around = around[np.hypot(*around.T) <= FREE_WITHIN_M + 1e-9]
    return (occupancy.at(xy[:, None] + around) != FREE).all(axis=1)


def _off_map(survey: Survey) -> np.ndarray:
    off_map = np.zeros(len(survey.samples), bool)
    for floor, occupancy in survey.maps.items():
        if (here := survey.floors == floor).any():
            off_map[here] = _is_off_map(occupancy, survey.poses[here, :2])
    return off_map


def _is_blank(frame: Frame) -> bool:
    """A covered or dark camera repeats itself too, and misleads nobody."""
    with suppress(WiviError):
        return frame.is_blank()
    return False


def _without(sample: Sample, cameras: frozenset[str]) -> Sample:
    frames = tuple(frame for frame in sample.observation.frames if frame.camera not in cameras)
    return replace(sample, observation=replace(sample.observation, frames=frames))


class _Kept(Sequence[Sample]):
    def __init__(
        self, samples: Sequence[Sample], kept: list[int], stale: Mapping[int, frozenset[str]]
    ) -> None:
        self._samples, self._kept, self._stale = samples, kept, stale

    def __len__(self) -> int:
        return len(self._kept)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return _Kept(self._samples, self._kept[index], self._stale)
        sample = self._samples[source := self._kept[index]]
        return _without(sample, self._stale[source]) if source in self._stale else sample
