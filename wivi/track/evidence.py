"""What signals with no heading say about positions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from wivi.geometry.pose import IDENTITY, Pose
from wivi.locate.estimate import Estimate
from wivi.locate.localizer import Localizer
from wivi.signals.observation import Observation

_STRONGEST = 7.0
"""No signal puts a position further than this below the best, in log-likelihood."""
_CELL_M = 0.1


@dataclass(frozen=True, eq=False)
class Evidence:
    log_likelihood: Callable[[np.ndarray], np.ndarray | None]
    """(N, 2) positions to (N,) values, up to a constant."""
    offset: Pose = IDENTITY
    """The robot's base at capture, seen from the base at the observation's stamp."""

    def at(self, xy: np.ndarray) -> np.ndarray | None:
        """(N,) values of at most 0. Positions that crowd into a cell share one evaluation."""
        cells = np.round(xy / _CELL_M).astype(np.int64)
        _, first, back = np.unique(
            (cells[:, 0] << 32) + cells[:, 1], return_index=True, return_inverse=True
        )
        values = self.log_likelihood(xy[first])
        return None if values is None else np.logaddexp(values - values.max(), -_STRONGEST)[back]


def of_wifi(localizer: Localizer, observation: Observation) -> list[Evidence]:
    """Each scan by itself, since they are seconds apart, and all the CSI as one."""
    stamp_s, windows = observation.stamp_s, observation.csi
    parts = [(Observation(scans=[s], stamp_s=stamp_s), s.offset) for s in observation.scans]
    if windows:
        parts.append((Observation(csi=windows, stamp_s=stamp_s), windows[0].offset))
    return [Evidence(partial(localizer.wifi_log_likelihood, part), at) for part, at in parts]


def objection(
    localizer: Localizer, observation: Observation, pose: Pose, elsewhere: np.ndarray
) -> float:
    """By how much, in log-likelihood, any WiFi signal prefers one of (N, 2) positions to a pose.

    NaN, which is neither large nor small, if there is no such signal.
    """
    signals = of_wifi(localizer, observation)
    heard = (signal.at(np.vstack([(pose @ signal.offset).xy, elsewhere])) for signal in signals)
    return max((-float(values[0]) for values in heard if values is not None), default=np.nan)


def of_estimate(fix: Estimate, observation: Observation) -> Evidence:
    """The hypotheses as Student's t-distributions, whose tails forgive the occasional blunder."""

    def log_likelihood(xy: np.ndarray) -> np.ndarray:
        density = np.full(len(xy), np.finfo(float).tiny)
        for hypothesis in fix.hypotheses:
            spread = hypothesis.covariance[:2, :2] + _CELL_M**2 * np.eye(2)
            miss = xy - hypothesis.pose.xy
            squared = np.sum(miss @ np.linalg.inv(spread) * miss, axis=1)
            scale = hypothesis.probability / np.sqrt(np.linalg.det(spread))
            density += scale * (1 + squared / 4) ** -3
        return np.log(density)

    if observation.frames or observation.csi:
        return Evidence(log_likelihood)
    return Evidence(log_likelihood, max(observation.scans, key=lambda scan: scan.stamp_s).offset)
