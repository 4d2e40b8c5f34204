"""How far the adjusted survey may still lie from the true map frame.

No held-out query shows this error, because the queries' own stances share it. So label errors are
drawn like those that the adjustment removed, and are passed through the adjustment.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from wivi.landmarks.adjust import Step

DRAWS = 64
LAGS = range(1, 6)
SLOW_SHARE = 0.1
"""A slow error of SLAM is taken to last for about this share of the survey."""
MARGIN = 1.4
"""For what the corners' own errors bend, which is not drawn."""


def drift_variance(step: Step, labels: np.ndarray) -> np.ndarray:
    """(samples, 3) variances of the adjusted x, y and yaw."""
    removed = (labels - step.stances) * (1, 1, 1, 0, 0)
    removed = removed.clip(*np.quantile(removed, [0.01, 0.99], axis=0))
    count, total = len(removed), (removed**2).mean(axis=0)
    lasting = sum((removed[lag:] * removed[:-lag]).sum(axis=0) for lag in LAGS) / len(LAGS) / count
    slow = (lasting - 3 * total / np.sqrt(len(LAGS) * count)).clip(0, total)

    white, smooth = np.random.default_rng(0).standard_normal((2, *labels.shape, DRAWS))
    smooth = gaussian_filter1d(smooth, SLOW_SHARE * count, axis=0, mode="wrap", truncate=2)
    errors = white * np.sqrt(total - slow)[:, None] + smooth / smooth.std() * np.sqrt(slow)[:, None]
    return ((MARGIN * step.response(errors)[:, :3]) ** 2).mean(axis=2)
