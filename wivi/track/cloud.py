"""A particle filter, for signals that give a position but no heading.

The heading comes out of the motion: only particles that face the right way stay on the likely
positions, and off the walls.
"""

from collections.abc import Sequence

import numpy as np

from wivi.estimate import Hypothesis
from wivi.geometry.pose import Pose, wrap_angle
from wivi.signals.odometry import Reading
from wivi.track.evidence import Evidence
from wivi.track.ground import Ground
from wivi.track.motion import Motion
from wivi.track.novelty import Stride
from wivi.track.settings import TrackSettings

_PARTICLES = 4000
_NEWCOMERS = 200
_KIDNAPS_PER_S = 1e-3
_STRIDE_M = 1.5
_WALL_PER_M = 8.0
"""The log-weight lost by driving through walls; finite, since furniture on the map moves."""
_SPREAD = 1.2
"""Widens each step's noise, to stand in for the errors that odometry makes at every step alike."""
_REFRESH = 0.25
"""On one spot, each new signal replaces this much of the ones before."""


class Cloud:
    def __init__(
        self, reading: Reading, settings: TrackSettings, seeds: Sequence[Hypothesis]
    ) -> None:
        """Starts around the seeds, which have headings, or else from the first evidence."""
        self.reading = reading
        self._settings = settings
        self._random = np.random.default_rng(0)
        self._stride = Stride(_STRIDE_M)
        self._weighed_s = reading.stamp_s
        draw = self._random.multivariate_normal
        drawn = [draw(h.pose.vector, h.covariance, int(_PARTICLES * h.probability)) for h in seeds]
        self.poses = np.vstack([np.empty((0, 3)), *drawn])
        """(particles, 3) x, y and yaw."""
        self._settled = np.zeros(len(self.poses))
        """Log-weights from the spots left behind."""
        self._latest = np.zeros(len(self.poses))
        """Log-weights from this spot."""

    @property
    def weights(self) -> np.ndarray:
        total = self._settled + self._latest
        return np.exp(total - np.logaddexp.reduce(total))

    def move(self, reading: Reading, ground: Ground) -> None:
        motion = Motion.between(self.reading, reading, self._settings)
        sigmas = _SPREAD * np.sqrt([motion.variance_m2, motion.variance_m2, motion.variance_rad2])
        noise = self._random.normal(0, sigmas, self.poses.shape)
        self.poses = _compose(self.poses, motion.step) + noise
        walled = ~ground.is_open(self.poses[:, :2])
        self._settled -= walled * _WALL_PER_M * min(reading.driven_m - self.reading.driven_m, 1)
        self.reading = reading

    def weigh(self, evidence: Evidence, reading: Reading, ground: Ground) -> bool:
        """Applies evidence from an observation at `reading`. False if it had nothing to say."""
        captured = reading.pose @ evidence.offset
        offset = self.reading.pose.inverse() @ captured
        points = ground.xy
        values = evidence.at(np.vstack([points, _compose(self.poses, offset)[:, :2]]))
        if values is None:
            return False
        on_points, on_particles = np.split(values, [len(points)])
        share = self._stride.advance(captured)
        self._settled += share * self._latest
        self._latest += (1.0 if share else _REFRESH) * (on_particles - self._latest)
        self._admit(on_points, offset, ground)
        self._resample()
        return True

    def _admit(self, on_points: np.ndarray, offset: Pose, ground: Ground) -> None:
        """Adds particles where the evidence points, as likely in all as a kidnapping is."""
        count = _NEWCOMERS if len(self.poses) else 4 * _PARTICLES
        elapsed_s = np.clip(self.reading.stamp_s - self._weighed_s, 0.01, 10)
        self._weighed_s = self.reading.stamp_s
        chances = np.exp(on_points / 2) / np.exp(on_points / 2).sum()
        picks = self._random.choice(len(chances), count, p=chances)
        xy = self._random.normal(ground.xy[picks], ground.spacing_m / 2)
        poses = np.column_stack([xy, self._random.uniform(-np.pi, np.pi, count)])
        prior = np.log(_KIDNAPS_PER_S * elapsed_s / (count * len(chances) * chances[picks]))
        prior -= _WALL_PER_M * ~ground.is_open(xy)
        self.poses = np.vstack([self.poses, _compose(poses, offset.inverse())])
        self._settled = np.r_[self._settled - np.logaddexp.reduce(self._settled), prior]
        self._latest = np.r_[self._latest, on_points[picks]]

    def _resample(self) -> None:
        """Draws by the root of the weights, so an unlikely place keeps particles to grow from."""
        total = self._settled + self._latest
        root = np.exp((total - total.max()) / 2)
        comb = (np.arange(_PARTICLES) + self._random.random()) / _PARTICLES
        picks = np.searchsorted(np.cumsum(root)[:-1], comb * root.sum())
        self.poses, self._latest = self.poses[picks], self._latest[picks]
        self._settled = total[picks] / 2 - self._latest


def _compose(poses: np.ndarray, step: Pose) -> np.ndarray:
    """`pose @ step` for (N, 3) poses."""
    x, y, yaw = poses.T
    cos, sin = np.cos(yaw), np.sin(yaw)
    turned = wrap_angle(yaw + step.yaw_rad)
    return np.column_stack(
        [x + cos * step.x - sin * step.y, y + sin * step.x + cos * step.y, turned]
    )
