"""One hypothesis through time: a Kalman filter over x, y and yaw."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from wivi.estimate import Hypothesis
from wivi.geometry.pose import Pose, wrap_angle
from wivi.signals.odometry import Reading
from wivi.track.motion import Motion
from wivi.track.settings import TrackSettings

_GATE = 16.3
"""Chi-squared with three degrees of freedom, at 99.9%."""
_SLIP_M, _SLIP_RAD = 0.3, math.radians(12)
"""Closer than this, a fix outside the gate means a slipping wheel and not another place."""


@dataclass(frozen=True, eq=False)
class Kalman:
    reading: Reading
    """The odometry at the last correction. Dead reckoning always starts from there."""
    state: Hypothesis
    fix_covariance: np.ndarray
    """(3, 3) of the recent fixes, each weighed by how much it moved the filter."""
    settings: TrackSettings

    @classmethod
    def start(cls, fix: Hypothesis, reading: Reading, settings: TrackSettings) -> Kalman:
        return cls(reading, fix, fix.covariance, settings)

    @property
    def claim(self) -> Hypothesis:
        """The state, but never surer than one fix or than the survey's own poses.

        Successive fixes come from the same landmarks and labels, so their errors are largely the
        same. The filter averages them as if they were not, which is smooth but overconfident.
        """
        covariance = self.state.covariance.copy()
        for floor in (self.fix_covariance[:2, :2], self.settings.survey_noise_m**2 * np.eye(2)):
            excess, axes = np.linalg.eigh(floor - covariance[:2, :2])
            covariance[:2, :2] += axes * excess.clip(0) @ axes.T
        covariance[2, 2] = max(covariance[2, 2], self.fix_covariance[2, 2])
        return replace(self.state, covariance=covariance)

    def expect(self, reading: Reading) -> Hypothesis:
        return Motion.between(self.reading, reading, self.settings).carry(self.claim)

    def corrected(self, fix: Hypothesis, reading: Reading) -> Kalman:
        prior = Motion.between(self.reading, reading, self.settings).carry(self.state)
        innovation = _difference(prior.pose, fix.pose)
        gain = prior.covariance @ np.linalg.inv(prior.covariance + fix.covariance)
        x, y, yaw_rad = (prior.pose.vector + gain @ innovation).tolist()
        covariance = prior.covariance - gain @ prior.covariance
        if _surprise(prior, fix) > _GATE:
            # Either the wheels slipped or the fix is off. Cover both until the next fix tells.
            for miss in (gain @ innovation, innovation - gain @ innovation):
                covariance = covariance + np.outer(miss, miss) / 2
        pull = np.trace(gain[:2, :2]) / 2
        return Kalman(
            reading,
            Hypothesis(
                Pose(x, y, wrap_angle(yaw_rad), fix.pose.z), (covariance + covariance.T) / 2
            ),
            (1 - pull) * self.fix_covariance + pull * fix.covariance,
            self.settings,
        )


def agree(first: Hypothesis, second: Hypothesis) -> bool:
    """Whether two hypotheses with headings can be the same pose."""
    near = first.pose.distance_to(second.pose) < _SLIP_M
    parallel = abs(first.pose.turn_to(second.pose)) < _SLIP_RAD
    return (near and parallel) or _surprise(first, second) < _GATE


def _surprise(first: Hypothesis, second: Hypothesis) -> float:
    """The squared Mahalanobis distance."""
    difference = _difference(first.pose, second.pose)
    return float(difference @ np.linalg.solve(first.covariance + second.covariance, difference))


def _difference(start: Pose, end: Pose) -> np.ndarray:
    return np.array([end.x - start.x, end.y - start.y, start.turn_to(end)])
