"""A pose that is known from outside the tracker: given by a person, or remembered."""

import math
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from wivi.errors import WiviError
from wivi.estimate import Hypothesis, sigma_m
from wivi.signals.odometry import Reading
from wivi.track.kalman import Motion
from wivi.track.mixture import KIDNAPPED, Mixture
from wivi.track.settings import TrackSettings

_REMEMBERED_ODDS = 5.0
"""Too little to make one of two look-alike places `ok`: the robot may have been moved while off."""
_MIN_COVARIANCE = np.diag([0.25, 0.25, 0.15]) ** 2
_LASTS_S = 10.0
"""How long the images may fit only other poses, before the prior is given up."""


@dataclass(eq=False)
class _Prior:
    hypothesis: Hypothesis
    is_given: bool
    reading: Reading | None
    """The odometry when it held. Without one, it holds at the next update."""
    contradicted_s: float = math.inf


class Priors:
    """Keeps one prior until the signals have judged it. Any thread may call `add`."""

    def __init__(self, settings: TrackSettings) -> None:
        self._settings = settings
        self._arrived: deque[_Prior] = deque(maxlen=1)
        self._prior: _Prior | None = None
        self._refused_s = -math.inf

    @property
    def is_given(self) -> bool:
        """Whether a person's start pose is waiting."""
        return bool(self._prior and self._prior.is_given)

    def add(self, hypothesis: Hypothesis, is_given: bool, reading: Reading | None) -> None:
        if not np.isfinite([*hypothesis.pose.vector, *hypothesis.covariance.flat]).all():
            raise WiviError(
                f"A start pose needs a finite position, heading and covariance: {hypothesis.pose}."
            )
        if is_given or not (self._arrived or self._prior):
            spread = np.maximum(np.diag(np.diag(hypothesis.covariance)), _MIN_COVARIANCE)
            self._arrived.append(_Prior(replace(hypothesis, covariance=spread), is_given, reading))

    def predict(self, reading: Reading, floors: tuple[str, ...]) -> Hypothesis | None:
        """Where the prior puts the robot now. Call it at the start of each update."""
        if self._arrived:
            self._prior, self._refused_s = self._arrived.pop(), -math.inf
        if (prior := self._prior) is None:
            return None
        prior.reading = prior.reading or reading
        now = Motion.between(prior.reading, reading, self._settings).predict(prior.hypothesis)
        drift_m = sigma_m(now.covariance) - sigma_m(prior.hypothesis.covariance)
        expired = reading.stamp_s - prior.contradicted_s > _LASTS_S
        if now.pose.floor in floors and drift_m < self._settings.max_drift_m and not expired:
            return now
        if prior.is_given:
            self._refused_s = reading.stamp_s
        self.drop()
        return None

    def weigh(self, mixture: Mixture, predicted: Hypothesis) -> bool:
        """Applies the prior to the poses that the images fit. False if none is near it."""
        assert self._prior
        if mixture.favour(predicted, 1 / KIDNAPPED if self.is_given else _REMEMBERED_ODDS):
            self.drop()
            return True
        self._prior.contradicted_s = min(self._prior.contradicted_s, mixture.reading.stamp_s)
        return False

    def drop(self) -> None:
        self._prior = None

    def problem(self, stamp_s: float) -> str:
        recent = stamp_s - self._refused_s < _LASTS_S
        return "The start pose was ignored, because the signals do not fit it." if recent else ""
