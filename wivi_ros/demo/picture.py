"""The demo's picture: true and estimated poses on the map, beside what the robot saw."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wivi.evaluate.plots import draw_occupancy
from wivi.geometry.pose import Pose
from wivi.sim.building import Building
from wivi.sim.simulator import Simulator
from wivi_ros.demo.later_drive import Drive

_TRUE, _ESTIMATED, _ROBOT = "#a9cbe8", "#c8401e", "#1d3557"
_DOT_PERIOD_S = 0.4


def save_picture(path: Path, drive: Drive, simulator: Simulator, title: str) -> None:
    figure = Figure(figsize=(10.6, 5.0), layout="constrained")
    figure.suptitle(title)
    grid = figure.add_gridspec(2, 2, width_ratios=[1.3, 1], height_ratios=[3, 1])
    left, top, bottom = map(figure.add_subfigure, (grid[:, 0], grid[0, 1], grid[1, 1]))

    building = simulator.building
    from_room = drive.truth.poses[:, :2] - building.room_centres[building.site.rooms // 4]
    robot = Pose(*drive.truth.poses[np.linalg.norm(from_room, axis=1).argmin()].tolist())
    _draw_map(left.subplots(), drive, building, robot)
    for axes, name in zip(top.subplots(2, 2).flat, simulator.cameras, strict=True):
        axes.imshow(simulator.frame(name, robot).rgb())
        axes.text(8, 228, name, color="white", fontsize=9, bbox={"color": _ROBOT, "pad": 2})
        axes.set_axis_off()
    _draw_errors(bottom.subplots(), drive)
    figure.savefig(path, dpi=100)


def _draw_map(axes: Axes, drive: Drive, building: Building, robot: Pose) -> None:
    draw_occupancy(axes, building.occupancy)
    axes.plot(*drive.truth.poses.T[:2], lw=6, color=_TRUE, solid_capstyle="round", label="true")
    shown = np.unique(drive.times_s // _DOT_PERIOD_S, return_index=True)[1]
    axes.plot(*drive.estimates[shown].T[:2], "o", ms=2.2, color=_ESTIMATED, label="estimated")
    axes.plot(*robot.xy, "o", ms=9, color=_ROBOT, label="where the images were taken")
    ahead, arrow = robot @ Pose(0.8), {"arrowstyle": "-|>", "color": _ROBOT}
    axes.annotate("", (ahead.x, ahead.y), (robot.x, robot.y), arrowprops=arrow)
    if building.site.rooms > 1:
        label = Pose(*building.room_centres[0]) @ Pose(0.0, -0.75)
        for place in (label, building.twin(label)):
            axes.text(place.x, place.y, "look-alike room", ha="center", va="center", color="0.4")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)


def _draw_errors(axes: Axes, drive: Drive) -> None:
    axes.plot(drive.times_s, 100 * drive.errors[:, 0], ".", ms=1.5, color=_ESTIMATED)
    axes.set(xlabel="Time (s)", ylabel="Error (cm)", xlim=(0, drive.truth.duration_s), ylim=0)
    axes.spines[["top", "right"]].set_visible(False)
