"""The parameters of `surveyor`."""

from dataclasses import dataclass
from pathlib import Path

from wivi.errors import WiviError
from wivi.methods import METHODS
from wivi.recordings.map_file import read_map
from wivi.survey.slam import SlamLimits
from wivi.surveyor.health import StaleLimits
from wivi.surveyor.mission import MissionSettings, Mode
from wivi.surveyor.plan.headings import MAX_HEADINGS
from wivi.surveyor.plan.route import RANGES, PlanSettings
from wivi.train.settings import TrainSettings
from wivi_ros.parameters import parameter
from wivi_ros.signals import SignalSettings

START_MODES = {
    "none": None,
    "survey": Mode.MISSING,  # A service may start the node at every boot.
    "refresh": Mode.REFRESH,
    "passive": Mode.PASSIVE,
    "update": Mode.UPDATE,
}
_OPTIONAL_SIGNALS = ("cameras", "wifi")
_NAV2_ACTIONS = (
    "navigate_through_poses",
    "follow_waypoints",
    "follow_gps_waypoints",
    "dock_robot",
    "undock_robot",
    "assisted_teleop",
)


@dataclass(frozen=True)
class SurveyorSettings(SignalSettings):
    database: str = parameter("", "Path of the survey database. It is created if it is missing.")
    model: str = parameter(
        "", "Model folder that is updated after a route. If it is empty, nothing is trained."
    )
    floor: str = parameter(
        "",
        "Name of the floor that the robot is on. Leave it empty in a building with one floor.",
        live=True,
    )
    method: str = parameter(
        "",
        "Method to train. If it is empty, an existing model keeps its method, and a new model "
        "gets the method that suits the survey's signals.",
        choices=("", *METHODS),
    )
    train_threads: int = parameter(1, "Number of CPU threads for training the model.", 1, 256)
    weights: str = parameter(
        "",
        "Folder with the image network's model.safetensors. If it is empty, the file is "
        "downloaded once.",
    )
    start: str = parameter(
        "none",
        "Goal to run when the node starts. survey drives to the stops that have no sample yet, "
        "and refresh drives to the stale areas. passive collects samples without driving, and "
        "update only trains.",
        choices=tuple(START_MODES),
    )
    refresh_every_h: float = parameter(
        0.0, "Hours between automatic drives to the stale areas. 0 turns them off.", 0, 100_000
    )

    spacing_m: float = parameter(
        PlanSettings.spacing_m, "Distance between stops, in metres.", *RANGES["spacing_m"]
    )
    radius_m: float = parameter(
        PlanSettings.radius_m,
        "Radius of the robot, in metres. Stops keep this far from obstacles.",
        *RANGES["radius_m"],
    )
    keep_out: str = parameter("", "Nav2 map file whose occupied cells get no stops.")
    speed_m_s: float = parameter(
        PlanSettings.speed_m_s,
        "Mean speed of the robot, in m/s. It is used only to estimate the remaining time.",
        *RANGES["speed_m_s"],
    )
    dwell_s: float = parameter(
        PlanSettings.dwell_s,
        "Seconds that the robot stands still before each sample at a stop.",
        *RANGES["dwell_s"],
    )
    headings: int = parameter(
        MissionSettings.headings,
        "Number of directions to face at each stop. 0 chooses them from the cameras' fields of "
        "view.",
        0,
        MAX_HEADINGS,
    )
    step_m: float = parameter(
        MissionSettings.step_m,
        "Distance between samples while driving, in metres. A refresh uses half of it.",
        0.05,
        100,
    )
    patience_s: float = parameter(
        MissionSettings.patience_s,
        "Longest wait for Nav2, SLAM or a signal, in seconds.",
        1,
        86_400,
    )
    optional_signals: tuple[str, ...] = parameter(
        (),
        "Signals that may be missing during a survey: cameras, wifi or both. The robot does "
        "not drive while any other signal is missing.",
    )
    other_actions: tuple[str, ...] = parameter(
        _NAV2_ACTIONS,
        "Nav2 actions to watch besides navigate_to_pose. The surveyor ends its route when "
        "another client sends a goal to one of them.",
    )

    slam_pose_topic: str = parameter(
        "amcl_pose",
        "Topic with the SLAM pose and its covariance. For slam_toolbox, set it to pose.",
    )
    max_slam_age_s: float = parameter(
        SlamLimits.age_s,
        "Age of the SLAM pose, in seconds, above which no sample is taken.",
        0.1,
        5,
    )
    max_slam_sigma_m: float = parameter(
        SlamLimits.sigma_m,
        "Standard deviation of the SLAM position, in metres, above which no sample is taken.",
        0.01,
        100,
    )
    max_slam_jump_m: float = parameter(
        SlamLimits.jump_m,
        "Correction of the SLAM pose, in metres, above which sampling pauses for 3 s.",
        0.01,
        10,
    )

    stale_lost_share: float = parameter(
        StaleLimits.lost_share,
        "Fraction of lost fixes, from 0 to 1, above which an area is stale and needs a new survey.",
        0,
        1,
    )
    stale_error_m: float = parameter(
        StaleLimits.error_m,
        "Median error, in metres, above which an area is stale. The error must also exceed three "
        "times the median error of the whole floor.",
        0,
        100,
    )
    stale_age_days: float = parameter(
        StaleLimits.age_days,
        "Age of an area's newest sample, in days, above which the area is stale.",
        0,
        1e5,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if unknown := sorted(set(self.optional_signals) - set(_OPTIONAL_SIGNALS)):
            raise WiviError(f"optional_signals may hold cameras and wifi, but not '{unknown[0]}'.")

    def training(self) -> TrainSettings:
        weights = Path(self.weights).expanduser().absolute() if self.weights else None
        return TrainSettings(self.method or None, threads=self.train_threads, weights=weights)

    def mission(self) -> MissionSettings:
        plan = PlanSettings(self.spacing_m, self.radius_m, self.speed_m_s, self.dwell_s)
        keep_out = read_map(Path(self.keep_out).expanduser()) if self.keep_out else None
        return MissionSettings(plan, keep_out, self.step_m, self.headings, self.patience_s)

    def slam_limits(self) -> SlamLimits:
        return SlamLimits(self.max_slam_age_s, self.max_slam_sigma_m, jump_m=self.max_slam_jump_m)

    def stale_limits(self) -> StaleLimits:
        return StaleLimits(self.stale_lost_share, self.stale_error_m, self.stale_age_days)
