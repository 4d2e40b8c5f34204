"""How noisy the survey's labels are, and how much of that is left after the adjustment.

No held-out query shows what is left, because its own pose shares that error. So errors are drawn
like those that the adjustment removed, and are passed through the adjustment.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from wivi.train.mapping.bundle_adjustment import Step

FIRST_SIGMA = np.array([0.1, 0.1, 0.15, 0.03, 0.03])
"""Of a label's x, y, yaw, roll and pitch, until the images say more."""
_LEAST_SIGMA = np.array([0.01, 0.01, 0.003, 0.002, 0.002])
_DRAWS = 48
_LAGS = range(1, 6)
_SLOW_SAMPLES = 30
"""A slow error of SLAM is taken to last for about so many samples."""
_MARGIN = 1.6
"""For what the keypoints' own errors bend, which is not drawn."""


def label_sigma(removed: np.ndarray) -> np.ndarray:
    """(5,) from the (samples, 5) differences between labels and adjusted poses."""
    sigma = np.quantile(np.abs(removed), 0.68, axis=0)
    sigma[:2], sigma[3:] = np.sqrt(np.mean(sigma[:2] ** 2)), np.sqrt(np.mean(sigma[3:] ** 2))
    return np.maximum(sigma, _LEAST_SIGMA)


def remaining_variance(step: Step, labels: np.ndarray) -> np.ndarray:
    """(samples, 3) variances of the adjusted x, y and yaw."""
    removed = (labels - step.scene.poses) * (1, 1, 1, 0, 0)
    limit = 3 * label_sigma(removed)
    removed = removed.clip(-limit, limit)
    count, total = len(removed), (removed**2).mean(axis=0)
    lasting = (
        sum((removed[lag:] * removed[:-lag]).sum(axis=0) for lag in _LAGS) / len(_LAGS) / count
    )
    slow = (lasting - 3 * total / np.sqrt(len(_LAGS) * count)).clip(0, total)

    white, smooth = np.random.default_rng(0).standard_normal((2, *labels.shape, _DRAWS))
    smooth = gaussian_filter1d(smooth, _SLOW_SAMPLES, axis=0, mode="wrap", truncate=2)
    errors = white * np.sqrt(total - slow)[:, None] + smooth / smooth.std() * np.sqrt(slow)[:, None]
    return ((_MARGIN * step.response(errors)[:, :3]) ** 2).mean(axis=2)
