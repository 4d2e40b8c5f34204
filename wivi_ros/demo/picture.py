"""The demo's picture: true and estimated poses on each floor, beside what the robot saw."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wivi.evaluate.plots import draw_occupancy
from wivi.geometry.pose import Pose
from wivi.sim.building import Building
from wivi.sim.simulator import Simulator
from wivi.sim.site import Site
from wivi_ros.demo.later_drive import Drive, Leg

_TRUE, _ESTIMATED, _ROBOT = "#a9cbe8", "#c8401e", "#1d3557"
_DOT_PERIOD_S = 0.4


def save_picture(path: Path, drive: Drive, simulator: Simulator, title: str) -> None:
    """Each floor has its own map frame. The picture turns them all to the first floor's."""
    building, count = simulator.building, len(drive.legs)
    figure = Figure(figsize=(4.6 + 3.8 * count, 4.9), layout="constrained")
    figure.suptitle(title)
    grid = figure.add_gridspec(2, 2, width_ratios=[3.8 * count, 4.6], height_ratios=[3, 1])
    left, top, bottom = map(figure.add_subfigure, (grid[:, 0], grid[0, 1], grid[1, 1]))

    maps = left.subplots(1, count, sharey=True, squeeze=False)[0]
    for axes, leg in zip(maps, drive.legs, strict=True):
        _draw_map(axes, leg, building)
        axes.label_outer()
    truth = drive.legs[0].truth
    from_room = truth.poses[:, :2] - building.room_centres[building.site.rooms // 4]
    robot = truth.pose_at(truth.times_s[np.linalg.norm(from_room, axis=1).argmin()])
    maps[0].plot(*robot.xy, "o", ms=9, color=_ROBOT, label="where the images were taken")
    ahead, arrow = robot @ Pose(0.8), {"arrowstyle": "-|>", "color": _ROBOT}
    maps[0].annotate("", (ahead.x, ahead.y), (robot.x, robot.y), arrowprops=arrow)
    handles = maps[0].get_legend_handles_labels()[0]
    left.legend(handles=handles, loc="outside lower center", ncols=2 * count, frameon=False)

    for axes, name in zip(top.subplots(2, 2).flat, simulator.cameras, strict=True):
        axes.imshow(simulator.frame(name, robot).rgb())
        axes.text(8, 228, name, color="white", fontsize=9, bbox={"color": _ROBOT, "pad": 2})
        axes.set_axis_off()
    _draw_errors(bottom.subplots(), drive)
    figure.savefig(path, dpi=100, bbox_inches="tight", pad_inches=0.12)


def _draw_map(axes: Axes, leg: Leg, building: Building) -> None:
    site, floor = building.site, leg.truth.floor
    occupancy = building.maps[floor]
    origin = site.to_plan(replace(occupancy.origin, floor=floor))
    draw_occupancy(axes, replace(occupancy, origin=origin))
    true = _in_plan(site, leg.truth.poses, floor)
    axes.plot(*true, lw=6, color=_TRUE, solid_capstyle="round", label="true")
    shown = np.unique(leg.times_s // _DOT_PERIOD_S, return_index=True)[1]
    estimated = _in_plan(site, leg.estimates[shown], floor)
    axes.plot(*estimated, "o", ms=2.2, color=_ESTIMATED, label="estimated")
    if floor:
        axes.set_title(f"Floor {floor}", fontsize=10)
        lift = site.to_plan(building.lift(floor))
        axes.plot(*lift.xy, "s", ms=13, mfc="none", color=_ROBOT, label="lift")
    if site.rooms > 1:
        label = Pose(*building.room_centres[0]) @ Pose(0.0, -0.75)
        for place in (label, building.twin(label)):
            axes.text(
                place.x, place.y, "look-alike room", size=8, ha="center", va="center", color="0.4"
            )


def _in_plan(site: Site, poses: np.ndarray, floor: str) -> np.ndarray:
    """(N, 3) poses on a floor to (2, N) x and y."""
    xy = [site.to_plan(Pose(x, y, floor=floor)).xy for x, y in poses[:, :2].tolist()]
    return np.reshape(xy, (-1, 2)).T


def _draw_errors(axes: Axes, drive: Drive) -> None:
    for leg in drive.legs:
        axes.plot(leg.times_s, 100 * leg.errors[:, 0], ".", ms=1.5, color=_ESTIMATED)
    for leg in drive.legs[1:]:
        opened_s = leg.truth.times_s[0]
        axes.axvline(opened_s, color=_ROBOT, lw=0.8)
        axes.text(
            opened_s, 1, " lift opens", transform=axes.get_xaxis_transform(), va="top", size=8
        )
    axes.set(xlabel="Time (s)", ylabel="Error (cm)", xlim=(0, drive.duration_s), ylim=0)
    axes.spines[["top", "right"]].set_visible(False)
