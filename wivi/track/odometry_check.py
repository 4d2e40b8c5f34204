"""Whether the fixes move as the wheels say that the robot does."""

import cmath
import math
from collections.abc import Sequence

import numpy as np

from wivi.estimate import Estimate, Hypothesis, Status, sigma_m
from wivi.signals.odometry import TOP_SPEED_M_S, Reading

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
    "carried. Each fix stands alone until the two agree."
)
_SLIPPING = (
    "The odometry reports another distance than the images do, so the wheels slip or their size "
    "is set wrongly. Each fix stands alone until the two agree."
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
        self._start: tuple[Hypothesis, Reading] | None = None
        self._strikes = 0
        self._parked: tuple[list[Hypothesis], Reading] | None = None
        """The tracked pose and the first coarse fix of this standstill."""
        self._away = 0

    @property
    def is_doubtful(self) -> bool:
        """Whether the next leg that disagrees would be a fault."""
        return self._strikes == STRIKES - 1

    def compare_exact(self, found: Sequence[Hypothesis], reading: Reading) -> None:
        """Takes the poses that were solved from landmarks. Look-alike places all move alike."""
        start, then = self._start or (found[0], reading)
        fit = min(found, key=lambda fit: fit.pose.distance_to(start.pose))
        seen = complex(*(start.pose.inverse() @ fit.pose).xy)
        driven = complex(*(then.pose.inverse() @ reading.pose).xy)
        length_m = max(start.pose.distance_to(fit.pose), abs(driven))
        noise_m = 3 * math.hypot(sigma_m(start.covariance), sigma_m(fit.covariance))
        if self._start and length_m < max(LEG_M, 2 * noise_m):
            return
        self._start = fit, reading
        if not 0 < length_m < min(MAX_LEG_M, TOP_SPEED_M_S * abs(reading.stamp_s - then.stamp_s)):
            return
        if abs(seen - driven) < MAX_ROTATION_RAD * length_m:
            self._clear()
            return
        self._strikes += 1
        if self._strikes >= STRIKES:
            self.is_turned = min(abs(seen), abs(driven)) > length_m / 2 and (
                abs(cmath.phase(seen / driven)) > MAX_ROTATION_RAD / 2
            )
            if self.is_turned:
                degrees = round(math.degrees(abs(cmath.phase(seen / driven))), -1)
                self.fault = _TURNED.format(degrees)
            else:
                self.fault = _STUCK if abs(driven) < STILL_M else _SLIPPING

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
        self.fault, self.is_turned, self._strikes, self._away = "", False, 0, 0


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
