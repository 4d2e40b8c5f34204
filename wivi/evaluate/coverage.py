"""A page that shows where a model is accurate, ambiguous or unsurveyed, on each floor's map."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy import ndimage

from wivi.evaluate import page
from wivi.evaluate.figures import floor_figure
from wivi.evaluate.plots import draw_cells
from wivi.geometry.occupancy import FREE, OccupancyMap
from wivi.locate.localizer import Localizer
from wivi.survey.points import spacing_m

_MIN_REACH_M, _MIN_ACCURATE_M = 1.5, 0.25
_UNSURVEYED_COLOUR = "#cdb4e6"
_OK, _AMBIGUOUS, _LOST = range(3)
"""The values of `status` in the model's part `trial`."""
_STYLES = (("o", "#1a8a4a"), ("s", "#2b6cb0"), ("^", "#e08a00"), ("X", "#c62828"))


@dataclass(frozen=True)
class FloorCoverage:
    name: str
    points: int
    unsurveyed_m2: float | None
    """None without a map, like `free_m2`."""
    free_m2: float | None
    tried: dict[str, np.ndarray]
    """For each kind of result, the (N, 2) positions of the held-out samples that had it."""
    figure: Figure


def write_coverage_report(folder: Path, localizer: Localizer) -> None:
    page.prepare_folder(folder)
    page.write_page(
        folder,
        "coverage.html",
        title=localizer.model.folder.resolve().name,
        manifest=localizer.manifest,
        reach_m=_reach_m(localizer),
        floors=list(floor_coverages(localizer)),
    )


def floor_coverages(localizer: Localizer) -> Iterator[FloorCoverage]:
    layout, results = localizer.layout, _held_out_results(localizer)
    for index, name in enumerate(layout.names):
        points = localizer.points[localizer.point_floors == name, :2]
        tried = {
            result: xy[layout.index_at(xy[:, 0]) == index] - (layout.shifts_m[index], 0)
            for result, xy in results.items()
        }
        occupancy, unsurveyed_m2, free_m2 = localizer.model.maps.get(name), None, None
        figure, axes = floor_figure(occupancy, points)
        for (result, xy), (marker, colour) in zip(tried.items(), _STYLES, strict=False):
            axes.plot(*xy.T, marker, color=colour, markersize=5, zorder=3, label=result)
        handles = axes.get_legend_handles_labels()[0]
        if occupancy:
            unsurveyed = unsurveyed_cells(occupancy, points, _reach_m(localizer))
            draw_cells(axes, occupancy, unsurveyed, _UNSURVEYED_COLOUR)
            handles.append(Patch(color=_UNSURVEYED_COLOUR, label="unsurveyed"))
            unsurveyed_m2 = float(unsurveyed.sum()) * occupancy.resolution_m**2
            free_m2 = float(np.sum(occupancy.cells == FREE)) * occupancy.resolution_m**2
        figure.legend(handles=handles, loc="outside upper center", ncols=6, frameon=False)
        yield FloorCoverage(name, len(points), unsurveyed_m2, free_m2, tried, figure)


def unsurveyed_cells(occupancy: OccupancyMap, points: np.ndarray, reach_m: float) -> np.ndarray:
    """(rows, columns) mask of the free cells that none of (N, 2) points reaches past the walls."""
    free, cells = occupancy.cells == FREE, occupancy.to_cells(points)
    reached = np.zeros_like(free)
    reached[tuple(cells[((cells >= 0) & (cells < free.shape)).all(axis=1)].T)] = True
    # Steps to four and to eight neighbours take turns, which makes the reach nearly round.
    for step in range(round(reach_m / occupancy.resolution_m)):
        neighbours = ndimage.generate_binary_structure(2, 1 + step % 2)
        reached = ndimage.binary_dilation(reached, neighbours, mask=free)
    return free & ~reached


def _reach_m(localizer: Localizer) -> float:
    points = localizer.building_points
    return max(_MIN_REACH_M, spacing_m(points)) if len(points) > 1 else _MIN_REACH_M


def _held_out_results(localizer: Localizer) -> dict[str, np.ndarray]:
    """Positions in the building frame, in the order of _STYLES. Empty if the model has none."""
    if "trial" not in localizer.model:
        return {}
    trial = localizer.model.arrays("trial")
    xy, status, error_m = trial["xy"], trial["status"], trial["error_m"]
    ok = status == _OK
    # With WiFi alone every answer is metres off, and the map should still show the weak places.
    limit_m = (
        max(_MIN_ACCURATE_M, 2 * float(np.median(error_m[ok]))) if ok.any() else _MIN_ACCURATE_M
    )
    return {
        f"ok, within {limit_m:.2f} m": xy[ok & (error_m <= limit_m)],
        "ok, further off": xy[ok & ~(error_m <= limit_m)],
        "ambiguous": xy[status == _AMBIGUOUS],
        "lost": xy[status == _LOST],
    }
