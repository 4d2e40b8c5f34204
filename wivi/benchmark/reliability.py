"""How often `ok` is wrong, over many generated buildings, rigs and faults."""

import logging
import math
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, groupby, pairwise

import numpy as np
from matplotlib.figure import Figure

from wivi.benchmark.bench import Bench
from wivi.benchmark.rows import CalibrationRow, ReliabilityRow, Row
from wivi.estimate import Status
from wivi.evaluate.outcomes import answer
from wivi.evaluate.scores import is_wrong
from wivi.locate.localizer import Localizer
from wivi.sim.scenarios import Scenario, Tags, scenario
from wivi.track.tracker import Tracker

log = logging.getLogger(__name__)

QUERIES, QUERIES_PER_SCENARIO = 10_000, 240
_PROBABILITY_BINS = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.999, 1)


@dataclass(frozen=True)
class Judged:
    """One answer to a query that has a true pose."""

    tags: Tags
    traits: tuple[str, ...]
    """Of the scenario's robot and survey."""
    ok: bool
    wrong: bool
    error_m: float
    probability: float | None
    """The best hypothesis's, if there is one."""


def over_scenarios(bench: Bench) -> Iterator[Row]:
    """It generates scenarios until enough queries have been judged, apart from exact copies."""
    judged: list[Judged] = []
    wanted = bench.max_queries or QUERIES
    for seed in count(bench.first_seed):
        missing = wanted - sum(not one.tags.exact_copy for one in judged)
        if missing <= 0:
            break
        log.info("Scenario %d, after %d of %d queries.", seed, wanted - missing, wanted)
        # Some queries are made in the lift or at exact copies, and do not count.
        made = scenario(seed, min(QUERIES_PER_SCENARIO, math.ceil(1.1 * missing)))
        localizer = bench.train(made.survey, bench.settings).localizer
        judged += judge(localizer, made)
        shutil.rmtree(localizer.model.folder)
    yield from reliability_rows(judged)
    bins = list(calibration_rows(judged))
    yield from bins
    if bench.report:
        reliability_diagram(bins).savefig(bench.report / "reliability.png")


def judge(localizer: Localizer, made: Scenario) -> Iterator[Judged]:
    """Each drive has a new tracker. An answer that is sure and wrong is logged."""
    has_wifi = any(sample.observation.scans for sample in made.survey.samples)
    cameras = "one camera" if len(made.rig) == 1 else "several cameras"
    traits = (f"robot with {cameras}", f"robot with{'' if has_wifi else 'out'} WiFi", *made.faults)
    for drive, group in groupby(enumerate(made.queries), lambda item: item[1].tags.drive):
        numbered = list(group)
        locate = localizer.locate if drive is None else Tracker(localizer).update
        outcomes = answer(locate, ((query.observation, query.truth) for _, query in numbered))
        for (index, (_, truth, tags)), outcome in zip(numbered, outcomes, strict=True):
            if truth is None:
                continue
            ok, best = outcome.estimate.status is Status.OK, outcome.estimate.hypotheses[:1]
            if not best:
                yield Judged(tags, traits, ok, True, math.inf, None)
                continue
            wrong, error_m = is_wrong(best[0], truth), best[0].pose.distance_to(truth)
            if ok and wrong and not tags.exact_copy:
                where = f"Scenario {made.site.seed}, query {index}"
                log.info("%s is sure and wrong, %.2f m off: %s", where, error_m, tags)
            yield Judged(tags, traits, ok, wrong, error_m, best[0].probability)


def reliability_rows(judged: Sequence[Judged]) -> Iterator[ReliabilityRow]:
    """Only the last row counts the exact copies, which no method can detect."""
    counted = [one for one in judged if not one.tags.exact_copy]
    groups = {
        "all, apart from exact copies with no WiFi": counted,
        "single": [one for one in counted if one.tags.drive is None],
        "tracked": [one for one in counted if one.tags.drive is not None],
        "at surveyed places": [one for one in counted if one.tags.surveyed],
        "at surveyed places, no fault": [
            o for o in counted if o.tags.surveyed and not o.tags.faults
        ],
        "at unsurveyed places": [one for one in counted if not one.tags.surveyed],
    }
    for name in sorted({name for one in counted for name in (*one.traits, *one.tags.faults)}):
        groups[name] = [one for one in counted if name in (*one.traits, *one.tags.faults)]
    groups["exact copies with no WiFi"] = [one for one in judged if one.tags.exact_copy]
    for name, group in groups.items():
        if group:
            wrong = sum(one.ok and one.wrong for one in group)
            ok = sum(one.ok for one in group) / len(group)
            within = sum(one.error_m <= 0.25 for one in group) / len(group)
            yield ReliabilityRow(name, len(group), within, ok, wrong, wrong / len(group))


def calibration_rows(judged: Sequence[Judged]) -> Iterator[CalibrationRow]:
    """For each range of the best hypothesis's probability, how often that hypothesis was right."""
    answered = [one for one in judged if one.probability is not None and not one.tags.exact_copy]
    stated = np.array([one.probability for one in answered], float)
    right = np.array([not one.wrong for one in answered])
    bins = np.digitize(stated, _PROBABILITY_BINS[1:-1])
    for index, (low, high) in enumerate(pairwise(_PROBABILITY_BINS)):
        if (inside := bins == index).any():
            means = float(stated[inside].mean()), float(right[inside].mean())
            yield CalibrationRow(f"{low:g} to {high:g}", int(inside.sum()), *means)


def reliability_diagram(bins: Sequence[CalibrationRow]) -> Figure:
    """On logit axes, which show the probabilities near 1. A mark's label counts its answers."""
    figure = Figure((5.5, 5.2), dpi=150, layout="constrained")
    axes, limits = figure.subplots(), (0.005, 0.9999)
    points = np.clip([(row.stated, row.right) for row in bins], 0.01, 0.9998).reshape(-1, 2)
    axes.plot(limits, limits, "--", color="0.5", label="as stated")
    axes.plot(*points.T, "o-", label="measured, with the number of answers")
    for row, point in zip(bins, points.tolist(), strict=True):
        axes.annotate(f"{row.answers:,}", point, (0, 6), textcoords="offset points", ha="center")
    axes.set(xscale="logit", yscale="logit", xlim=limits, ylim=limits)
    axes.set(xlabel="Stated probability of the best pose", ylabel="Share that was right")
    ticks = [0.01, 0.1, 0.5, 0.9, 0.99, 0.999]
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ticks, [f"{100 * tick:g}%" for tick in ticks])
        axis.set_ticks([], minor=True)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure
