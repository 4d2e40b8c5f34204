"""Low-rank fusion of what WiFi and appearance say about a place (LRF-WiVi, equation 8).

The paper gives every reference point its own factors over raw features, and those memorise the
survey. Here the features are the evidence for one place, so all places share a few factors.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

RANK = 3
_LOOK_SHARPNESS = 50.0
"""Before any fitting, a similarity 0.02 under the best makes a place e times less likely."""
_WIFI_ASTRAY = 0.05
_STIFFNESS = 20.0
"""Holds the factors near a product of independent signals, unless the survey shows better."""


def wifi_evidence(likelihoods: np.ndarray) -> np.ndarray:
    """(places, 3) from (places,). The floor lets the cameras overrule WiFi that has changed."""
    share = likelihoods / likelihoods.max()
    return np.column_stack(
        [np.ones_like(share), np.log(share + _WIFI_ASTRAY / len(share)), share - 1]
    )


def look_evidence(scores: np.ndarray) -> np.ndarray:
    """(places, 3) from (places,) similarities."""
    behind = _LOOK_SHARPNESS * (scores - scores.max())
    return np.stack([np.ones_like(behind), behind, np.expm1(behind)], axis=-1)


@dataclass(frozen=True, eq=False)
class Fusion:
    wifi_factors: np.ndarray
    """(RANK, 3)."""
    look_factors: np.ndarray
    """(RANK, 3)."""

    @classmethod
    def independent(cls) -> Fusion:
        """Adds the two log-likelihoods. The third term is for what one says about the other."""
        return cls(
            np.array([[0, 1, 0], [1, 0, 0], [0, 0, 0.3]], float),
            np.array([[1, 0, 0], [0, 1, 0], [0, 0, 0]], float),
        )

    @classmethod
    def fit(cls, wifi: np.ndarray, look: np.ndarray, right: np.ndarray, interact: bool) -> Fusion:
        """From held-out (queries, places, 3) evidence, and which (queries, places) are right.

        Unless the signals may `interact`, only the weight of each is fitted.
        """
        from scipy.optimize import minimize

        start = np.array(list(vars(cls.independent()).values()))
        free = np.ones_like(start) if interact else np.zeros_like(start)
        free[0, 0, 1] = free[1, 1, 1] = 1

        def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
            wifi_factors, look_factors = start + change.reshape(start.shape)
            from_wifi, from_look = wifi @ wifi_factors.T, look @ look_factors.T
            p = softmax((from_wifi * from_look).sum(axis=-1), axis=1)
            on_right = (p * right).sum(axis=1, keepdims=True) + 1e-9
            slope = (p - p * right / on_right)[..., None]
            gradient = [
                np.tensordot(slope * from_look, wifi, ((0, 1), (0, 1))),
                np.tensordot(slope * from_wifi, look, ((0, 1), (0, 1))),
            ]
            value = _STIFFNESS * change @ change - np.log(on_right).sum()
            return value, 2 * _STIFFNESS * change + (free * gradient).ravel()

        change = minimize(loss, np.zeros(start.size), jac=True, method="L-BFGS-B").x
        return cls(*(start + change.reshape(start.shape)))

    def logits(self, wifi: np.ndarray, look: np.ndarray) -> np.ndarray:
        """The product comes before the sum over the rank, as in the paper's equation 8."""
        return ((wifi @ self.wifi_factors.T) * (look @ self.look_factors.T)).sum(axis=-1)
