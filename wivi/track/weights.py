"""Log-weights that count correlated evidence once.

A component of the posterior has a row of numbers, whose sum is its log-weight. The first is the
settled weight. Each other one is the latest evidence of one kind. New evidence replaces the latest
of its kind, because it repeats the same errors. As the robot moves on, those errors change, and
the latest evidence passes into the settled weight, where nothing replaces it.
"""

import math

import numpy as np

from wivi.signals.odometry import Reading

SETTLED, SCANS, CSI, POSITION, IMAGES, MISSES = range(6)
"""The columns. POSITION is for fixes with no heading, and MISSES for not fitting the images."""
COLUMNS = 6

WIFI_CORRELATION_M = 1.5
_IMAGE_CORRELATION_M = 8.0
"""One moved object misleads the images for as long as it is in view."""
_FIELD_OF_VIEW_RAD = math.pi / 2
MISS_CORRELATION_S = 0.5
"""A person who hides the landmarks moves on, even if the robot does not."""


class Correlation:
    """Tells how much of each kind of evidence is still correlated with the next."""

    def __init__(self) -> None:
        self._last: Reading | None = None
        self._swept_rad = 0.0
        """How far the robot has turned at about this place."""

    def advance(self, reading: Reading, cameras: int) -> np.ndarray:
        """(COLUMNS,) correlations between the last reading and this one."""
        last, self._last = self._last or reading, reading
        driven_m = abs(reading.driven_m - last.driven_m)
        wifi = math.exp(-driven_m / WIFI_CORRELATION_M)
        images = math.exp(-driven_m / _IMAGE_CORRELATION_M)
        # A turn shows something new only until the cameras have seen all round.
        self._swept_rad *= images
        unseen_rad = max(math.tau - cameras * _FIELD_OF_VIEW_RAD - self._swept_rad, 0.0)
        new_rad = min(abs(last.pose.turn_to(reading.pose)), unseen_rad)
        self._swept_rad += new_rad
        images *= math.exp(-new_rad / _FIELD_OF_VIEW_RAD)
        misses = math.exp(-abs(reading.stamp_s - last.stamp_s) / MISS_CORRELATION_S)
        return np.array([1.0, wifi, wifi, wifi, images, misses])


def settle(weights: np.ndarray, correlations: np.ndarray) -> None:
    """Moves the uncorrelated share of (..., COLUMNS) evidence into the settled weight, in place."""
    weights[..., SETTLED] += weights @ (1 - correlations)
    weights *= correlations


def log_sum(log_weights: np.ndarray) -> float:
    """scipy's `logsumexp`, which takes ten times as long on a few values."""
    if not log_weights.size:
        return -math.inf
    top = log_weights.max()
    return float(top + math.log(np.exp(log_weights - top).sum()))
