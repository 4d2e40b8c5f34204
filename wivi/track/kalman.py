"""The motion model, and a Kalman filter over x, y and yaw."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wivi.estimate import Hypothesis, sigma_m
from wivi.geometry.pose import Pose, wrap_angle
from wivi.signals.odometry import Reading
from wivi.track.settings import TrackSettings

_GATE = 16.3
"""Chi-squared with three degrees of freedom, at 99.9%."""
_SLIP_M, _SLIP_RAD = 0.3, math.radians(12)
"""Closer than this, a fix outside the gate means a slipping wheel and not another place."""
_CREEP_M2_S, _CREEP_RAD2_S = 0.01**2, 0.003**2
"""Per second, even at rest: a robot can be nudged without its wheels turning."""


@dataclass(frozen=True)
class Motion:
    """Dead reckoning, and how wrong it may be."""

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

    def predict(self, hypothesis: Hypothesis) -> Hypothesis:
        """The hypothesis after this motion."""
        start, covariance = hypothesis.pose, hypothesis.covariance
        if start.has_heading:
            end, variance_m2 = start @ self.step, self.variance_m2
            jacobian = np.array([[1, 0, start.y - end.y], [0, 1, end.x - start.x], [0, 0, 1]])
            covariance = jacobian @ covariance @ jacobian.T
        else:  # The robot may have gone in any direction.
            end, variance_m2 = start, self.variance_m2 + (self.step.x**2 + self.step.y**2) / 2
        noise = np.array([[variance_m2, 0, 0], [0, variance_m2, 0], [0, 0, self.variance_rad2]])
        return replace(hypothesis, pose=end, covariance=covariance + noise)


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

    @cached_property
    def hypothesis(self) -> Hypothesis:
        """The state, but never surer than one fix or than the survey's own poses.

        Successive fixes come from the same landmarks and labels, so their errors are largely the
        same. The filter averages them as if they were not, which is smooth but overconfident.
        """
        covariance = self.state.covariance.copy()
        for bound in (self.fix_covariance[:2, :2], self.settings.survey_noise_m**2 * np.eye(2)):
            excess, axes = np.linalg.eigh(bound - covariance[:2, :2])
            covariance[:2, :2] += axes * np.maximum(excess, 0) @ axes.T
        covariance[2, 2] = max(covariance[2, 2], self.fix_covariance[2, 2])
        return replace(self.state, covariance=covariance)

    @property
    def precision_m(self) -> float:
        """The sigma that the signals in use can give."""
        return sigma_m(self.fix_covariance)

    def predict(self, reading: Reading) -> Hypothesis:
        return Motion.between(self.reading, reading, self.settings).predict(self.hypothesis)

    def corrected(self, fix: Hypothesis, reading: Reading) -> Kalman:
        prior = Motion.between(self.reading, reading, self.settings).predict(self.state)
        innovation = difference(prior.pose, fix.pose)
        information = np.linalg.inv(prior.covariance + fix.covariance)
        gain = prior.covariance @ information
        x, y, yaw_rad = (prior.pose.vector + gain @ innovation).tolist()
        covariance = prior.covariance - gain @ prior.covariance
        if innovation @ information @ innovation > _GATE:
            # Either the wheels slipped or the fix is off. Cover both until the next fix tells.
            for miss in (gain @ innovation, innovation - gain @ innovation):
                covariance = covariance + np.outer(miss, miss) / 2
        # The gain of the position alone lies between 0 and 1. The diagonal of the full one may not.
        own, measured = prior.covariance[:2, :2], fix.covariance[:2, :2]
        pull = np.trace(np.linalg.solve(own + measured, own)) / 2
        pose = Pose(x, y, wrap_angle(yaw_rad), fix.pose.z, fix.pose.floor)
        return Kalman(
            reading,
            replace(fix, pose=pose, covariance=(covariance + covariance.T) / 2),
            (1 - pull) * self.fix_covariance + pull * fix.covariance,
            self.settings,
        )


def agree(first: Hypothesis, second: Hypothesis) -> bool:
    """Whether two hypotheses with headings can be the same pose."""
    if first.pose.is_near(second.pose, _SLIP_M, _SLIP_RAD):
        return True
    covariance = first.covariance + second.covariance
    if first.pose.distance_to(second.pose) ** 2 > _GATE * (covariance[0, 0] + covariance[1, 1]):
        return False
    miss = difference(first.pose, second.pose)
    return bool(miss @ np.linalg.solve(covariance, miss) < _GATE)


def difference(start: Pose, end: Pose) -> np.ndarray:
    """(3,) x, y and yaw."""
    return np.array([end.x - start.x, end.y - start.y, start.turn_to(end)])


def _variance(noise: float, amount: float) -> float:
    """Slip adds up as a random walk, and a wrong wheel size in proportion."""
    return noise**2 * (amount + amount**2)
