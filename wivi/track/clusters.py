"""From weighted particles to distinct hypotheses."""

import math

import cv2
import numpy as np

from wivi.estimate import UNKNOWN_VARIANCE, Hypothesis
from wivi.geometry.pose import Pose, wrap_angle
from wivi.track.ground import Ground

_THIN = 0.02
"""Cells with less than this share of the fullest cell's weight part one cluster from the next."""
_MAX_CELLS = 200
_MAX_HYPOTHESES = 6
_KNOWN_HEADING_RAD = 0.35
_SHARED_ERROR = 1.5
"""WiFi errs alike over several metres, which the particles cannot see. Scales their covariance."""


def clusters(poses: np.ndarray, weights: np.ndarray, ground: Ground) -> list[Hypothesis]:
    """Likeliest first, for (N, 3) poses with (N,) weights that add up to 1."""
    xy = poses[:, :2] - poses[:, :2].min(axis=0)
    cells = tuple((xy / max(ground.spacing_m, xy.max() / _MAX_CELLS)).astype(int).T)
    grid = np.zeros([index.max() + 1 for index in cells])
    np.add.at(grid, cells, weights)
    cores = (grid > _THIN * grid.max()).astype(np.uint8)
    _, labels = cv2.connectedComponents(cv2.dilate(cores, np.ones((3, 3), np.uint8)))
    labels = labels[cells]
    masses = np.bincount(labels, weights)
    masses[0] = 0  # The scatter between the clusters.
    return [
        _gaussian(poses[labels == label], weights[labels == label], ground)
        for label in np.argsort(-masses)[:_MAX_HYPOTHESES]
        if masses[label] > 0
    ]


def _gaussian(poses: np.ndarray, weights: np.ndarray, ground: Ground) -> Hypothesis:
    shares = weights / weights.sum()
    xy = shares @ poses[:, :2]
    yaw_rad = float(np.angle(shares @ np.exp(1j * poses[:, 2])))
    misses = np.column_stack([poses[:, :2] - xy, wrap_angle(poses[:, 2] - yaw_rad)])
    covariance = _SHARED_ERROR * (misses.T * shares) @ misses + 1e-4 * np.eye(3)
    if covariance[2, 2] > _KNOWN_HEADING_RAD**2:
        yaw_rad = math.nan
        covariance[2], covariance[:, 2] = 0, (0, 0, UNKNOWN_VARIANCE)
    x, y = xy.tolist()
    return Hypothesis(Pose(x, y, yaw_rad, ground.height_m(xy)), covariance, float(weights.sum()))
