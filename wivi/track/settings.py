"""What a user may choose about tracking."""

from dataclasses import dataclass, field


def _setting(default: float, low: float, high: float, description: str) -> float:
    return field(default=default, metadata={"range": (low, high), "description": description})


@dataclass(frozen=True)
class TrackSettings:
    """Each field's metadata holds its `description` and `range`. Noise is one sigma."""

    distance_noise: float = _setting(
        0.03, 0.001, 1.0, "Odometry's error in position, in metres per metre driven."
    )
    turn_noise: float = _setting(
        0.03, 0.001, 1.0, "Odometry's error in heading, in radians per radian turned."
    )
    veer_noise: float = _setting(
        0.01, 0.001, 1.0, "Odometry's error in heading, in radians per metre driven."
    )
    survey_noise_m: float = _setting(
        0.02, 0.0, 1.0, "The error of the survey's poses, which no number of fixes averages away."
    )
    max_drift_m: float = _setting(
        0.25, 0.05, 10.0, "The uncertainty of dead reckoning at which the status turns lost."
    )
    search_period_s: float = _setting(
        2.0, 0.0, 600.0, "How often the whole survey is searched, in case the robot was moved."
    )
