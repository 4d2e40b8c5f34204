"""What the tracker believed at its last update, ready to be carried along the odometry."""

from dataclasses import dataclass, replace

from wivi.estimate import Estimate, Hypothesis, Status, sigma_m
from wivi.signals.odometry import Reading
from wivi.track.motion import Motion
from wivi.track.settings import TrackSettings


@dataclass(frozen=True, eq=False)
class Carried:
    """Never changed once made, so any thread may read it."""

    verdict: Estimate
    """All of the answer but its hypotheses."""
    anchors: tuple[tuple[Hypothesis, Reading], ...]
    """Each hypothesis, likeliest first, with the odometry at which it was last measured."""
    precision_m: float
    """The sigma that the signals in use can give."""
    settings: TrackSettings

    def at(self, reading: Reading) -> Estimate:
        hypotheses = tuple(self._carry(*anchor, reading) for anchor in self.anchors)
        estimate = replace(self.verdict, hypotheses=hypotheses, stamp_s=reading.stamp_s)
        if not self.has_drifted(reading):
            return estimate
        blind_s = abs(reading.stamp_s - self.anchors[0][1].stamp_s)
        drift_m = sigma_m(hypotheses[0].covariance)
        reason = f"No fix for {blind_s:.1f} s, and odometry may have drifted by {drift_m:.2f} m."
        return replace(estimate, status=Status.LOST, reason=reason)

    def has_drifted(self, reading: Reading) -> bool:
        drift_m = sigma_m(self._carry(*self.anchors[0], reading).covariance)
        return drift_m > max(self.settings.max_drift_m, 2 * self.precision_m)

    def _carry(self, hypothesis: Hypothesis, start: Reading, end: Reading) -> Hypothesis:
        return Motion.between(start, end, self.settings).carry(hypothesis)
