"""The demo's picture: true and estimated poses on the map, beside what the robot saw."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wivi.evaluate.plots import draw_floor
from wivi.geometry.floor import FloorMap
from wivi.sim.simulator import Simulator
from wivi_ros.demo.later_drive import Drive

_TRUE, _ESTIMATED, _ROBOT = "#a9cbe8", "#c8401e", "#1d3557"
_DOT_PERIOD_S = 0.4


def save_picture(path: Path, drive: Drive, simulator: Simulator, title: str) -> None:
    figure = Figure(figsize=(10.4, 5.0), layout="constrained")
    layout = [["map", "front", "right"], ["map", "left", "back"], ["map", "error", "error"]]
    axes = figure.subplot_mosaic(layout, width_ratios=[3.1, 1, 1], height_ratios=[1, 1, 0.8])
    figure.suptitle(title)
    _draw_poses(axes["map"], drive, simulator.building.floor)

    pose = drive.truth.pose_at(drive.truth.duration_s)
    arrow = (3, 0, np.degrees(pose.yaw_rad) - 90)
    axes["map"].plot(*pose.xy, marker=arrow, ms=11, ls="", color=_ROBOT, label="where it saw these")
    axes["map"].legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    for name in simulator.cameras:
        axes[name].imshow(simulator.frame(name, pose).rgb())
        axes[name].set_title(f"{name} camera", fontsize=9)
        axes[name].set_axis_off()

    axes["error"].plot(drive.times_s, 100 * drive.errors[:, 0], ".", ms=1.5, color=_ESTIMATED)
    axes["error"].set(xlabel="Time (s)", ylabel="Error (cm)", xlim=(0, drive.truth.duration_s))
    axes["error"].set_ylim(bottom=0)
    axes["error"].spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def _draw_poses(axes: Axes, drive: Drive, floor: FloorMap) -> None:
    draw_floor(axes, floor)
    axes.plot(
        *drive.truth.poses.T[:2], lw=6, color=_TRUE, solid_capstyle="round", label="true path"
    )
    shown = np.unique(drive.times_s // _DOT_PERIOD_S, return_index=True)[1]
    axes.plot(*drive.estimates[shown].T[:2], "o", ms=2.2, color=_ESTIMATED, label="estimated")
