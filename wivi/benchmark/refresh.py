"""The refresh experiment's figures, as rows."""

from collections.abc import Iterator

from wivi.benchmark import redecoration
from wivi.benchmark.bench import Bench
from wivi.benchmark.rows import FigureRow, Row
from wivi.sim.site import Site


def after_redecoration(bench: Bench) -> Iterator[Row]:
    for figure, value in redecoration.run(bench.new_folder(), Site(bench.rooms)).items():
        yield FigureRow(bench.simulated.name, figure, value)
