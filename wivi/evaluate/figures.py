"""The reports' figures."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from wivi.estimate import Status
from wivi.evaluate.outcomes import Outcome
from wivi.evaluate.plots import draw_occupancy, plot_cdf
from wivi.evaluate.scores import WRONG_M, Scores
from wivi.geometry.occupancy import OccupancyMap

_MARKERS = {Status.OK: "o", Status.AMBIGUOUS: "^", Status.LOST: "X"}
_SCALE_M = (0.01, 0.03, 0.1, 0.3, 1, 3, 10)


def floor_figure(occupancy: OccupancyMap | None, points: np.ndarray) -> tuple[Figure, Axes]:
    """A floor's map and its (N, 2 or 3) reference points, in a figure of about the same shape."""
    figure, axes = _figure(10, 5.5)
    draw_occupancy(axes, occupancy)
    axes.plot(*points[:, :2].T, "+", color="0.6", markersize=4, zorder=2, label="surveyed")
    axes.set_adjustable("datalim")
    if axes.dataLim.width > 0:
        figure.set_figheight(np.clip(1.2 + 8.5 * axes.dataLim.height / axes.dataLim.width, 2.8, 7))
    return figure, axes


def map_figure(
    scores: Scores, occupancy: OccupancyMap | None, points: np.ndarray, worst: list[Outcome]
) -> Figure:
    """Each true position, coloured by its error and joined to its answer. `worst` are numbered."""
    figure, axes = floor_figure(occupancy, points)
    pairs = [(outcome.truth, outcome.estimate.pose) for outcome in scores.outcomes]
    truths = np.array([truth.xy for truth, _ in pairs if truth])
    misses = [
        (truth.xy, pose.xy)
        for truth, pose in pairs
        if truth and pose and (truth.floor == pose.floor or not (truth.floor and pose.floor))
    ]
    axes.add_collection(LineCollection(misses, colors="crimson", linewidths=0.7, alpha=0.6))
    scale = LogNorm(_SCALE_M[0], _SCALE_M[-1], clip=True)
    for status, marker in _MARKERS.items():
        having = scores.having(status)
        errors_m = scores.errors_m[having].clip(_SCALE_M[0])
        x, y = truths[having].T
        dots = axes.scatter(x, y, s=30, c=errors_m, marker=marker, norm=scale, zorder=3)
        axes.plot([], [], marker, color="0.3", label=f"{status.value} ({having.sum()})")
    for outcome, xy in zip(scores.outcomes, truths.tolist(), strict=True):
        if outcome in worst:
            rank = str(worst.index(outcome) + 1)
            axes.annotate(rank, xy, (4, 4), textcoords="offset points", weight="bold")
    figure.colorbar(dots, ax=axes, label="Position error (m)", ticks=_SCALE_M, format="%g")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure


def cdf_figure(scores: Scores) -> Figure:
    figure, axes = _figure(5, 3.6)
    curves = {"all queries": scores.errors_m}
    if 0 < scores.share(Status.OK) < 1:
        curves["ok only"] = scores.errors_m[scores.having(Status.OK)]
    plot_cdf(axes, curves)
    return figure


def calibration_figure(scores: Scores) -> Figure:
    """For each size of ellipse, how often it held the truth."""
    figure, axes = _figure(5, 3.6)
    axes.plot([0, 1], [0, 1], "--", color="0.5", label="as stated")
    if scores.share(Status.OK):
        levels = np.linspace(0, 0.999, 101)
        axes.plot(levels, [scores.coverage(level) or 0 for level in levels], label="ok answers")
    axes.set(xlabel="Probability of the ellipse", ylabel="Share of true poses inside")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    return figure


def sequence_figure(scores: Scores) -> Figure:
    """The error of each query in turn."""
    figure, axes = _figure(10, 2.6)
    numbers = np.array([outcome.number for outcome in scores.outcomes])
    for status, marker in _MARKERS.items():
        having = scores.having(status)
        errors_m = scores.errors_m[having].clip(1e-3)
        axes.semilogy(numbers[having], errors_m, marker, markersize=4, label=status.value)
    axes.axhline(WRONG_M, color="crimson", linewidth=0.7)
    axes.set(xlabel="Query", ylabel="Position error (m)")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _figure(width_in: float, height_in: float) -> tuple[Figure, Axes]:
    figure = Figure((width_in, height_in), dpi=150, layout="constrained")
    return figure, figure.subplots()
