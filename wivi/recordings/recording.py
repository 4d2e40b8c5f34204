"""What a bag and a survey table have in common."""

import logging
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from wivi.errors import WiviError
from wivi.geometry.floor import FloorMap
from wivi.geometry.pose import Pose
from wivi.signals.frame import Frame
from wivi.signals.observation import Observation
from wivi.survey.sample import Sample

log = logging.getLogger(__name__)


class Recording(ABC):
    """Signals on disk. They are read as they are asked for, and may be read more than once."""

    timed = True
    """False for a table with no `time` column, whose stamps are its row numbers."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.dropped: Counter[str] = Counter()
        """How many things the last reading left out, by what they were and why."""

    @property
    @abstractmethod
    def floor(self) -> FloorMap | None:
        """The map that the poses are in."""

    @abstractmethod
    def queries(self) -> Iterator[tuple[Observation, Pose | None]]:
        """Each observation in order, with its true pose where the recording has one."""

    @abstractmethod
    def samples(self) -> Iterator[Sample]:
        """The labelled observations that are worth keeping, in order of capture."""

    def _drop(self, what: str, example: object = None) -> None:
        """Counts something left out, and shows the first example of each kind."""
        if example and not self.dropped[what]:
            log.warning("%s: leaving out %s, such as this: %s", self.path, what, example)
        self.dropped[what] += 1

    def _checked(self, frame: Frame, where: str) -> Frame | None:
        """The frame, with its calibration at the image's size; None if it cannot be decoded."""
        try:
            height, width = frame.grey().shape
        except WiviError:
            self._drop("unreadable images", where)
            return None
        if frame.calibration is None or frame.calibration.size == (width, height):
            return frame
        full_width, full_height = frame.calibration.size
        if abs(width * full_height / (height * full_width) - 1) > 0.01:
            raise WiviError(
                f"{self.path}: an image ({where}) is {width} x {height}, but camera "
                f"'{frame.camera}' was calibrated at {full_width} x {full_height}, which is another "
                "shape. Give the right calibration in a rig.yaml beside the recording."
            )
        return replace(frame, calibration=frame.calibration.resized((width, height)))
