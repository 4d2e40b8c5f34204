"""Accuracy, one query at a time: as it is, and with something taken away."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from wivi.benchmark import changes
from wivi.benchmark.bench import Bench
from wivi.benchmark.datasets import Dataset
from wivi.benchmark.rows import AccuracyRow, FigureRow, Row
from wivi.estimate import Status
from wivi.evaluate.outcomes import Query, answer
from wivi.evaluate.scores import Scores, score
from wivi.locate.localizer import Localizer
from wivi.sim import conditions, drives
from wivi.sim.simulator import Simulator
from wivi.sim.site import Site


def as_recorded(bench: Bench) -> Iterator[Row]:
    for dataset, test, queries in bench.tests():
        scores = located(bench.model(dataset).localizer, queries)
        yield accuracy_row(dataset, test, "as recorded", scores)


def missing_signals(bench: Bench) -> Iterator[Row]:
    """The same model, asked with fewer signals than it was trained on."""
    for dataset, test, queries in bench.tests():
        signals = [name for name in changes.SIGNALS if any(getattr(o, name) for o, _ in queries)]
        cases = {
            f"{changes.SIGNALS[signal]} alone": changes.only(queries, signal)
            for signal in signals
            if len(signals) > 1
        }
        if len(signals) > 2:
            cases["WiFi alone"] = changes.only(queries, "csi", "scans")
        if max(len(observation.frames) for observation, _ in queries) > 2:
            cases["two cameras missing"] = changes.without_two_cameras(queries)
        for case, fewer in cases.items():
            yield accuracy_row(dataset, test, case, located(bench.model(dataset).localizer, fewer))


def no_rig(bench: Bench) -> Iterator[Row]:
    for dataset in _calibrated(bench):
        samples = bench.survey(dataset).samples
        bare = (replace(one, observation=changes.uncalibrated(one.observation)) for one in samples)
        localizer = bench.retrained(dataset, bare)
        for test in dataset.tests:
            queries = [
                (changes.uncalibrated(o), truth) for o, truth in bench.queries(dataset, test)
            ]
            yield accuracy_row(dataset, test, "no calibration", located(localizer, queries))


def noisy_labels(bench: Bench) -> Iterator[Row]:
    for dataset in _calibrated(bench):
        noisy = conditions.with_label_noise(bench.survey(dataset).samples, 0.05, 1.0, drift_m=0.15)
        localizer = bench.retrained(dataset, noisy)
        for test in dataset.tests:
            scores = located(localizer, bench.queries(dataset, test))
            yield accuracy_row(dataset, test, "labels 5 cm, 1° and a 15 cm drift off", scores)


def foreign_images(bench: Bench) -> Iterator[Row]:
    """No answer to these is right, so all that counts is how often one is `ok`."""
    for dataset in bench.datasets:
        queries = bench.queries(dataset, next(iter(dataset.tests)))
        if not queries[0][0].frames:
            continue
        localizer = bench.model(dataset).localizer
        sources = {"black images": [[np.zeros((2, 2, 3), np.uint8)]]}
        for other, views in _other_buildings(bench, dataset, len(queries)):
            sources[f"images from {other}"] = views
        for source, views in sources.items():
            ok = located(localizer, changes.showing(queries, views)).share(Status.OK)
            yield FigureRow(dataset.name, f"`ok` on {source}, with no WiFi (%)", 100 * ok)


def located(localizer: Localizer, queries: Sequence[Query]) -> Scores:
    return score(list(answer(localizer.locate, queries)), localizer.points)


def accuracy_row(dataset: Dataset, test: str, case: str, scores: Scores) -> AccuracyRow:
    error, heading = scores.error_m, scores.heading_error_deg
    return AccuracyRow(
        dataset.name,
        test,
        case,
        queries=len(scores.outcomes),
        mean_m=error.mean,
        median_m=error.median,
        max_m=error.max,
        within_25_cm=scores.within(0.25),
        within_50_cm=scores.within(0.5),
        heading_deg=heading.median if heading else None,
        ok=scores.share(Status.OK),
        ok_and_wrong=scores.ok_and_wrong,
        coverage_95=scores.coverage(),
        fix_ms=scores.wall_ms.median,
        cpu_ms=scores.cpu_ms.median,
    )


def _calibrated(bench: Bench) -> Iterator[Dataset]:
    for dataset in bench.datasets:
        if any(frame.calibration for frame in next(dataset.survey.samples()).observation.frames):
            yield dataset


def _other_buildings(
    bench: Bench, dataset: Dataset, count: int
) -> Iterator[tuple[str, list[list[np.ndarray]]]]:
    """The name and the views of each other place that has images; else of a simulated one."""
    places = {other.survey.path.parent: other for other in bench.all_datasets}
    del places[dataset.survey.path.parent]
    found = False
    for other in places.values():
        seen = (observation for observation, _ in bench.queries(other, next(iter(other.tests))))
        if views := [[frame.rgb() for frame in one.frames] for one in seen if one.frames]:
            found = True
            yield other.name, views
    if not found:
        simulator = Simulator(Site(bench.rooms, seed=1))
        poses = drives.anywhere(simulator.building.occupancy, count)
        views = [
            [simulator.frame(name, pose).rgb() for name in simulator.cameras] for pose in poses
        ]
        yield "another simulated building", views
