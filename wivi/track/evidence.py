"""What signals with no heading say about positions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from wivi.estimate import Estimate, Hypothesis
from wivi.geometry.pose import IDENTITY, Pose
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


def objections(
    localizer: Localizer,
    observation: Observation,
    rivals: Sequence[Hypothesis],
    anywhere: bool = False,
) -> np.ndarray:
    """(rivals,) how far, in log-likelihood, some WiFi signal puts each below the best of them.

    With `anywhere`, below the best surveyed place. NaN, neither large nor small, without WiFi.
    """
    others = localizer.points[:, :2] if anywhere else np.empty((0, 2))
    worst = np.full(len(rivals), np.nan)
    for signal in of_wifi(localizer, observation):
        values = signal.at(np.vstack([*((h.pose @ signal.offset).xy for h in rivals), others]))
        if values is not None:
            worst = np.fmax(worst, -values[: len(rivals)])
    return worst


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
