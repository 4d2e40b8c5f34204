"""Drawing on Matplotlib axes. `Figure().subplots()` makes some without a display."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.image import AxesImage
from matplotlib.ticker import FormatStrFormatter, PercentFormatter
from matplotlib.transforms import Affine2D

from wivi.geometry.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap

_MARGIN_M = 0.3
_SMALLEST_ERROR_M = 1e-3


def plot_cdf(axes: Axes, errors_m: Mapping[str, np.ndarray]) -> None:
    """One curve per label. Errors that span centimetres and metres get a logarithmic axis."""
    curves = [np.sort(errors).clip(_SMALLEST_ERROR_M) for errors in errors_m.values()]
    largest = max(errors[-1] for errors in curves)
    for index, (label, errors) in enumerate(zip(errors_m, curves, strict=True)):
        axes.step(
            np.r_[errors[0], errors, largest],
            np.r_[np.linspace(0, 1, len(errors) + 1), 1],
            where="post",
            linestyle=("-", "--", ":")[index // 10 % 3],  # The colours repeat after ten.
            label=label,
        )
    if largest > 20 * min(np.median(errors) for errors in curves):
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    else:
        axes.set_xlim(left=0)
    axes.set(xlabel="Position error (m)", ylabel="Share of queries", ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    if len(curves) > 1:
        axes.legend(loc="lower right")


def draw_occupancy(axes: Axes, occupancy: OccupancyMap | None) -> None:
    """Sets the axes up in the map frame and draws the map, if any, under everything else.

    The view fits the mapped cells, and still grows to hold whatever is plotted.
    """
    axes.set(xlabel="x (m)", ylabel="y (m)", aspect="equal")
    if occupancy is None:
        return
    greys = np.select([occupancy.cells == FREE, occupancy.cells == OCCUPIED], [255, 64], 230)
    _draw_image(axes, occupancy, np.dstack([greys.astype(np.uint8)] * 3))
    axes.set_facecolor("0.9")
    mapped = occupancy.to_map(np.argwhere(occupancy.cells != UNKNOWN))
    if len(mapped):
        axes.update_datalim([mapped.min(axis=0) - _MARGIN_M, mapped.max(axis=0) + _MARGIN_M])
        axes.margins(0.01)
        axes.autoscale_view()


def draw_cells(axes: Axes, occupancy: OccupancyMap, mask: np.ndarray, colour: str) -> None:
    """Colours the cells of a (rows, columns) mask, over the map."""
    pixels = np.zeros((*mask.shape, 4), np.uint8)
    pixels[mask] = np.multiply(to_rgba(colour), 255)
    _draw_image(axes, occupancy, pixels)


def _draw_image(axes: Axes, occupancy: OccupancyMap, pixels: np.ndarray) -> None:
    rows, columns = occupancy.cells.shape
    origin = occupancy.origin
    map_from_cells = (
        Affine2D()
        .scale(occupancy.resolution_m)
        .rotate(origin.yaw_rad)
        .translate(origin.x, origin.y)
    )
    # Unlike imshow, add_image leaves the view alone: SLAM maps are mostly unknown margin.
    image = AxesImage(axes, origin="lower", extent=(0, columns, 0, rows), zorder=0)
    image.set_data(pixels)
    image.set_transform(map_from_cells + axes.transData)
    axes.add_image(image)
