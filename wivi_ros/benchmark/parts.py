"""The parts of `wivi benchmark` that need ROS."""

from collections.abc import Iterator

from wivi.benchmark.bench import Bench
from wivi.benchmark.rows import FigureRow, Row, SpeedRow
from wivi.sim.drives import errands
from wivi.sim.rig import four_cameras
from wivi.sim.simulator import Simulator
from wivi.sim.site import Site
from wivi_ros.benchmark import kills
from wivi_ros.benchmark.load import measure_node

_PERIOD_S, _MOMENTS = 1 / 15, 150


def node_under_load(bench: Bench) -> Iterator[Row]:
    """Always on the simulator: survey tables hold no video."""
    model = bench.model(bench.simulated).localizer.model.folder
    later = Simulator(Site(bench.rooms, day=1), four_cameras((640, 480)))
    poses = errands(later.building.occupancy, count=5).every(_PERIOD_S)[:_MOMENTS]
    drive = [sample.observation for sample in later.samples(poses, _PERIOD_S)]
    load = measure_node(model, drive, bench.node_duration_s)
    figures = {
        "first pose (s)": load.first_pose_s,
        "image fixes a second": load.fixes_per_s,
        "cores": load.cores,
        "99% of fixes within (ms)": 1e3 * load.latency_p99_s,
        "memory (MB)": load.memory_mb,
        f"memory growth in {bench.node_duration_s:g} s (MB)": load.memory_growth_mb,
    }
    for work, value in figures.items():
        yield SpeedRow(bench.simulated.name, f"node under load: {work}", value)


def after_kills(bench: Bench) -> Iterator[Row]:
    for figure, value in kills.run(bench.new_folder()).items():
        yield FigureRow("simulated", figure, value)
