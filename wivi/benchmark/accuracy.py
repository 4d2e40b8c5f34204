"""Accuracy, one query at a time: as it is, and with something taken away."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from wivi.benchmark import changes
from wivi.benchmark.bench import Bench
from wivi.benchmark.datasets import Dataset, simulated_dataset
from wivi.benchmark.rows import AccuracyRow, FigureRow, Row
from wivi.estimate import Status
from wivi.evaluate.outcomes import Outcome, Query, answer
from wivi.evaluate.scores import Scores, score
from wivi.locate.localizer import Localizer
from wivi.sim import conditions, drives
from wivi.sim.rig import camera_ring
from wivi.sim.simulator import Simulator
from wivi.sim.site import Site

_FOREIGN_VIEWS = 60


def as_recorded(bench: Bench) -> Iterator[Row]:
    for dataset, test, queries in bench.tests():
        localizer = bench.model(dataset).localizer
        outcomes = list(answer(localizer.locate, queries))
        yield from rows_by_coverage(dataset, test, "as recorded", localizer, outcomes)


def hard_conditions(bench: Bench) -> Iterator[Row]:
    """The same model, asked with images to which the simulator has added a condition."""
    for dataset, test, queries in bench.tests():
        for case, harder in changes.under_hard_conditions(queries):
            yield accuracy_row(dataset, test, case, located(bench.model(dataset).localizer, harder))


def one_camera(bench: Bench) -> Iterator[Row]:
    """Only the first camera, in the survey and in the queries."""
    for dataset in bench.datasets:
        samples = bench.survey(dataset).samples
        if len(cameras := [frame.camera for frame in samples[0].observation.frames]) > 1:
            name = "front" if "front" in cameras else cameras[0]
            only = conditions.only_cameras([name])
            yield from _retrained_rows(
                bench, dataset, f"camera {name} alone, in the survey too", only
            )


def other_rigs(bench: Bench) -> Iterator[Row]:
    """Always on the simulator. The robot with one camera also turns around during its survey."""
    rigs = {
        "one camera of 70°": camera_ring(1, 70),
        "four cameras, tilted 30° up": camera_ring(4, 85, tilt_deg=30),
        "four cameras, tilted 30° down": camera_ring(4, 85, tilt_deg=-30),
    }
    for case, rig in rigs.items():
        dataset = simulated_dataset(bench.new_folder(), bench.rooms, bench.max_queries, rig)
        scores = located(bench.model(dataset).localizer, bench.queries(dataset, "test_anywhere"))
        yield accuracy_row(dataset, "test_anywhere", case, scores)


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
        yield from _retrained_rows(bench, dataset, "no calibration", conditions.calibrated_as({}))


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
        queries = bench.queries(dataset, next(iter(dataset.tests)))[:_FOREIGN_VIEWS]
        if not queries[0][0].frames:
            continue
        localizer = bench.model(dataset).localizer
        sources = {"black images": [[np.zeros((2, 2, 3), np.uint8)]]}
        for other, views in other_buildings(bench, dataset).items():
            sources[f"images from {other}"] = views
        for source, views in sources.items():
            outcomes = answer(localizer.locate, changes.showing(queries, views))
            ok = sum(outcome.estimate.status is Status.OK for outcome in outcomes) / len(queries)
            yield FigureRow(dataset.name, f"`ok` on {source}, with no WiFi (%)", 100 * ok)


def located(localizer: Localizer, queries: Sequence[Query]) -> Scores:
    return on_surveyed_floors(localizer, answer(localizer.locate, queries))


def on_surveyed_floors(localizer: Localizer, outcomes: Iterable[Outcome]) -> Scores:
    """On any other floor no answer can be right, so its error says nothing."""
    return score([o for o in outcomes if not _is_unsurveyed(localizer, o)], localizer.points)


def rows_by_coverage(
    dataset: Dataset, test: str, case: str, localizer: Localizer, outcomes: Sequence[Outcome]
) -> Iterator[Row]:
    """The accuracy on the surveyed floors, and what any others add to sure and wrong."""
    yield accuracy_row(dataset, test, case, on_surveyed_floors(localizer, outcomes))
    if any(_is_unsurveyed(localizer, outcome) for outcome in outcomes):
        figure = f"{test}, {case}: sure and wrong, unsurveyed floors included (%)"
        yield FigureRow(dataset.name, figure, 100 * score(outcomes, localizer.points).ok_and_wrong)


def _is_unsurveyed(localizer: Localizer, outcome: Outcome) -> bool:
    floor, floors = outcome.truth and outcome.truth.floor, localizer.layout.names
    return bool(floor) and any(floors) and floor not in floors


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
        right_floor=scores.right_floor,
        ok=scores.share(Status.OK),
        ok_and_wrong=scores.ok_and_wrong,
        coverage_95=scores.coverage(),
        fix_ms=scores.wall_ms.median,
        cpu_ms=scores.cpu_ms.median,
    )


def _retrained_rows(
    bench: Bench, dataset: Dataset, case: str, condition: conditions.Condition
) -> Iterator[Row]:
    """With the condition applied to the survey and to the queries."""
    samples = bench.survey(dataset).samples
    changed = (replace(one, observation=condition(one.observation)) for one in samples)
    localizer = bench.retrained(dataset, changed)
    for test in dataset.tests:
        queries = [(condition(seen), truth) for seen, truth in bench.queries(dataset, test)]
        yield accuracy_row(dataset, test, case, located(localizer, queries))


def _calibrated(bench: Bench) -> Iterator[Dataset]:
    for dataset in bench.datasets:
        if any(frame.calibration for frame in next(dataset.survey.samples()).observation.frames):
            yield dataset


def other_buildings(bench: Bench, dataset: Dataset) -> dict[str, list[list[np.ndarray]]]:
    """By name, some views of each other place that has images; else of a simulated one."""
    places = {other.survey.path.parent: other for other in bench.all_datasets}
    del places[dataset.survey.path.parent]
    found = {}
    for other in places.values():
        queries = islice(next(iter(other.tests.values())).queries(), _FOREIGN_VIEWS)
        if views := [[frame.rgb() for frame in seen.frames] for seen, _ in queries if seen.frames]:
            found[other.name] = views
    if not found:
        simulator = Simulator(Site(bench.rooms, seed=1))
        count = min(bench.max_queries or _FOREIGN_VIEWS, _FOREIGN_VIEWS)
        found["another simulated building"] = [
            [simulator.frame(name, pose).rgb() for name in simulator.cameras]
            for pose in drives.anywhere(simulator.building.occupancy, count)
        ]
    return found
