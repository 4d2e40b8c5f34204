"""Running the experiments, and writing each table as Markdown and as a plot."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import torch
from matplotlib.figure import Figure

from wivi.evaluate.outcomes import Query
from wivi.evaluate.plots import plot_cdf
from wivi.papers.compare import jvwl_tables, lrf_wivi_tables
from wivi.papers.compare.bench import Bench, Table
from wivi.survey.sample import Survey
from wivi.train.settings import TrainSettings

log = logging.getLogger(__name__)


def compare(
    survey: Survey, queries: Iterable[Query], folder: Path, settings: TrainSettings
) -> Iterator[str]:
    """Yields each table as it is finished, then the notes. `folder` gets them all, with plots."""
    torch.set_num_threads(settings.threads)
    bench = Bench(survey, queries, replace(settings, freeze_backbone=True))
    folder.mkdir(parents=True, exist_ok=True)
    sections = []
    for table in chain(lrf_wivi_tables.tables(bench), jvwl_tables.tables(bench)):
        _plot(table, folder / f"{table.name}.png")
        text = markdown(table)
        sections.append(f"{text}\n![CDF of the errors]({table.name}.png)\n")
        yield text
    notes = "## Notes\n\n" + "".join(f"- {note}\n" for note in bench.notes)
    (folder / "tables.md").write_text("\n".join([*sections, notes]), encoding="utf-8")
    yield notes
    log.info("The tables and their plots are in %s.", folder)


def markdown(table: Table) -> str:
    """With padded cells, so that it also reads well in a terminal."""
    lines = [["", "Mean (m)", "Std (m)", "Median (m)", "75% (m)", "Within 1 m", table.remarks]]
    for row in table.rows:
        error = row.scores.error_m
        metres = [f"{value:.2f}" for value in (error.mean, error.std, error.median, error.p75)]
        unanswered = f" ({row.scores.unanswered} unanswered)" if row.scores.unanswered else ""
        lines.append([row.label + unanswered, *metres, f"{row.scores.within(1):.0%}", row.remark])
    if not table.remarks:
        lines = [line[:-1] for line in lines]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    lines.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in widths)])
    cells = ([label.ljust(first), *map(str.rjust, rest, widths)] for label, *rest in lines)
    return f"## {table.title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in cells)


def _plot(table: Table, path: Path) -> None:
    figure = Figure(figsize=(6.4, 4.2), layout="constrained")
    axes = figure.subplots()
    plot_cdf(axes, {row.label: row.scores.errors_m for row in table.rows})
    axes.set_title(table.title)
    figure.savefig(path, dpi=120)
