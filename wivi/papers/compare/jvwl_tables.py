"""JVWL's experiments: its Figures 5 and 6 and Table III."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

from wivi.papers.centroid import weighted_centroid
from wivi.papers.compare.bench import Bench, Features, Row, Table
from wivi.papers.compare.sift import SiftSearch
from wivi.papers.jvwl import fit
from wivi.papers.jvwl.coarse import Coarse, fingerprint
from wivi.papers.jvwl.network import Regressor
from wivi.papers.jvwl.radio_map import RadioMap
from wivi.papers.loop import Examples, train_new
from wivi.papers.networks import head_schedule

GRIDS_M = (1.0, 1.5, 2.0)

Fine = Callable[[int, np.ndarray], np.ndarray | None]
"""From a query's index and its (points,) probabilities to a position; None keeps the coarse."""


def tables(bench: Bench) -> Iterator[Table]:
    if not bench.signals.access_points:
        return
    features = None
    if bench.signals.cameras:
        features = bench.features(fit.backbone(bench.signals.cameras, bench.notes.append))

    @cache
    def radio_map(grid_m: float | None) -> RadioMap:
        return RadioMap.fit(bench.survey, bench.signals.access_points, grid_m)

    @cache
    def method(grid_m: float | None) -> Row:
        if features is None:
            return _row(bench, "SVM alone", radio_map(grid_m).coarse)
        return _jvwl(bench, radio_map(grid_m), features)

    usual_m = fit.choose_grid_m(bench.survey, bench.signals, bench.settings)
    rows = [method(usual_m)]
    if features is not None:
        coarse = radio_map(usual_m).coarse
        rows = [_row(bench, "SVM alone", coarse), _sift(bench, coarse), *rows]
    yield Table(
        "jvwl", "JVWL and its baselines (JVWL, Figure 5 and Table III)", rows, "CPU per query"
    )
    grids = [
        Row(f"{row.label}, {grid_m:g} m", row.scores, str(len(radio_map(grid_m).coarse.points)))
        for grid_m in GRIDS_M
        for row in [method(grid_m)]
    ]
    yield Table("grid", "Grid size (JVWL, Figure 6)", grids, "Reference points")


def _jvwl(bench: Bench, radio: RadioMap, features: Features) -> Row:
    coarse = radio.coarse
    examples, _ = fit.fine_examples(bench.survey, features.survey, radio)
    build = partial(Regressor, features.survey[0].size, coarse)
    schedule = head_schedule(fit.SCHEDULE, bench.settings, has_images=True)
    label = f"JVWL, {len(coarse.points)} points"
    head = train_new(build, examples, schedule, bench.settings.seed, label)

    def regress(query: int, probabilities: np.ndarray) -> np.ndarray | None:
        views, candidates = features.queries[[query]], coarse.candidates(probabilities)
        inputs = Examples({"views": views, "candidates": candidates[None, None]}, np.zeros(1))
        return fit.fine_positions(head, coarse, inputs)[0] if views.any() else None

    return _row(bench, "JVWL", coarse, regress, features.query_cpu_s)


def _sift(bench: Bench, coarse: Coarse) -> Row:
    search = SiftSearch(bench.survey, coarse.areas)

    def match(query: int, probabilities: np.ndarray) -> np.ndarray | None:
        return search.locate(bench.queries[query].frames, coarse.areas.likeliest(probabilities))

    return _row(bench, "WiFi and SIFT (approximation)", coarse, match)


def _row(
    bench: Bench, label: str, coarse: Coarse, fine: Fine | None = None, spent_cpu_s: float = 0.0
) -> Row:
    def locate(query: int) -> np.ndarray | None:
        rssi_dbm = fingerprint(bench.queries[query].scans, bench.signals.access_points)
        if rssi_dbm is None:
            return None
        probabilities = coarse.probabilities(rssi_dbm)
        xyz = fine(query, probabilities) if fine else None
        return weighted_centroid(probabilities, coarse.points) if xyz is None else xyz

    scores = bench.score(locate, spent_cpu_s)
    return Row(label, scores, f"{scores.cpu_ms.mean:.1f} ms")
