"""The parameters of `surveyor`."""

from dataclasses import dataclass
from pathlib import Path

from wivi.methods import METHODS
from wivi.recordings.map_file import read_map
from wivi.survey.slam import SlamLimits
from wivi.surveyor.health import StaleLimits
from wivi.surveyor.mission import MissionSettings, Mode
from wivi.surveyor.plan.settings import RANGES, PlanSettings
from wivi_ros.parameters import parameter
from wivi_ros.signals import SignalSettings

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
    database: str = parameter("", "The survey database. It is made if it is missing.")
    model: str = parameter("", "The model folder to update after a route. Empty trains nothing.")
    method: str = parameter(
        "", "Empty keeps the model's, or picks by the signals.", choices=("", *METHODS)
    )
    train_threads: int = parameter(1, "The cores that an update may use.", 1, 256)
    start: str = parameter(
        "none",
        "A goal that the node gives itself as it starts. With survey or refresh, the robot moves.",
        choices=("none", *(mode.name.lower() for mode in Mode)),
    )
    refresh_every_h: float = parameter(
        0.0, "Drive to the stale areas this often, unasked. 0 is never.", 0, 100_000
    )

    spacing_m: float = parameter(PlanSettings.spacing_m, "Between stops.", *RANGES["spacing_m"])
    radius_m: float = parameter(PlanSettings.radius_m, "The robot's.", *RANGES["radius_m"])
    keep_out: str = parameter("", "A Nav2 map file whose occupied cells get no stops.")
    speed_m_s: float = parameter(
        PlanSettings.speed_m_s, "Only for the estimate of the time.", *RANGES["speed_m_s"]
    )
    dwell_s: float = parameter(PlanSettings.dwell_s, "The wait at a stop.", *RANGES["dwell_s"])
    headings: int = parameter(
        MissionSettings.headings, "Directions to face at each stop: 4 suits one camera.", 1, 12
    )
    step_m: float = parameter(
        MissionSettings.step_m, "Between samples on the way; a refresh halves it.", 0.05, 100
    )
    patience_s: float = parameter(
        MissionSettings.patience_s, "The longest wait for Nav2, SLAM or a signal.", 1, 86_400
    )
    other_actions: tuple[str, ...] = parameter(
        _NAV2_ACTIONS, "Actions besides navigate_to_pose whose goals the surveyor gives way to."
    )

    slam_pose_topic: str = parameter("amcl_pose", "Gives SLAM's covariance; slam_toolbox has pose.")
    max_slam_age_s: float = parameter(SlamLimits.age_s, "An older SLAM pose is stale.", 0.1, 5)
    max_slam_sigma_m: float = parameter(SlamLimits.sigma_m, "More is too uncertain.", 0.01, 100)
    max_slam_jump_m: float = parameter(
        SlamLimits.jump_m, "A longer correction is a jump.", 0.01, 10
    )

    stale_lost_share: float = parameter(
        StaleLimits.lost_share, "An area with more fixes lost is stale.", 0, 1
    )
    stale_error_m: float = parameter(
        StaleLimits.error_m, "So is one whose error is over this, and thrice the usual.", 0, 100
    )
    stale_age_days: float = parameter(StaleLimits.age_days, "So is one with older data.", 0, 1e5)

    def mission(self) -> MissionSettings:
        plan = PlanSettings(self.spacing_m, self.radius_m, self.speed_m_s, self.dwell_s)
        keep_out = read_map(Path(self.keep_out).expanduser()) if self.keep_out else None
        return MissionSettings(plan, keep_out, self.step_m, self.headings, self.patience_s)

    def slam_limits(self) -> SlamLimits:
        return SlamLimits(self.max_slam_age_s, self.max_slam_sigma_m, jump_m=self.max_slam_jump_m)

    def stale_limits(self) -> StaleLimits:
        return StaleLimits(self.stale_lost_share, self.stale_error_m, self.stale_age_days)
