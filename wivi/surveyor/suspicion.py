"""Stretches of time in which the SLAM pose looked healthy, yet may have been wrong."""

import math
from collections import deque

from wivi.survey.slam import FAR_M, FAR_RAD, SlamReading

MARGIN_S = 10.0
"""How far a doubt reaches around its cause, unless a fix that agrees with SLAM ends it."""
MEMORY_S = 600.0
"""How far back a lasting doubt can reach."""
LASTING_FIXES = 3


class Suspicion:
    """Its methods that return a time have cast doubt on everything since then."""

    def __init__(self) -> None:
        self._agreed_s = -math.inf
        self._agreed: SlamReading | None = None
        self._until_s = -math.inf
        self._far_fixes = 0
        self._jumps: deque[tuple[float, SlamReading]] = deque(maxlen=20)

    def holds(self, stamp_s: float) -> bool:
        """Whether a sample taken now is in doubt."""
        return stamp_s <= self._until_s

    def odometry_backs(self, reading: SlamReading) -> bool:
        """Whether SLAM has only followed odometry since a fix last confirmed it."""
        return self._agreed is not None and reading.is_near(self._agreed, FAR_M, FAR_RAD)

    def agree(self, stamp_s: float, reading: SlamReading) -> None:
        """A confident fix lies at the SLAM pose."""
        self._agreed_s, self._agreed = stamp_s, reading
        self._until_s, self._far_fixes = -math.inf, 0
        self._jumps.clear()

    def disagree(self, stamp_s: float) -> float:
        """A confident fix lies far from it. One may be a fluke; several stand until one agrees."""
        self._far_fixes = self._far_fixes + 1 if self.holds(stamp_s) else 1
        is_lasting = self._far_fixes >= LASTING_FIXES
        self._until_s = math.inf if is_lasting else stamp_s + MARGIN_S
        return max(self._agreed_s, stamp_s - (MEMORY_S if is_lasting else MARGIN_S))

    def jump(self, stamp_s: float, before: SlamReading, after: SlamReading) -> float | None:
        """SLAM has jumped. A long jump means that it was wrong before, or is wrong now.

        If it has jumped back, it was wrong in between. That takes no localizer to see, so it also
        protects a first survey.
        """
        if after.is_near(before, FAR_M, FAR_RAD):
            return None
        since_s = stamp_s - MARGIN_S
        for left_s, left in self._jumps:
            # Odometry drifts meanwhile, so it is enough to jump most of the way back.
            most_m = before.reckoned_from(left).distance_to(before.pose) / 2
            if stamp_s - left_s < MEMORY_S and after.is_near(left, max(FAR_M, most_m), FAR_RAD):
                self._jumps.clear()
                self._until_s = min(self._until_s, stamp_s)
                return max(self._agreed_s, left_s)
        self._jumps.append((stamp_s, before))
        return max(self._agreed_s, since_s)
