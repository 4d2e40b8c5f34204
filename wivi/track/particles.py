"""A particle filter, for signals that give a position but no heading.

The heading comes out of the motion: only particles that face the right way stay on the likely
positions, and off the walls. All poses here are in the building frame.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from wivi.estimate import UNKNOWN_VARIANCE, Hypothesis
from wivi.geometry.occupancy import FREE, UNKNOWN
from wivi.geometry.pose import Pose, compose, wrap_angle
from wivi.locate.localizer import Localizer
from wivi.signals.odometry import Reading
from wivi.track.kalman import Motion
from wivi.track.measurements import Measurement
from wivi.track.settings import TrackSettings
from wivi.track.weights import COLUMNS, SETTLED, WIFI_CORRELATION_M, log_sum

_PARTICLES = 3000
_MIN_SPACING_M = 0.75
_WALL_NATS_PER_M = 8.0
"""The cost of driving through walls. It is finite, since furniture on the map moves."""
_VALLEY = 0.02
"""Cells with less than this share of the fullest cell's weight part one cluster from the next."""
_KNOWN_HEADING_RAD = 0.35
_SHARED_ERROR = 1.5
"""WiFi errs alike over several metres, which the particles cannot see. Scales their covariance."""


class FreeSpace:
    """Where the survey reaches, and where a robot can drive."""

    def __init__(self, localizer: Localizer) -> None:
        self.layout, self.points = localizer.layout, localizer.building_points
        self.floors = self.layout.index_at(self.points[:, 0])
        """(points,) indices into the layout's names."""
        self._tree = KDTree(self.points[:, :2])
        gaps_m = self._tree.query(self._tree.data, k=2)[0][:, 1] if len(self.points) > 1 else [0.0]
        self.spacing_m = max(float(np.percentile(gaps_m, 75)), _MIN_SPACING_M)
        self.reach_m = 1.5 * self.spacing_m
        self.area_m2 = len(np.unique(self._tree.data // self.spacing_m, axis=0)) * self.spacing_m**2
        # A map on which the survey itself runs through walls is the map of something else.
        maps = localizer.model.maps
        free = self.layout.occupancy_at(maps, self._tree.data) == FREE
        self._maps = {
            name: maps[name]
            for index, name in enumerate(self.layout.names)
            if np.mean(free[self.floors == index]) > 0.8
        }

    def is_surveyed(self, xy: np.ndarray) -> np.ndarray:
        """(N,) bool for (N, 2) positions."""
        return np.isfinite(self._tree.query(xy, distance_upper_bound=self.reach_m)[0])

    def is_free(self, xy: np.ndarray) -> np.ndarray:
        """(N,) bool for (N, 2) positions. Where no map tells, the survey's reach does."""
        states = self.layout.occupancy_at(self._maps, xy)
        free, unknown = states == FREE, states == UNKNOWN
        free[unknown] = self.is_surveyed(xy[unknown])
        return free

    def height_m(self, xy: np.ndarray) -> float:
        return float(self.points[self._tree.query(xy)[1], 2])


class ParticleFilter:
    """The last `fresh` particles are a sample of "anywhere in the survey", drawn anew each time."""

    def __init__(self, space: FreeSpace, reading: Reading, settings: TrackSettings) -> None:
        self.reading = reading
        self.poses = np.empty((0, 3))
        """(particles, 3) x, y and yaw."""
        self.weights = np.empty((0, COLUMNS))
        self.fresh = 0
        self._space, self._settings = space, settings
        self._random = np.random.default_rng(0)

    def advance(self, reading: Reading, reading_at: Callable[[float], Reading | None]) -> float:
        """Moves the particles. Gives the log of the share of "anywhere" that is left.

        The rest has become ordinary particles, because the robot has moved since they were drawn.
        """
        driven_m = reading.driven_m - self.reading.driven_m
        log_left = -max(driven_m, 0.0) / WIFI_CORRELATION_M
        count = len(self.poses) - round(self.fresh * math.exp(log_left))
        self.poses, self.weights, self.fresh = self.poses[:count], self.weights[:count], 0
        if reading.stamp_s > self.reading.stamp_s:
            steps = min(math.ceil(2 * driven_m / _MIN_SPACING_M), 20)
            stamps_s = np.linspace(self.reading.stamp_s, reading.stamp_s, steps + 1)[1:-1]
            path = [self.reading, *filter(None, map(reading_at, stamps_s.tolist())), reading]
            for start, end in pairwise(path):
                self._move(start, end)
            self.reading = reading
        if count > _PARTICLES:
            self._resample()
        return log_left

    def add_gaussian(self, hypothesis: Hypothesis, weights: np.ndarray) -> None:
        """Adds particles that together have the (COLUMNS,) weights. Call it after `advance`."""
        mean, count = self._space.layout.to_building(hypothesis.pose).vector, _PARTICLES // 3
        rows = np.tile(weights, (count, 1))
        rows[:, SETTLED] -= math.log(count)
        self._add(self._random.multivariate_normal(mean, hypothesis.covariance, count), rows)

    def add_anywhere(self, measurement: Measurement, weights: np.ndarray) -> None:
        """Draws the fresh particles, most of them where the measurement fits.

        `weights` (floors, COLUMNS) are those of being anywhere on each floor.
        """
        space, count = self._space, _PARTICLES // 2
        ratio = measurement.log_ratio(space.points[:, :2])
        log_chances = weights[space.floors, SETTLED] + (0.0 if ratio is None else ratio / 2)
        log_chances -= log_sum(log_chances)
        picks = self._random.choice(len(log_chances), count, p=np.exp(log_chances))
        xy = self._random.normal(space.points[picks, :2], space.spacing_m / 2)
        free = space.is_free(xy)
        xy[~free] = space.points[picks[~free], :2]
        poses = np.column_stack([xy, self._random.uniform(-np.pi, np.pi, count)])
        rows = weights[space.floors[picks]]
        rows[:, SETTLED] -= log_chances[picks] + math.log(count * len(log_chances))
        self._add(compose(poses, measurement.offset(self.reading).inverse()), rows)
        self.fresh = count

    def near(self, hypothesis: Hypothesis, reading: Reading) -> np.ndarray:
        """(particles,) whether each is at about the pose that the robot has at `reading`."""
        pose = self._space.layout.to_building(hypothesis.pose)
        pose @= reading.pose.inverse() @ self.reading.pose
        close = np.linalg.norm(self.poses[:, :2] - pose.xy, axis=1) < 2 * self._space.reach_m
        return close & (np.cos(self.poses[:, 2] - pose.yaw_rad) > 0)

    def clusters(self) -> list[Hypothesis]:
        """Distinct poses on their floors, each with its share of the particles' weight."""
        totals = self.weights.sum(axis=1)
        shares = np.exp(totals - log_sum(totals))
        indices = np.floor(self.poses[:, :2] / self._space.spacing_m)
        cells, cell_of = np.unique(indices[:, 0] + 1j * indices[:, 1], return_inverse=True)
        grid, masses = np.column_stack([cells.real, cells.imag]), np.bincount(cell_of, shares)
        cores = KDTree(grid[masses > _VALLEY * masses.max()])
        pairs = cores.query_pairs(3, p=np.inf, output_type="ndarray").T
        links = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(cores.n, cores.n))
        count, labels = connected_components(links, directed=False)
        # Particles that are far from every core get the label `count`, and are in no cluster.
        labels = np.append(labels, count)[cores.query(grid, distance_upper_bound=2.5)[1]][cell_of]
        return [self._gaussian(labels == label, shares) for label in range(count)]

    def _gaussian(self, members: np.ndarray, shares: np.ndarray) -> Hypothesis:
        poses, share = self.poses[members], float(shares[members].sum())
        shares = shares[members] / share
        xy = shares @ poses[:, :2]
        yaw_rad = math.atan2(shares @ np.sin(poses[:, 2]), shares @ np.cos(poses[:, 2]))
        misses = np.column_stack([poses[:, :2] - xy, wrap_angle(poses[:, 2] - yaw_rad)])
        covariance = _SHARED_ERROR * (misses.T * shares) @ misses
        covariance += self._settings.survey_noise_m**2 * np.eye(3) + 1e-6 * np.eye(3)
        if covariance[2, 2] > _KNOWN_HEADING_RAD**2:
            yaw_rad = math.nan
            covariance[2], covariance[:, 2] = 0, (0, 0, UNKNOWN_VARIANCE)
        pose = replace(Pose(*xy.tolist()), yaw_rad=yaw_rad, z=self._space.height_m(xy))
        return Hypothesis(self._space.layout.to_floor(pose), covariance, share)

    def _add(self, poses: np.ndarray, weights: np.ndarray) -> None:
        self.poses = np.vstack([self.poses, poses])
        self.weights = np.vstack([self.weights, weights])

    def _move(self, start: Reading, end: Reading) -> None:
        motion = Motion.between(start, end, self._settings)
        variances = np.array([motion.variance_m2, motion.variance_m2, motion.variance_rad2])
        noise = self._random.normal(0, np.sqrt(_SHARED_ERROR * variances), self.poses.shape)
        self.poses = compose(self.poses, motion.step) + noise
        blocked = ~self._space.is_free(self.poses[:, :2])
        self.weights[blocked, SETTLED] -= _WALL_NATS_PER_M * min(end.driven_m - start.driven_m, 1)

    def _resample(self) -> None:
        """Draws by the root of the weights, so an unlikely place keeps particles to grow from."""
        log_chances = self.weights.sum(axis=1) / 2
        log_chances -= log_sum(log_chances)
        comb = (np.arange(_PARTICLES) + self._random.random()) / _PARTICLES
        picks = np.searchsorted(np.cumsum(np.exp(log_chances))[:-1], comb)
        self.poses, self.weights = self.poses[picks], self.weights[picks]
        self.weights[:, SETTLED] -= log_chances[picks] + math.log(_PARTICLES)
