"""A ring corridor whose opposite sides look alike, and a localizer whose answers a test scripts."""

import math
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from wivi import Estimate, Frame, Hypothesis, Localizer, Observation, Pose, Scan, Status
from wivi.track.tracker import Tracker

RADIUS_M = 6.0
SHARP = np.diag([0.015, 0.015, 0.004]) ** 2
COARSE = np.diag([1.0, 1.0, 1e6])
ACCESS_POINTS = np.array([[8.0, 0.0], [-5.0, 6.0], [-4.0, -7.0], [1.0, 2.0]])
TEXTURE = np.random.default_rng(0).integers(0, 255, (16, 16), np.uint8)
BLACK = np.zeros_like(TEXTURE)


def on_ring(angle_rad):
    return Pose(0, 0, angle_rad) @ Pose(RADIUS_M, 0, math.pi / 2)


def twin(pose):
    return Pose(0, 0, math.pi) @ pose


def rssi_dbm(xy):
    return -40 - 25 * np.log10(np.linalg.norm(xy[:, None] - ACCESS_POINTS, axis=2) + 1)


class Scripted(Localizer):
    """Images fit the truth, with probability `belief`, and its twin."""

    def __init__(self):
        self.model = SimpleNamespace(maps={})
        angles = np.linspace(0, math.tau, 50, endpoint=False)
        self.points = np.array([(*on_ring(angle).xy, 0) for angle in angles])
        self.random = np.random.default_rng(1)
        self.truths = {}
        self.belief = 1.0
        self.recognises = self.has_likelihood = True
        self.overlooks = False
        """Whether a search finds only the twin."""
        self.obstructed = False
        """Whether only the twin fits, even when the truth is asked about."""
        self.calls = []

    def locate(self, observation, near=(), search=False):
        return self._locate(observation, near, search)

    def _locate(self, observation, near, search):
        self.calls.append((observation, near))
        truth = self.truths[observation.stamp_s]
        if not observation.frames:
            x, y = self.random.normal(truth.xy, 1.0)
            return Estimate(Status.OK, (Hypothesis(Pose(x, y, math.nan), COARSE),))
        if not self.recognises or observation.frames[0].image.max() < 9:
            return Estimate(Status.LOST, (Hypothesis(Pose(0, 0, math.nan), 25 * COARSE),))
        pose = truth @ Pose(*self.random.normal(0, np.sqrt(SHARP.diagonal())))
        fits = [(self.belief, pose), (1 - self.belief, twin(pose))]
        fits = fits[self.obstructed :]
        asked = [fit for fit in fits if any(h.pose.distance_to(fit[1]) < 0.5 for h in near)]
        fits = sorted(asked or fits[self.overlooks :], key=lambda fit: -fit[0])
        total = sum(p + 1e-6 for p, _ in fits)
        found = tuple(Hypothesis(fit, SHARP, (p + 1e-6) / total) for p, fit in fits)
        return Estimate(Status.OK if found[0].probability > 0.99 else Status.AMBIGUOUS, found)

    def wifi_log_likelihood(self, observation, xy):
        if not (observation.scans and self.has_likelihood):
            return None
        heard = list(observation.scans[0].rssi_dbm.values())
        return -np.sum((rssi_dbm(xy) - heard) ** 2, axis=1) / (2 * 2.0**2)


@dataclass
class Result:
    estimate: Estimate
    truth: Pose

    @property
    def error_m(self):
        return self.estimate.pose.distance_to(self.truth)

    @property
    def ok(self):
        return self.estimate.status is Status.OK

    @property
    def inside_99(self):
        miss = self.estimate.pose.xy - self.truth.xy
        return miss @ np.linalg.solve(self.estimate.covariance[:2, :2], miss) < 9.21


class Robot:
    """Drives round the ring on wheels that are 2% too large and veer."""

    def __init__(self):
        self.localizer = Scripted()
        self.tracker = Tracker(self.localizer)
        self.random = np.random.default_rng(2)
        self.pose, self.odometry, self.stamp_s = on_ring(0), Pose(3, 1, 2), 100.0
        self.move(0)

    def move(self, step_m=0.4, period_s=0.8):
        step = on_ring(0).inverse() @ on_ring(step_m / RADIUS_M)
        self.pose @= step
        self.odometry @= Pose(1.02 * step.x, step.y, step.yaw_rad + 0.005 * step_m)
        self.stamp_s += period_s
        self.localizer.truths[self.stamp_s] = self.pose
        self.tracker.add_odometry(self.stamp_s, self.odometry)

    def scan(self):
        heard = self.random.normal(rssi_dbm(self.pose.xy[None])[0], 2.0)
        return Scan(dict(zip("abcd", heard, strict=True)), self.stamp_s)

    def observe(self, image=TEXTURE, wifi=False):
        grain = self.random.integers(0, 3, TEXTURE.shape, np.uint8)
        frames = [] if image is None else [Frame("front", image ^ grain, self.stamp_s)]
        return Observation(frames, (), [self.scan()] if wifi else [], self.stamp_s)

    def drive(self, rows, step_m=0.4, period_s=0.8, **signals):
        results = []
        for _ in range(rows):
            self.move(step_m, period_s)
            results.append(Result(self.tracker.update(self.observe(**signals)), self.pose))
        return results
