"""Keypoints paired with landmarks, and the pose that lines them up.

A pose here is five numbers: x, y and yaw, then the slight roll and pitch of a base that drives.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wivi.features.keypoints import coarseness
from wivi.features.rig import RigFeatures

INLIER_SIGMAS, ROBUST_SIGMAS = 3.0, 2.1
"""The largest error of an inlier, and the error above which a match counts for less."""
_BUCKETS_PER_RAD, _OBJECT_RAD, _VOTES_PER_VIEW = 4, 0.4, 1.5
_DRAWS = np.random.default_rng(0).random((64, 4))  # Fixed, so that an answer can be repeated.


@dataclass(frozen=True)
class NoiseModel:
    """What training measured of the survey. The defaults suit a robot with ordinary cameras."""

    keypoint_rad: float = 0.003
    """Of a keypoint at the full scale."""
    tilt_rad: float = 0.007
    """Of the base's roll and pitch."""
    position_scale: float = 2.0
    """What a fit's standard deviations were off by on held-out places; likewise for yaw."""
    yaw_scale: float = 2.0

    @cached_property
    def scales(self) -> np.ndarray:
        """(5, 5) the factors that make a fit's covariance hold on held-out places."""
        scale = np.array([self.position_scale, self.position_scale, self.yaw_scale, 1, 1])
        return np.outer(scale, scale)

    @cached_property
    def prior(self) -> np.ndarray:
        """(5, 5) information about a pose before any match."""
        return np.diag([1e-2, 1e-2, 1e-2, self.tilt_rad**-2, self.tilt_rad**-2])


def rotation_of(pose: np.ndarray) -> np.ndarray:
    """(3, 3) from the base to the map."""
    yaw, roll, pitch = pose[2:].tolist()
    cy, sy, cr, sr, cp, sp = (f(a) for a in (yaw, roll, pitch) for f in (math.cos, math.sin))
    return np.array(
        [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
            [-sp, cp * sr, cp * cr],
        ]
    )


def in_base(points: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """(N, 3) points of the map, as the base sees them."""
    return (points - (pose[0], pose[1], 0.0)) @ rotation_of(pose)


@dataclass(frozen=True, eq=False)
class Matches:
    """The first axis of each array is the match."""

    keypoint: np.ndarray
    view: np.ndarray
    rays: np.ndarray
    """(3,) each, in the base's frame, as are the cameras' `centres`."""
    centres: np.ndarray
    points: np.ndarray
    """(3,) each, in the map."""
    sigma_rad: np.ndarray

    @classmethod
    def of(
        cls,
        features: RigFeatures,
        keypoints: np.ndarray,
        points: np.ndarray,
        sigma_rad: np.ndarray | float,
    ) -> Matches:
        """`sigma_rad` is the noise that each would have at the full scale."""
        view = features.view[keypoints]
        return cls(
            keypoints,
            view,
            features.rays.take(keypoints, 0),
            features.centres.take(view, 0),
            points,
            sigma_rad * coarseness(features.pixel_rad[keypoints]),
        )

    def __len__(self) -> int:
        return len(self.keypoint)

    def __getitem__(self, chosen: np.ndarray) -> Matches:
        return Matches(*(values.take(chosen, 0) for values in vars(self).values()))

    def buckets(self) -> np.ndarray:
        """Which small part of the field of view each lies in."""
        return np.rint(self.rays * _BUCKETS_PER_RAD).astype(int) @ (1, 16, 256)

    def votes(self, pose: np.ndarray) -> np.ndarray:
        """(matches,) weights by which no one object, and no one camera, can outvote the rest."""
        x, y = (self.points[:, :2] - pose[:2]).T
        sector, ring = np.arctan2(y, x) / _OBJECT_RAD, np.log2(x * x + y * y + 1e-6)
        cells = (np.floor(sector) * 64 + np.floor(0.6 * ring)) * 8 + self.view
        _, cell, crowd = np.unique(cells, return_inverse=True, return_counts=True)
        votes = 1 / (crowd[cell] + 8)
        return votes / (1 + np.bincount(self.view, votes) / _VOTES_PER_VIEW)[self.view]

    def linearised(self, pose: np.ndarray) -> np.ndarray:
        """(6, 2, matches) derivatives of the two errors by the pose, then the errors; in sigmas."""
        px, py, pz = points = in_base(self.points, pose).T
        qx, qy, qz = points - self.centres.T
        x, y, z = self.rays.T
        flat = np.sqrt(x * x + y * y)
        scale = 1 / (self.sigma_rad * flat * np.maximum(qx * x + qy * y + qz * z, 0.05))
        # Two directions across each ray: a level one, and one upwards.
        gx, gy = np.array([-y, -x * z]) * scale, np.array([x, -y * z]) * scale
        gz = np.array([0 * z, flat * flat * scale])
        cos, sin = math.cos(pose[2]), math.sin(pose[2])
        return np.array(
            [
                sin * gy - cos * gx,
                -sin * gx - cos * gy,
                gx * py - gy * px,
                gy * pz - gz * py,
                gz * px - gx * pz,
                gx * qx + gy * qy + gz * qz,
            ]
        )


def error_sizes(rows: np.ndarray) -> np.ndarray:
    """(matches,) in sigmas, from `Matches.linearised`."""
    return np.hypot(*rows[5])


def products_of(rows: np.ndarray, scale: float) -> np.ndarray:
    """(6, 6) normal equations that discount errors of over `scale` sigmas."""
    weighted = (rows / (1 + (error_sizes(rows) / scale) ** 2)).reshape(6, -1)
    return weighted @ weighted.T


def stepped(pose: np.ndarray, products: np.ndarray, noise: NoiseModel) -> np.ndarray:
    """The pose after a Gauss-Newton step, for each of (..., 6, 6) normal equations."""
    prior = noise.prior
    gradient = products[..., :5, 5:] + prior[:, 3:] @ pose[3:, None]
    return pose - np.linalg.solve(products[..., :5, :5] + prior, gradient)[..., 0]


def consensus(matches: Matches, pose: np.ndarray, noise: NoiseModel) -> np.ndarray:
    """The pose nearby that most of the scene agrees with, rather than most keypoints.

    A bookshelf holds more keypoints than the rest of a room, and may have been moved since the
    survey. Least squares would settle between the two; a vote by object picks the room.
    """
    votes = matches.votes(pose)
    drawn = np.searchsorted(votes.cumsum(), _DRAWS * votes.sum())
    rows = matches.linearised(pose)
    few = rows[:, :, drawn].transpose(2, 0, 1, 3).reshape(len(drawn), 6, -1)
    poses = np.vstack([pose, stepped(pose, few @ few.transpose(0, 2, 1), noise)])
    moves = np.column_stack([poses - pose, np.ones(len(poses))]).astype(np.float32)
    errors = np.square(moves @ rows.reshape(6, -1).astype(np.float32))
    sizes = np.sqrt(errors[:, : len(matches)] + errors[:, len(matches) :])
    return poses[(np.maximum(INLIER_SIGMAS - sizes, 0) @ votes.astype(np.float32)).argmax()]
