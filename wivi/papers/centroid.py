"""From probabilities over the reference points to a position."""

import numpy as np


def weighted_centroid(probabilities: np.ndarray, points: np.ndarray, top: int = 3) -> np.ndarray:
    """LRF-WiVi's equation 12: (..., points) over (points, 3) to (..., 3)."""
    best = np.argsort(-probabilities, axis=-1)[..., :top]
    weights = np.take_along_axis(probabilities, best, axis=-1)[..., None]
    return (weights * points[best]).sum(axis=-2) / weights.sum(axis=-2)
