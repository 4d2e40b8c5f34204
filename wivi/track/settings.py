"""What a user may choose about tracking."""

from dataclasses import dataclass, field


def _setting(default: float, low: float, high: float, description: str) -> float:
    return field(default=default, metadata={"range": (low, high), "description": description})


@dataclass(frozen=True)
class TrackSettings:
    """Each field's metadata holds its `description` and `range`. Noise is one sigma."""

    distance_noise: float = _setting(
        0.03,
        0.001,
        1.0,
        "Standard deviation of the odometry's position, in metres per metre driven.",
    )
    turn_noise: float = _setting(
        0.03,
        0.001,
        1.0,
        "Standard deviation of the odometry's heading, in radians per radian turned.",
    )
    veer_noise: float = _setting(
        0.01,
        0.001,
        1.0,
        "Standard deviation of the odometry's heading, in radians per metre driven.",
    )
    survey_noise_m: float = _setting(
        0.02,
        0.0,
        1.0,
        "Error of the survey's poses, in metres. It is the least uncertainty of a tracked pose.",
    )
    max_drift_m: float = _setting(
        0.25,
        0.05,
        10.0,
        "Uncertainty of dead reckoning, in metres, above which the pose is not trusted.",
    )
    search_period_s: float = _setting(
        5.0, 0.0, 600.0, "Seconds between searches of the whole survey while the status is ok."
    )
