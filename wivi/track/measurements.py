"""What an observation says about positions, as log-likelihood ratios."""

import math
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import logit

from wivi.estimate import Estimate, Evidence, Hypothesis, Status
from wivi.geometry.pose import IDENTITY, Pose, compose
from wivi.locate.localizer import Localizer
from wivi.signals.csi import Csi
from wivi.signals.observation import Observation
from wivi.signals.odometry import Reading
from wivi.signals.scan import Scan
from wivi.track.weights import CSI, POSITION, SCANS

_CLEAR_FIT_NATS = 12.0
_BLUNDERS = 1e-3
"""The share of fixes without a heading that say nothing about the position."""


@dataclass(frozen=True, eq=False)
class Measurement:
    """A signal that depends on the robot's position, and not on its heading."""

    kind: int
    """A column of the weights."""
    log_ratio: Callable[[np.ndarray], np.ndarray | None]
    """From (N, 2) positions in the building frame to (N,) values, or None if it says nothing."""
    odom_from_capture: Pose

    def at(self, poses: np.ndarray, reading: Reading) -> np.ndarray | None:
        """(N,) values, for (N, 3) poses that the robot may have at `reading`."""
        return self.log_ratio(compose(poses, self.offset(reading))[:, :2])

    def offset(self, reading: Reading) -> Pose:
        """The base at capture, seen from the base at `reading`."""
        return reading.pose.inverse() @ self.odom_from_capture


class NewWifi:
    """Picks out the WiFi that has not been counted. Observations repeat it for seconds."""

    def __init__(self) -> None:
        self._scans: deque[Hashable] = deque(maxlen=64)
        self._csi_s = -math.inf

    def take(self, observation: Observation) -> tuple[list[Scan], list[Csi]]:
        """The new scans, and the CSI windows once half of their packets are new."""
        scans = [s for s in observation.scans if s.rssi_dbm and _key(s) not in self._scans]
        self._scans.extend(map(_key, scans))
        windows = list(observation.csi)
        if not windows or windows[0].stamp_s <= self._csi_s:
            return scans, []
        self._csi_s = float(windows[0].stamps_s[-1])
        return scans, windows


def _key(scan: Scan) -> Hashable:
    # A scanner that answers from its cache gives the old readings a new stamp. With only a few
    # access points, though, two real scans are often the same.
    readings = frozenset(scan.rssi_dbm.items())
    return readings if len(readings) > 3 else (readings, scan.stamp_s)


def wifi_measurements(
    localizer: Localizer, scans: list[Scan], windows: list[Csi], reading: Reading
) -> list[Measurement]:
    """One for the scans and one for the CSI, each at the place of its capture."""
    parts = []
    if scans:
        newest = max(scans, key=lambda scan: scan.stamp_s)
        back = newest.offset.inverse()
        scans = [replace(s, offset=IDENTITY if s is newest else back @ s.offset) for s in scans]
        parts.append((SCANS, Observation(scans=scans, stamp_s=newest.stamp_s), newest.offset))
    if windows:
        here = [replace(window, offset=IDENTITY) for window in windows]
        parts.append((CSI, Observation(csi=here, stamp_s=here[0].stamp_s), windows[0].offset))
    return [
        Measurement(kind, partial(localizer.wifi_log_likelihood, part), reading.pose @ offset)
        for kind, part, offset in parts
    ]


def recognised(fix: Estimate) -> list[Hypothesis]:
    """The hypotheses that the images fit better than chance, each with its evidence.

    WiFi's modes are left out, because the tracker weighs the WiFi itself.
    """
    if all(h.evidence == Evidence() for h in fix.hypotheses):
        return _by_status(fix)
    if solved := [h for h in fix.hypotheses if h.from_landmarks and h.evidence.geometry > 0]:
        return solved
    # An interpolated pose's appearance is the log of its probability by the images alone.
    poses = [h for h in fix.hypotheses if h.evidence.details and not h.from_landmarks]
    scores = [h.evidence.appearance for h in poses]
    geometry = min(float(logit(min(np.exp(scores).sum(), 1.0))), _CLEAR_FIT_NATS)
    return [
        replace(h, evidence=replace(h.evidence, geometry=geometry, appearance=score - max(scores)))
        for h, score in zip(poses, scores, strict=True)
        if geometry > 0
    ]


def _by_status(fix: Estimate) -> list[Hypothesis]:
    """A method that gives no evidence, as the published ones do, is taken at its own status.

    Its `ok` counts a little for a place, and its `ambiguous` a little against every place.
    """
    sure = fix.status is Status.OK
    return [
        replace(h, evidence=Evidence(_CLEAR_FIT_NATS, 1 + math.log(h.probability) if sure else -1))
        for h in fix.hypotheses
        if h.probability > 0 and fix.status is not Status.LOST
    ]


def position_measurement(
    localizer: Localizer, found: list[Hypothesis], area_m2: float, odom_from_capture: Pose
) -> Measurement:
    """Hypotheses with no heading as Student's t-distributions, whose tails forgive an outlier."""
    scores = np.array([h.evidence.geometry + h.evidence.appearance for h in found])

    def log_ratio(xy: np.ndarray) -> np.ndarray:
        ratio = np.full(len(xy), _BLUNDERS)
        for hypothesis, share in zip(found, np.exp(scores - scores.max()), strict=True):
            spread = hypothesis.covariance[:2, :2]
            miss = xy - localizer.layout.to_building(hypothesis.pose).xy
            squared = np.sum(miss @ np.linalg.inv(spread) * miss, axis=1)
            peak = area_m2 / (math.tau * math.sqrt(np.linalg.det(spread)))
            ratio += share * peak * (1 + squared / 4) ** -3
        return np.log(ratio)

    return Measurement(POSITION, log_ratio, odom_from_capture)
