"""The parameters of the localizer nodes."""

from dataclasses import dataclass

from wivi.errors import WiviError
from wivi.track.settings import TrackSettings
from wivi_ros.parameters import parameter
from wivi_ros.signals import SignalSettings


@dataclass(frozen=True)
class LocalizerSettings(TrackSettings, SignalSettings):
    model: str = parameter("", "The folder that `wivi train` wrote.")
    wait_for_model: bool = parameter(
        False, "If the model cannot be read, stay up until wivi/load_model brings one."
    )
    threads: int = parameter(1, "For one fix.", 1, 64)
    max_rate_hz: float = parameter(12.0, "The most fixes in a second.", 0.1, 100)
    use_odometry: bool = parameter(True, "Track with odom. Without it, each fix stands alone.")
    max_sigma_m: float = parameter(
        0.3, "TF and initialpose need a pose whose uncertainty is under this.", 0.01, 10
    )

    publish_tf: bool = parameter(False, "Publish map->odom, in place of AMCL.")
    transform_tolerance: float = parameter(
        0.5, "map->odom is dated this many seconds ahead.", 0.0, 10
    )

    seed_amcl: bool = parameter(True, "Publish initialpose until something publishes map->odom.")
    reseed_amcl: bool = parameter(False, "Publish initialpose after a lasting disagreement.")
    disagreement_m: float = parameter(0.75, "A SLAM pose this far from a fix disagrees.", 0.05, 100)
    disagreement_rad: float = parameter(0.5, "So does one turned this far from it.", 0.02, 3.2)
    disagreement_s: float = parameter(5.0, "A disagreement this long is a lasting one.", 0.0, 3600)

    def __post_init__(self) -> None:
        SignalSettings.__post_init__(self)
        if self.publish_tf and not self.use_odometry:
            raise WiviError("publish_tf needs use_odometry: map->odom corrects the odometry.")
