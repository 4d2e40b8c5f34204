"""A picture of a route on its map."""

from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from wivi.errors import WiviError
from wivi.evaluate.plots import draw_occupancy
from wivi.surveyor.plan.route import Route
from wivi.surveyor.plan.space import FreeSpace

_MARK = "Drawn by wivi plan"
"""In the picture's metadata. No file without it is overwritten."""


def save_picture(space: FreeSpace, route: Route, title: str, path: Path) -> None:
    """The stops, coloured by their order, and the way between them. Keep-out areas are walls."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise WiviError(f"The name of the picture {path} must end in .png, .svg or .pdf.")
    if path.exists() and _MARK.encode() not in path.read_bytes():
        raise WiviError(f"{path} exists and is not a picture of a route. Choose another name.")
    width_m, height_m = np.ptp(space.xy, axis=0) + 1
    figure = Figure((11, np.clip(10 * height_m / width_m, 4, 14)), dpi=130, layout="constrained")
    axes = figure.subplots()
    draw_occupancy(axes, space.occupancy)
    legs = (space.path(start, end) for start, end in pairwise(route.stops))
    way = np.vstack([route.stops[:1], *(leg for leg in legs if leg is not None)])
    axes.plot(*way.T, color="tab:blue", linewidth=0.8, alpha=0.7)
    order = np.arange(len(route.stops)) + 1
    stops = axes.scatter(
        route.stops[:, 0], route.stops[:, 1], c=order, s=16, cmap="plasma", zorder=3
    )
    axes.plot(*route.stops[0], "g*", markersize=14, zorder=4, label="first stop")
    axes.legend(loc="upper right")
    axes.set_title(title)
    figure.colorbar(stops, label="Stop", shrink=0.5)
    figure.savefig(path, metadata={"Title": _MARK})
