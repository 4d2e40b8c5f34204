"""Which building is simulated, and in what state."""

import math
from dataclasses import dataclass, replace

import numpy as np

from wivi.errors import WiviError
from wivi.geometry.pose import Pose

TINY, OFFICE = 1, 6
"""Numbers of rooms: for tests, and for the demo."""

MAX_ROOMS, MAX_FLOORS = 200, 20

LIKENESSES = ("exact", "furniture", "posters", "none")
"""A look-alike is an exact copy, has other loose furniture or some other posters, or is no copy."""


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
    floors: int = 1
    """Several floors have one plan, are named "1", "2" and so on, and are joined by a lift."""
    room_likeness: str = "posters"
    """How the last room of a floor resembles the first: one of LIKENESSES."""
    floor_likeness: str = "furniture"
    """How the upper floors resemble the first: one of LIKENESSES."""

    def __post_init__(self) -> None:
        if self.rooms != 1 and self.rooms not in range(2, MAX_ROOMS + 1, 2):
            raise WiviError(
                f"A site has 1 room or an even number up to {MAX_ROOMS}, not {self.rooms}."
            )
        if self.redecorated not in (None, 0, 1, 2, 3):
            raise WiviError(f"The quarters are 0 to 3; there is no quarter {self.redecorated}.")
        if min(self.seed, self.day) < 0:
            raise WiviError(f"The seed ({self.seed}) and the day ({self.day}) cannot be negative.")
        if self.floors not in range(1, MAX_FLOORS + 1):
            raise WiviError(f"A site has 1 to {MAX_FLOORS} floors, not {self.floors}.")
        for likeness in (self.room_likeness, self.floor_likeness):
            if likeness not in LIKENESSES:
                raise WiviError(f"A likeness is one of {', '.join(LIKENESSES)}, not {likeness!r}.")

    @property
    def floor_names(self) -> tuple[str, ...]:
        return tuple(str(n + 1) for n in range(self.floors)) if self.floors > 1 else ("",)

    def level(self, floor: str) -> int:
        """How many floors lie below this one."""
        if floor not in self.floor_names:
            raise WiviError(f"The site has no floor {floor!r}, only {list(self.floor_names)}.")
        return self.floor_names.index(floor)

    def to_plan(self, pose: Pose) -> Pose:
        """From the map frame of the pose's floor to the first floor's, in which the plan is."""
        if not self.level(pose.floor):
            return replace(pose, floor="")
        return self._map_from_plan(pose.floor).inverse() @ pose

    def to_map(self, in_plan: Pose, floor: str) -> Pose:
        """Reverses `to_plan`."""
        if not self.level(floor):
            return replace(in_plan, floor=floor)
        return self._map_from_plan(floor) @ in_plan

    def _map_from_plan(self, floor: str) -> Pose:
        """Each floor was mapped from another start pose."""
        origin = self.random("origin", self.level(floor)).uniform(-1, 1, 3) * [6, 6, math.pi]
        x, y, yaw_rad = origin.tolist()
        return Pose(x, y, yaw_rad, floor=floor)

    def random(self, purpose: str, *keys: int) -> np.random.Generator:
        """A stream for one purpose, so that a change to one thing leaves the others alone."""
        return np.random.default_rng([self.seed, *purpose.encode(), *keys])

    def noise(self, sensor: str, pose: Pose, stamp_s: float) -> np.random.Generator:
        """A stream for one measurement, which so does not depend on those made before it."""
        return self.random(sensor, self.day, *np.append(pose.vector, stamp_s).view(np.uint32))
