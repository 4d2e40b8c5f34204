"""Speed, each figure beside its baseline. Times are medians, on one thread unless stated."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from statistics import median

from wivi.benchmark.accuracy import located
from wivi.benchmark.bench import Bench
from wivi.benchmark.datasets import Dataset, simulated_dataset
from wivi.benchmark.rows import Row, SpeedRow
from wivi.benchmark.tracking import SETTLING_ROWS, drives_of, tracked

_NETWORK = "four views through ResNet-18 in PyTorch"


def fixes(bench: Bench) -> Iterator[Row]:
    for dataset, test, queries in bench.tests():
        if queries[0][0].frames:
            fix_ms = located(bench.model(dataset).localizer, queries).wall_ms.median
            yield SpeedRow(dataset.name, f"{test}: global fix (ms)", fix_ms, _NETWORK, network_ms())
    for dataset, test, drive in drives_of(bench):
        update_ms = tracked(bench.model(dataset).localizer, drive, SETTLING_ROWS).wall_ms.median
        work = f"{test}: update while tracking (ms)"
        yield SpeedRow(dataset.name, work, update_ms, _NETWORK, network_ms())


def training(bench: Bench) -> Iterator[Row]:
    """An epoch is what a second one adds, which leaves out loading, export and scoring."""
    for dataset in bench.datasets:
        survey = bench.survey(dataset)
        if survey.samples[0].observation.frames and survey.samples[0].observation.csi:
            ours_s = _import_and_train_s(bench, dataset)
            paper = partial(replace, bench.settings, method="lrf-wivi-paper")
            one_s, two_s = (bench.train(survey, paper(epochs=n)).train_s for n in (1, 2))
            work = f"import and train on {bench.settings.threads} threads (s)"
            yield SpeedRow(dataset.name, work, ours_s, "an epoch of lrf-wivi-paper", two_s - one_s)


def scaling(bench: Bench) -> Iterator[Row]:
    """Ten times the rooms, surveyed as densely."""
    small, large = (
        bench.simulated,
        simulated_dataset(bench.work, 10 * bench.rooms, bench.max_queries),
    )
    few, many = (
        located(bench.model(dataset).localizer, bench.queries(dataset, "test_anywhere"))
        for dataset in (small, large)
    )
    # Trained again, since the first training of a process also pays for importing torch.
    small_s = bench.train(bench.survey(small), bench.settings).train_s + bench.import_s[small]
    baseline, name = (
        f"{len(bench.survey(one).samples)} simulated samples" for one in (small, large)
    )
    yield SpeedRow(name, "global fix (ms)", many.wall_ms.median, baseline, few.wall_ms.median)
    yield SpeedRow(
        name, "import and train (s)", _import_and_train_s(bench, large), baseline, small_s
    )
    yield SpeedRow(
        name, "within 0.25 m (%)", 100 * many.within(0.25), baseline, 100 * few.within(0.25)
    )


@cache
def network_ms() -> float:
    import torch
    from torchvision.models import resnet18

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with torch.inference_mode():
        (seconds,) = median_s(partial(resnet18().eval(), torch.rand(4, 3, 224, 224)))
    torch.set_num_threads(threads)
    return 1e3 * seconds


def median_s(*jobs: Callable[[], object], repeats: int = 9) -> list[float]:
    """The jobs take turns, so that a busy moment slows each alike. The first turn is a warm-up."""
    times_s: list[list[float]] = [[] for _ in jobs]
    for _ in range(repeats + 1):
        for job, own_s in zip(jobs, times_s, strict=True):
            began_s = time.perf_counter()
            job()
            own_s.append(time.perf_counter() - began_s)
    return [median(own_s[1:]) for own_s in times_s]


def _import_and_train_s(bench: Bench, dataset: Dataset) -> float:
    return bench.model(dataset).train_s + bench.import_s[dataset]
