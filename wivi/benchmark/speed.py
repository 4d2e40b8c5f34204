"""Speed, each figure beside its baseline. Times are medians, on one thread unless stated."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from itertools import chain
from statistics import median

from wivi.benchmark import changes
from wivi.benchmark.accuracy import located, other_buildings
from wivi.benchmark.bench import Bench
from wivi.benchmark.datasets import Dataset, simulated_dataset
from wivi.benchmark.rows import Row, SpeedRow
from wivi.benchmark.tracking import drives_of
from wivi.evaluate.outcomes import Query, answer
from wivi.evaluate.scores import Summary
from wivi.locate.bad_frames import Locate
from wivi.track.tracker import Tracker

log = logging.getLogger(__name__)

_NETWORK = "four views through ResNet-18 in PyTorch"
_BASELINE_RUNS = 9


def fixes(bench: Bench) -> Iterator[Row]:
    """In CPU time, which equals the time on the clock on an idle core."""
    for dataset, test, queries in bench.tests():
        if not queries[0][0].frames:
            continue
        locate = bench.model(dataset).localizer.locate
        ours, theirs_ms = _beside_network(locate, queries)
        yield SpeedRow(dataset.name, f"{test}: global fix (ms)", ours.median, _NETWORK, theirs_ms)
        elsewhere = chain.from_iterable(
            zip(*other_buildings(bench, dataset).values(), strict=False)
        )
        hard = [query for _, each in changes.under_hard_conditions(queries) for query in each]
        ours, theirs_ms = _beside_network(locate, hard + changes.showing(queries, elsewhere))
        work = f"{test}: dark, crowded, blurred or unsurveyed, 99th percentile (ms)"
        yield SpeedRow(dataset.name, work, ours.p99, _NETWORK, theirs_ms)
    for dataset, test, drive in drives_of(bench):
        ours, theirs_ms = _beside_network(Tracker(bench.model(dataset).localizer).update, drive)
        work = f"{test}: update while tracking (ms)"
        yield SpeedRow(dataset.name, work, ours.median, _NETWORK, theirs_ms)


def training(bench: Bench) -> Iterator[Row]:
    """An epoch is what a second one adds, which leaves out loading, export and scoring."""
    for dataset in bench.datasets:
        survey = bench.survey(dataset)
        if survey.samples[0].observation.frames and survey.samples[0].observation.csi:
            ours_s = _import_and_train_s(bench, dataset)
            paper, epoch_s = partial(replace, bench.settings, method="lrf-wivi-paper"), None
            if _has_torch():
                one_s, two_s = (bench.train(survey, paper(epochs=n)).train_s for n in (1, 2))
                epoch_s = two_s - one_s
            work = f"import and train on {bench.settings.threads} threads (s)"
            yield SpeedRow(dataset.name, work, ours_s, "an epoch of lrf-wivi-paper", epoch_s)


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
    # Trained again, since the first training of a process also pays for its imports.
    small_s = bench.train(bench.survey(small), bench.settings).train_s + bench.import_s[small]
    baseline, name = (
        f"{len(bench.survey(one).samples)} simulated samples" for one in (small, large)
    )
    yield SpeedRow(name, "global fix (ms)", many.cpu_ms.median, baseline, few.cpu_ms.median)
    yield SpeedRow(
        name, "import and train (s)", _import_and_train_s(bench, large), baseline, small_s
    )
    yield SpeedRow(
        name, "within 0.25 m (%)", 100 * many.within(0.25), baseline, 100 * few.within(0.25)
    )


@cache
def _has_torch() -> bool:
    if not (found := bool(find_spec("torchvision"))):
        log.warning("The baselines need torch. In WiVi's folder, run `pip install '.[papers]'`.")
    return found


def _beside_network(locate: Locate, queries: Sequence[Query]) -> tuple[Summary, float | None]:
    """Milliseconds of the queries, and the median of the baseline, which runs between them."""
    ours_ms, theirs_ms, every = [], [], max(len(queries) // _BASELINE_RUNS, 1)
    for index, outcome in enumerate(answer(locate, queries)):
        ours_ms.append(1e3 * outcome.cpu_s)
        if _has_torch() and index % every == 0:
            theirs_ms.append(_network_ms())
    return Summary.of(ours_ms), median(theirs_ms) if theirs_ms else None


def _network_ms() -> float:
    import torch

    network, threads = _network(), torch.get_num_threads()
    torch.set_num_threads(1)
    with torch.inference_mode():
        began_s = time.process_time()
        network()
        seconds = time.process_time() - began_s
    torch.set_num_threads(threads)
    return 1e3 * seconds


@cache
def _network() -> Callable[[], object]:
    import torch
    from torchvision.models import resnet18

    return partial(resnet18().eval(), torch.rand(4, 3, 224, 224))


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
