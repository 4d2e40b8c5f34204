"""Which moments of a drive are worth a sample."""

from dataclasses import dataclass, field

from wivi.geometry.pose import Pose


@dataclass
class Thinning:
    """Keeps a moment once the robot has moved or turned enough since the last one kept."""

    distance_m: float = 0.2
    turn_rad: float = 0.25
    repeats: int = 2
    """More samples of a place where the robot stays: they show how much its WiFi varies."""
    repeat_after_s: float = 2.0
    _last: tuple[Pose, float, int] | None = field(default=None, init=False, repr=False)

    def keeps(self, pose: Pose, stamp_s: float) -> bool:
        """Whether to keep this moment. If so, it is what the next ones are measured from."""
        repeated = 0
        if self._last:
            place, then_s, repeated = self._last
            if not (self.distance_m and place.is_near(pose, self.distance_m, self.turn_rad)):
                repeated = 0
            elif repeated < self.repeats and abs(stamp_s - then_s) >= self.repeat_after_s:
                repeated += 1
            else:
                return False
        self._last = pose, stamp_s, repeated
        return True
