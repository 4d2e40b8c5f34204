"""The parameters of the localizer nodes."""

from dataclasses import dataclass

from wivi.errors import WiviError
from wivi.track.settings import TrackSettings
from wivi_ros.parameters import parameter
from wivi_ros.signals import SignalSettings


@dataclass(frozen=True)
class LocalizerSettings(TrackSettings, SignalSettings):
    model: str = parameter("", "The model folder that `wivi train` wrote.")
    wait_for_model: bool = parameter(
        False, "If the model cannot be read, keep running until wivi/load_model loads one."
    )
    threads: int = parameter(1, "Number of CPU threads that one fix may use.", 1, 64)
    max_rate_hz: float = parameter(
        15.0, "Maximum number of fixes (pose measurements) per second.", 0.1, 100
    )
    use_odometry: bool = parameter(
        True, "Track the pose with the topic odom. If false, each fix is independent."
    )
    remember_pose: bool = parameter(
        True, "Save the last pose under ROS_HOME, and use it as a prior after a restart."
    )
    max_sigma_m: float = parameter(
        0.3,
        "Standard deviation of the position, in metres, above which a pose is not sent to TF or "
        "AMCL.",
        0.01,
        10,
    )

    publish_tf: bool = parameter(False, "Publish map->odom, in place of AMCL.")
    transform_tolerance: float = parameter(
        0.5, "Seconds by which map->odom is stamped in the future, as in AMCL.", 0.0, 10
    )

    seed_amcl: bool = parameter(
        True,
        "Send the pose to AMCL on initialpose until AMCL has started, and after each change "
        "of floor.",
    )
    reseed_amcl: bool = parameter(
        False,
        "Send the pose to AMCL on initialpose when AMCL has disagreed with the fixes for "
        "disagreement_s.",
    )
    disagreement_m: float = parameter(
        0.75, "Distance, in metres, above which the SLAM pose disagrees with a fix.", 0.05, 100
    )
    disagreement_rad: float = parameter(
        0.5,
        "Heading difference, in radians, above which the SLAM pose disagrees with a fix.",
        0.02,
        3.2,
    )
    disagreement_s: float = parameter(
        5.0,
        "Seconds for which the SLAM pose must disagree with the fixes before the status "
        "reports it.",
        0.0,
        3600,
    )

    def __post_init__(self) -> None:
        SignalSettings.__post_init__(self)
        if self.publish_tf and not self.use_odometry:
            raise WiviError(
                "publish_tf needs use_odometry, because map->odom is a correction of the odometry."
            )
