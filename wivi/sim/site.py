"""Which building is simulated, and in what state."""

from dataclasses import dataclass

import numpy as np

from wivi.errors import WiviError
from wivi.geometry.pose import Pose

TINY, OFFICE = 1, 6
"""Numbers of rooms: for tests, and for the demo."""

MAX_ROOMS = 200


@dataclass(frozen=True)
class Site:
    """The same values always give the same building."""

    rooms: int = OFFICE
    """One room, or an even number along a corridor, of which the first and the last look alike."""
    seed: int = 0
    day: int = 0
    """The map shows day 0. Every other day has its own light, and some furniture has moved."""
    redecorated: int | None = None
    """The quarter with new paint, floors, posters and furniture: 0 SW, 1 SE, 2 NW or 3 NE."""
    moved_access_point: int | None = None
    """The index of the access point that was carried to the other side of the building."""

    def __post_init__(self) -> None:
        if self.rooms != 1 and self.rooms not in range(2, MAX_ROOMS + 1, 2):
            raise WiviError(
                f"A site has 1 room or an even number up to {MAX_ROOMS}, not {self.rooms}."
            )
        if self.redecorated not in (None, 0, 1, 2, 3):
            raise WiviError(f"The quarters are 0 to 3; there is no quarter {self.redecorated}.")
        if min(self.seed, self.day) < 0:
            raise WiviError(f"The seed ({self.seed}) and the day ({self.day}) cannot be negative.")

    def random(self, purpose: str, *keys: int) -> np.random.Generator:
        """A stream for one purpose, so that a change to one thing leaves the others alone."""
        return np.random.default_rng([self.seed, *purpose.encode(), *keys])

    def noise(self, sensor: str, pose: Pose, stamp_s: float) -> np.random.Generator:
        """A stream for one measurement, which so does not depend on those made before it."""
        return self.random(sensor, self.day, *np.append(pose.vector, stamp_s).view(np.uint32))
