"""Weights and covariances for WiFi, from how it does on held-out samples."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from wivi.wifi.modes import Mode

_ASTRAY = 0.01
"""The share of held-out samples that may fit anywhere, such as those with a wrong label."""
_PRIOR_SIGMA = 0.6
"""Of the logarithm of a weight."""
_ELLIPSES = (5.991, 13.816)
"""The squared Mahalanobis distances that hold 95% and 99.9% of a Gaussian."""
_MAX_WIDENING = 1.5
_MIN_ANSWERS = 20
_BLUR_SHARES = (0.0, 0.25, 0.5, 1.0)
"""The choices for the blur, as shares of a usual mode's width."""
_MIN_BLUR_M = 0.25
"""CSI can recognise a surveyed spot exactly, but it cannot tell that the robot stands on one."""
UNTESTED_SPREAD_SCALE = 2.0


def fit_weights(
    terms: np.ndarray, truth: np.ndarray, groups: np.ndarray, prior: np.ndarray, limits: np.ndarray
) -> np.ndarray:
    """The weights of (queries, terms, cells) under which the (queries,) true cells are likeliest.

    They stay under their limits, and near their prior values where the queries say little.
    The queries of one place and day share their errors, so together they count once.
    """
    queries = np.arange(len(truth))
    terms -= terms[queries, :, truth][..., None]
    terms *= prior[:, None].astype(np.float32)
    shares = 1 / np.bincount(groups)[groups]
    astray = np.log(_ASTRAY / terms.shape[2])

    def loss(log_factors: np.ndarray) -> tuple[float, np.ndarray]:
        factors = np.exp(log_factors)
        log_p = log_softmax(factors.astype(np.float32) @ terms, axis=1)
        at_truth = log_p[queries, truth].astype(float)
        expected = (terms @ np.exp(log_p.clip(-50))[..., None])[..., 0]
        pull = log_factors / _PRIOR_SIGMA**2
        value = 0.5 * pull @ log_factors - shares @ np.logaddexp(at_truth, astray)
        return value, pull + factors * (shares * expit(at_truth - astray) @ expected)

    bounds = [(-6, np.log(limit)) for limit in limits / prior]
    options = {"maxiter": 25, "ftol": 1e-4}
    start = np.full(len(prior), -0.3)
    return prior * np.exp(minimize(loss, start, jac=True, bounds=bounds, options=options).x)


def fit_covariance(answers: Sequence[tuple[Mode, np.ndarray]]) -> tuple[float, float] | None:
    """`RadioMap.spread_scale` and `blur_m`: the smallest ellipses that hold 95% of true positions.

    None if there are too few answers, each of which is a mode and the true position.
    """
    if len(answers) < _MIN_ANSWERS:
        return None
    spreads = np.array([mode.spread for mode, _ in answers])
    misses = np.array([xy - mode.xy for mode, xy in answers])
    width_m2 = np.median(np.trace(spreads, axis1=1, axis2=2)) / 2
    choices = []
    for share in _BLUR_SHARES:
        shapes = spreads + share * width_m2 * np.eye(2)
        squares = (misses * np.linalg.solve(shapes, misses[..., None])[..., 0]).sum(axis=1)
        usual, rare = np.quantile(squares, (0.95, 0.995), method="higher") / _ELLIPSES
        # Errors have heavier tails than a Gaussian, and the 99.9% ellipse should hold too.
        scale = max(float(np.clip(rare, usual, _MAX_WIDENING * usual)), 0.01)
        log_area = np.log(np.linalg.det(scale * shapes)).mean()
        choices.append((log_area, scale, float(np.sqrt(scale * share * width_m2))))
    _, scale, blur_m = min(choices)
    return scale, max(blur_m, _MIN_BLUR_M)
