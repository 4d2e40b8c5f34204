"""Low-rank fusion of what WiFi and appearance say about a place (LRF-WiVi, equation 8).

The paper gives every reference point its own factors over raw features, and those memorise the
survey. Here the features are the evidence for one place, so all places share a few factors.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

RANK = 3
_IMAGE_SHARPNESS = 50.0
"""Before any fitting, a similarity 0.02 under the best makes a place e times less likely."""
_WIFI_WRONG = 0.003


def wifi_evidence(likelihoods: np.ndarray) -> np.ndarray:
    """(places, 3) from (places,). The lower limit lets cameras overrule WiFi that changed."""
    share = likelihoods / likelihoods.max()
    return np.column_stack(
        [np.ones_like(share), np.log(share + _WIFI_WRONG / len(share)), share - 1]
    )


def image_evidence(scores: np.ndarray) -> np.ndarray:
    """(places, 3) from (places,) similarities."""
    behind = _IMAGE_SHARPNESS * (scores - scores.max())
    return np.stack([np.ones_like(behind), behind, np.expm1(behind)], axis=-1)


@dataclass(frozen=True, eq=False)
class Fusion:
    wifi_factors: np.ndarray
    """(RANK, 3)."""
    image_factors: np.ndarray
    """(RANK, 3)."""

    @classmethod
    def independent(cls) -> Fusion:
        """Adds the two log-likelihoods. The third term is for what one says about the other."""
        return cls(
            np.array([[0, 1, 0], [1, 0, 0], [0, 0, 0.3]], float),
            np.array([[1, 0, 0], [0, 1, 0], [0, 0, 0]], float),
        )

    def logits(self, wifi: np.ndarray, images: np.ndarray) -> np.ndarray:
        """The product comes before the sum over the rank, as in the paper's equation 8."""
        return ((wifi @ self.wifi_factors.T) * (images @ self.image_factors.T)).sum(axis=-1)
