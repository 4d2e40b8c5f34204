import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from wivi import Pose
from wivi.evaluate.plots import draw_occupancy, plot_cdf
from wivi.geometry.occupancy import FREE, OCCUPIED, OccupancyMap


@pytest.mark.parametrize("yaw_rad", [0.0, 0.7, 3.14])
def test_a_wall_is_drawn_where_the_map_puts_it(yaw_rad):
    cells = np.full((4, 6), FREE, np.int8)
    cells[0, 4] = OCCUPIED
    occupancy = OccupancyMap(cells, 0.5, Pose(10, -5, yaw_rad))
    canvas = FigureCanvasAgg(Figure())
    axes = canvas.figure.subplots()
    draw_occupancy(axes, occupancy)
    canvas.draw()
    x, y = axes.transData.transform(occupancy.to_map(np.argwhere(cells < 127))).astype(int).T
    dark = np.asarray(canvas.buffer_rgba())[::-1][y, x, 0] < 128
    assert (dark == (cells == OCCUPIED).ravel()).all()


def test_the_cdf_rises_one_step_per_query_and_copes_with_zero_errors():
    axes = Figure().subplots()
    plot_cdf(axes, {"exact": np.zeros(3), "coarse": np.array([2.0, 1.0])})
    assert axes.lines[1].get_xydata().tolist() == [[1, 0], [1, 0.5], [2, 1], [2, 1]]
    assert axes.get_xscale() == "log"
