"""The commands. Each imports its own module, since only some of them need ROS."""

import logging
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from threadpoolctl import threadpool_limits
from typer import Argument, Option, Typer

from wivi.benchmark.bench import Bench
from wivi.benchmark.rows import FigureRow, SpeedRow, as_markdown
from wivi.benchmark.speed import median_s
from wivi.errors import WiviError
from wivi.sim.site import OFFICE

app = Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@contextmanager
def _work_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="wivi-") as work, threadpool_limits(1):
        yield Path(work)


@app.command()
def decoding() -> None:
    """Decode 40,000 Intel 5300 packets, against csiread."""
    from benchmarks.decoding import measure

    with _work_folder() as work:
        print(as_markdown([measure(work)]))


@app.command()
def prior(
    buildings: Annotated[int, Option(min=1, max=1000, help="How many to generate.")] = 16,
) -> None:
    """Fit the confidence model's prior, and write wivi/locate/confidence_prior.json."""
    from benchmarks.confidence_prior import fit_prior

    with _work_folder() as work:
        print(fit_prior(buildings, work))


@app.command()
def startup() -> None:
    """Time `wivi --help`, against starting Python."""

    def python(*arguments: str) -> None:
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    jobs = partial(python, "-m", "wivi_cli", "--help"), partial(python, "-c", "")
    ours_s, bare_s = median_s(*jobs)
    print(as_markdown([SpeedRow("", "`wivi --help` (s)", ours_s, "starting Python", bare_s)]))


@app.command()
def load(
    duration: Annotated[float, Option(min=1, help="Seconds of load on the node.")] = 30.0,
    rooms: Annotated[int, Option(help="Rooms in the simulated building.")] = OFFICE,
) -> None:
    """Measure the node under four VGA cameras at 15 Hz and 1,000 CSI packets a second."""
    from benchmarks.load import measure_node, simulated_video
    from wivi.sim.site import Site

    with _work_folder() as work:
        bench = Bench(work, rooms=rooms)
        model = bench.model(bench.simulated).localizer.model.folder
        node = measure_node(model, simulated_video(Site(rooms, day=1)), duration)
    figures = {
        "first pose (s)": node.first_pose_s,
        "image fixes a second": node.fixes_per_s,
        "cores": node.cores,
        "99% of fixes within (ms)": 1e3 * node.latency_p99_s,
        "memory (MB)": node.memory_mb,
        f"memory growth in {duration:g} s (MB)": node.memory_growth_mb,
    }
    print(as_markdown([FigureRow(bench.simulated.name, *item) for item in figures.items()]))


@app.command()
def kills(count: Annotated[int, Option(min=1, help="Kills of each program.")] = 20) -> None:
    """Kill the surveyor and the training at random moments, and check what they leave."""
    from benchmarks.kills import run

    with _work_folder() as work:
        print(as_markdown([FigureRow("simulated", *item) for item in run(work, count).items()]))


@app.command()
def building(
    folder: Annotated[Path, Argument(help="Where the survey database is kept for the next run.")],
    samples: Annotated[int, Option(min=200, help="10,000 cover about 4,000 m².")] = 10_000,
    baseline: Annotated[
        Path | None,
        Option(
            help="A folder with survey.csv and test*.csv, to compare the time of a fix with. "
            "By default, six simulated rooms."
        ),
    ] = None,
    survey_only: Annotated[bool, Option("--survey-only", help="Only make the database.")] = False,
) -> None:
    """Measure training, the model, the node and a refresh in a large simulated building."""
    from benchmarks.building import LargeBuilding

    large = LargeBuilding(folder, samples)
    large.survey()
    if not survey_only:
        rows = []
        try:
            with _work_folder() as work:
                for row in large.measure(Bench(work, baseline)):
                    rows.append(row)
        finally:  # A late failure does not lose what was measured.
            print(as_markdown(rows))


logging.basicConfig(format="%(message)s")
logging.getLogger("wivi").setLevel(logging.INFO)
try:
    app(prog_name="python -m benchmarks")
except WiviError as error:
    sys.exit(f"Error: {error}")
