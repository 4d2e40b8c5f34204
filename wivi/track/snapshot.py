"""The posterior at the last update, ready to be carried along the odometry."""

from dataclasses import dataclass, replace

import numpy as np

from wivi.estimate import Estimate, Hypothesis, Status, sigma_m
from wivi.locate.posterior import status_of
from wivi.signals.odometry import Reading
from wivi.track.kalman import Motion
from wivi.track.settings import TrackSettings


@dataclass(frozen=True, eq=False)
class Component:
    hypothesis: Hypothesis
    reading: Reading
    """The odometry at which it was last measured."""
    precision_m: float
    """The sigma that the signals in use can give."""

    @property
    def floor(self) -> str:
        return self.hypothesis.pose.floor


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Never changed once made, so any thread may read it."""

    fix: Estimate
    """The localizer's answer, from which all but the status, reason and hypotheses is kept."""
    components: tuple[Component, ...]
    """Likeliest first."""
    settings: TrackSettings
    calibration_covariance: np.ndarray
    """(3, 3) what the doubts about the cameras add to a pose from the images."""
    cause: str = ""
    """Sentences on why the status is not `ok`, if the tracker knows more than the posterior."""
    problems: tuple[str, ...] = ()

    def at(self, reading: Reading) -> Estimate:
        hypotheses = [self._predict(component, reading) for component in self.components]
        best, cause = self.components[0], self.cause
        drift_m = sigma_m(hypotheses[0].covariance)
        blind_s = abs(reading.stamp_s - best.reading.stamp_s)
        if drift_m > drift_limit_m(best.precision_m, self.settings):
            # The robot is no longer at this pose, as closely as the user asks.
            hypotheses = [replace(hypothesis, probability=0.0) for hypothesis in hypotheses]
            cause = cause or (
                f"No fix for {blind_s:.1f} s, and odometry may have drifted by {drift_m:.2f} m. "
                + _ADVICE[Status.LOST]
            )
        if self.calibration_covariance.any():
            hypotheses = [
                replace(h, covariance=h.covariance + self.calibration_covariance)
                for h in hypotheses
            ]
        status, reason = status_of(hypotheses)
        if status is not Status.OK:
            reason = cause or f"{reason} {_ADVICE[status]}"
        elif not hypotheses[0].pose.has_heading:
            reason += " Driving a few metres will show it."
        elif best.reading.stamp_s < self.fix.stamp_s and hypotheses[0].from_landmarks:
            reason += " The pose follows the odometry from the last fix by images."
        return replace(
            self.fix,
            status=status,
            hypotheses=tuple(hypotheses),
            reason=with_problems(reason, self.problems),
            stamp_s=reading.stamp_s,
        )

    def _predict(self, component: Component, reading: Reading) -> Hypothesis:
        if reading is component.reading:
            return component.hypothesis
        motion = Motion.between(component.reading, reading, self.settings)
        return motion.predict(component.hypothesis)


_ADVICE = {
    Status.AMBIGUOUS: "Drive on, turn on the spot, or give a start pose.",
    Status.LOST: "Drive to a surveyed place, or give a start pose.",
}


def drift_limit_m(precision_m: float, settings: TrackSettings) -> float:
    """The sigma up to which dead reckoning is trusted."""
    return max(settings.max_drift_m, 2 * precision_m)


def with_problems(reason: str, problems: tuple[str, ...]) -> str:
    """The reason, followed by each problem that it does not state yet."""
    return " ".join([reason, *(problem for problem in problems if problem not in reason)]).strip()
