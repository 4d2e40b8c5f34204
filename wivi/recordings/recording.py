"""What a bag and a survey table have in common."""

import logging
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from wivi.geometry.floor import FloorMap
from wivi.geometry.pose import Pose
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
