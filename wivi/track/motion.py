"""Dead reckoning, and how wrong it may be."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from wivi.estimate import Hypothesis
from wivi.geometry.pose import Pose
from wivi.signals.odometry import Reading
from wivi.track.settings import TrackSettings

# Per second, even at rest: a robot can be nudged without its wheels turning.
_CREEP_M2_S, _CREEP_RAD2_S = 0.01**2, 0.003**2


@dataclass(frozen=True)
class Motion:
    step: Pose
    """The base at the end, seen from the base at the start."""
    variance_m2: float
    """In each direction."""
    variance_rad2: float

    @classmethod
    def between(cls, start: Reading, end: Reading, settings: TrackSettings) -> Motion:
        """`end` may be the earlier of the two."""
        driven_m = abs(end.driven_m - start.driven_m)
        turned_rad = abs(end.turned_rad - start.turned_rad)
        elapsed_s = abs(end.stamp_s - start.stamp_s)
        veer_rad2 = _variance(settings.veer_noise, driven_m)
        veer_rad2 += _variance(settings.turn_noise, turned_rad)
        # A heading that goes wrong along the way also puts the robot to one side.
        variance_m2 = _variance(settings.distance_noise, driven_m) + veer_rad2 * driven_m**2 / 3
        return cls(
            start.pose.inverse() @ end.pose,
            variance_m2 + _CREEP_M2_S * elapsed_s,
            veer_rad2 + _CREEP_RAD2_S * elapsed_s,
        )

    def carry(self, hypothesis: Hypothesis) -> Hypothesis:
        """The hypothesis after this motion."""
        start, covariance = hypothesis.pose, hypothesis.covariance
        noise = np.diag([self.variance_m2, self.variance_m2, self.variance_rad2])
        if not start.has_heading:  # The robot may have gone in any direction.
            ring_m2 = (self.step.x**2 + self.step.y**2) / 2
            return replace(hypothesis, covariance=covariance + noise + np.diag([ring_m2] * 2 + [0]))
        end = start @ self.step
        jacobian = np.array([[1, 0, start.y - end.y], [0, 1, end.x - start.x], [0, 0, 1]])
        return replace(hypothesis, pose=end, covariance=jacobian @ covariance @ jacobian.T + noise)


def _variance(noise: float, amount: float) -> float:
    """Slip adds up as a random walk, and a wrong wheel size in proportion."""
    return noise**2 * (amount + amount**2)
