"""What training sees of a survey."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wivi.geometry.floor import FloorMap
from wivi.geometry.pose import Pose
from wivi.signals.observation import Observation


@dataclass(frozen=True, eq=False)
class Sample:
    """An observation and where it was made. A signal's own label is `pose @ signal.offset`."""

    observation: Observation
    pose: Pose
    """map_from_base at the observation's stamp."""
    visit: int = 0
    """Which recording or robot run the sample belongs to; later ones have larger numbers."""


@dataclass(frozen=True, eq=False)
class Survey:
    """Samples in the order of capture. They may be read from disk on demand: do not list them."""

    samples: Sequence[Sample]
    floor: FloorMap | None = None
    newest_visit: int = 0
    """The highest `Visit.id` among the samples, if they come from a database."""

    @cached_property
    def poses(self) -> np.ndarray:
        """(samples, 4) x, y, yaw and z."""
        return np.array([(*sample.pose.vector, sample.pose.z) for sample in self.samples])
