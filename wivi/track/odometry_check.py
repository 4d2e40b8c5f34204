"""Whether the fixes move as the wheels say that the robot does."""

import cmath
import math
from collections.abc import Sequence

import numpy as np

from wivi.estimate import Estimate, Hypothesis, Status, sigma_m
from wivi.signals.odometry import Reading

LEG_M = 0.35
"""Motion is compared over at least this distance."""
MAX_LEG_M = 3.0
MAX_ROTATION_RAD = math.radians(20)
"""A camera that has turned further than this is not corrected."""
STILL_M = 0.05
STRIKES = 3
"""One disagreement is a kidnapping or an outlier. This many in a row are a fault."""
_GATE = 9.2
"""Chi-squared with two degrees of freedom, at 99%."""

_STUCK = (
    "The robot moves while its odometry does not, so the odometry is stuck or the robot is being "
    "carried. Fixes are not tracked until the two agree."
)
_SLIPPING = (
    "The odometry reports another distance than the images do, so the wheels slip or their size "
    "is set wrongly. Fixes are not tracked until the two agree."
)
_TURNED = (
    "The images move {:.0f} degrees from the direction of the odometry, so cameras are swapped or "
    "turned, or the odometry is reversed. Check the cameras' names and mounts."
)


class OdometryCheck:
    def __init__(self) -> None:
        self.fault = ""
        """Sentences that name what is wrong, or nothing."""
        self.is_turned = False
        """Whether the fault is one of direction, in which case no fix can be trusted."""
        self.is_doubtful = False
        """Whether the last legs already point to such a fault."""
        self._start: tuple[Sequence[Hypothesis], Reading] | None = None
        self._strikes = 0
        self._parked: tuple[list[Hypothesis], Reading] | None = None
        """The tracked pose and the first coarse fix of this standstill."""
        self._away = 0

    @property
    def is_useless(self) -> bool:
        """Whether the odometry says nothing about the motion, although the fixes may be right."""
        return bool(self.fault) and not self.is_turned

    def compare_exact(self, found: Sequence[Hypothesis], reading: Reading) -> None:
        """Takes the poses that were solved from landmarks, likeliest first."""
        if self._start is None:
            self._start = found, reading
        (starts, then), fit = self._start, found[0]
        driven = complex(*(then.pose.inverse() @ reading.pose).xy)
        # The likeliest pose may have changed to a look-alike, which moves in the same way.
        steps = [
            complex(*(start.pose.inverse() @ fit.pose).xy)
            for start in starts
            if start.pose.distance_to(fit.pose) < MAX_LEG_M
        ]
        shortest_m = max(LEG_M, 8 * sigma_m(fit.covariance + starts[0].covariance))
        if abs(driven) < shortest_m and any(abs(step) < shortest_m for step in steps):
            return
        self._start = found, reading
        if not steps or abs(driven) > MAX_LEG_M:
            return
        if any(abs(step - driven) < MAX_ROTATION_RAD * abs(driven) for step in steps):
            self._strikes = max(self._strikes - 2, 0)
            if not self._strikes:
                self._clear()
            return
        self._strikes = min(self._strikes + 1, STRIKES)
        ratio = steps[0] / driven if abs(driven) > STILL_M else 0j
        turn_rad = abs(cmath.phase(ratio))
        turned = 0.5 < abs(ratio) < 2 and turn_rad > MAX_ROTATION_RAD / 2
        self.is_doubtful = turned and (self._strikes > 1 or ratio.real < 0)
        if self._strikes == STRIKES and not self.is_turned:
            self.is_turned = turned
            if turned:
                self.fault = _TURNED.format(round(math.degrees(turn_rad), -1))
            else:
                self.fault = _SLIPPING if abs(driven) > STILL_M else _STUCK

    def compare_coarse(self, fix: Estimate, tracked: Estimate | None, reading: Reading) -> None:
        """Takes a new fix that is too coarse to show a step, and the answer before it.

        While the wheels stand, the fixes must not leave both the tracked pose and the first fix.
        """
        if self._parked and not self._parked[1].pose.is_near(
            reading.pose, STILL_M, MAX_ROTATION_RAD
        ):
            self._parked = None
            if self._away:
                self._clear()
        if not fix.hypotheses or fix.status is Status.LOST:
            return
        if self._parked is None or (fix.floor != self._parked[0][0].pose.floor and not self.fault):
            if tracked and tracked.status is Status.OK:
                self._parked = [tracked.hypotheses[0], fix.hypotheses[0]], reading
            self._away = 0
            return
        pose, first = self._parked[0]
        if _share_at(fix, pose, _GATE) + _share_at(fix, first, _GATE / 3) < 0.1:
            self._away = min(self._away + 1, 2 * STRIKES)
            if self._away >= STRIKES - 1:
                self.fault = self.fault or _STUCK
        elif self._away:
            self._away -= 1
            if not self._away:
                self._clear()

    def _clear(self) -> None:
        self.is_turned = self.is_doubtful = False
        self.fault, self._strikes, self._away = "", 0, 0


def _share_at(fix: Estimate, place: Hypothesis, gate: float) -> float:
    """The share of the fix's hypotheses that can be at the place."""
    total = share = 0.0
    for hypothesis in fix.hypotheses:
        miss = hypothesis.pose.xy - place.pose.xy
        spread = (hypothesis.covariance + place.covariance)[:2, :2]
        near = miss @ np.linalg.solve(spread, miss) < gate
        share += hypothesis.probability * (near and hypothesis.pose.floor == place.pose.floor)
        total += hypothesis.probability
    return share / total if total else 1.0
