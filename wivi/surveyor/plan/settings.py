"""What a user may choose about a route."""

from dataclasses import dataclass

from wivi.errors import WiviError

RANGES = {
    "spacing_m": (0.1, 100.0),
    "radius_m": (0.0, 5.0),
    "speed_m_s": (0.01, 10.0),
    "dwell_s": (0.0, 600.0),
}


@dataclass(frozen=True)
class PlanSettings:
    spacing_m: float = 1.5
    """Between stops; JVWL's best grid."""
    radius_m: float = 0.25
    """Of a circle around the robot."""
    speed_m_s: float = 0.3
    """The robot's mean speed, which only the estimate of the time uses."""
    dwell_s: float = 2.0
    """How long the robot stands at a stop."""

    def __post_init__(self) -> None:
        for name, (low, high) in RANGES.items():
            if not low <= (value := getattr(self, name)) <= high:
                raise WiviError(f"{name} must be from {low:g} to {high:g}, not {value:g}.")
