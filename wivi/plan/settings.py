"""What a user may choose about a route."""

from dataclasses import dataclass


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
