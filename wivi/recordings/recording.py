"""What a bag and a survey table have in common."""

import logging
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from wivi.errors import WiviError
from wivi.geometry.occupancy import OccupancyMap
from wivi.geometry.pose import Pose
from wivi.recordings.map_file import read_map
from wivi.signals.frame import Frame
from wivi.signals.observation import Observation
from wivi.survey.sample import Sample

log = logging.getLogger(__name__)

BAG_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")


def beside(path: Path, stem: str) -> Path | None:
    """A file such as rig.yaml or map.yaml, in the folder that holds a recording's files."""
    paths = sorted((path if path.is_dir() else path.parent).glob("*.[yY]*"))
    return next((p for p in paths if p.name.lower() in (f"{stem}.yaml", f"{stem}.yml")), None)


class Recording(ABC):
    """Signals on disk. They are read as they are asked for, and may be read more than once."""

    timed = True
    """False for a table with no `time` column, whose stamps are its row numbers."""

    def __init__(self, path: Path, floor: str = "") -> None:
        self.path = path
        self.floor = floor.strip()
        """The floor of every pose that does not name its own."""
        self.dropped: Counter[str] = Counter()
        """How many things the last reading left out, by what they were and why."""
        self._misfits: dict[str, str | None] = {}

    @property
    def floors(self) -> list[str]:
        """The names of the floors that the poses are on."""
        return [self.floor]

    @cached_property
    def maps(self) -> dict[str, OccupancyMap]:
        """The maps that the poses are in, by floor."""
        paths = {floor: beside(self.path, f"map_{floor.lower()}") for floor in self.floors}
        if plain := beside(self.path, "map"):
            if len(paths) == 1:
                paths = {floor: path or plain for floor, path in paths.items()}
            elif missing := [floor for floor, path in paths.items() if not path]:
                log.warning(
                    "%s is not used, because there are several floors. Name each floor's map "
                    "after it, such as map_%s.yaml.",
                    plain,
                    missing[0],
                )
        return {floor: read_map(path) for floor, path in paths.items() if path}

    @abstractmethod
    def queries(self) -> Iterator[tuple[Observation, Pose | None]]:
        """Each observation in order, with its true pose where the recording has one."""

    @abstractmethod
    def samples(self) -> Iterator[Sample]:
        """The labelled observations that are worth keeping, in order of capture."""

    def _reasons(self) -> str:
        return ", ".join(f"{count} {what}" for what, count in self.dropped.items())

    def _drop(self, what: str, example: object = None) -> None:
        """Counts something left out, and shows the first example of each kind."""
        if example and not self.dropped[what]:
            log.warning("%s: leaving out %s. For example: %s", self.path, what, example)
        self.dropped[what] += 1

    def _checked(self, frame: Frame, where: str) -> Frame | None:
        """The frame, with its calibration at the image's size; None if it is malformed."""
        try:
            height, width = frame.grey().shape
        except WiviError:
            self._drop("unreadable images", where)
            return None
        try:
            calibration = frame.calibration and frame.calibration.fitted((width, height))
        except WiviError as error:
            message = f"{self.path}: camera '{frame.camera}' ({where}): {error}"
            self._misfits.setdefault(frame.camera, message)
            self._drop("images of another shape than their calibration", where)
            return None
        self._misfits[frame.camera] = None
        return replace(frame, calibration=calibration)

    def _check_calibrations(self) -> None:
        """One image of another shape is malformed. If all are, the calibration is wrong."""
        for message in filter(None, self._misfits.values()):
            raise WiviError(message)
