"""LRF-WiVi's experiments: its Tables 1 to 3 and Figure 12."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import softmax
from torch import nn

from wivi.papers import shared_cnn
from wivi.papers.centroid import weighted_centroid
from wivi.papers.compare import decisions, pictures
from wivi.papers.compare.bench import Bench, Row, Table
from wivi.papers.loop import Examples, predict, train_new
from wivi.papers.lrf_wivi.csi_map import Picture, amplitude_and_phase
from wivi.papers.lrf_wivi.fit import SCHEDULE, csi_maps, survey_csi_maps
from wivi.papers.lrf_wivi.fusion import RANK, Concatenation, LowRankFusion, TensorFusion
from wivi.papers.lrf_wivi.network import LrfWivi
from wivi.papers.networks import head_schedule

RANKS = (1, 2, RANK, 10, 20)
MOST_TENSOR_POINTS = 300
"""Tensor fusion has 66,049 weights a point, and would take longer than all the rest."""

Signal = tuple[np.ndarray, np.ndarray]
"""One input of the network, for the survey and for the queries."""


@dataclass(frozen=True, eq=False)
class Classifier:
    row: Row
    probabilities: np.ndarray
    """(queries, points)"""


def tables(bench: Bench) -> Iterator[Table]:
    inputs, alone = {}, {}
    if bench.signals.links:
        inputs["csi"] = _csi(bench, amplitude_and_phase)
        alone["csi"] = _classify(bench, "CSI alone", {"csi": inputs["csi"]})
        yield _csi_features(bench, alone["csi"].row)
    if bench.signals.cameras:
        features = bench.features(shared_cnn.resnet(bench.signals.cameras))
        inputs["views"] = features.survey, features.queries
        alone["views"] = _classify(bench, "Images alone", {"views": inputs["views"]})
    sources = [classifier.row for classifier in alone.values()]
    if len(inputs) == 2:
        ranks = {
            rank: _classify(bench, f"Rank {rank}", inputs, partial(LowRankFusion, rank=rank)).row
            for rank in RANKS
        }
        fused = replace(ranks[RANK], label="Low-rank fusion")
        sources.append(fused)
    if sources:
        yield Table("sources", "Single sources and their fusion (LRF-WiVi, Table 2)", sources)
    if len(inputs) == 2:
        yield Table("rank", "Rank (LRF-WiVi, Figure 12)", list(ranks.values()), "Fusion weights")
        rows = [*_other_fusions(bench, inputs, alone["csi"], alone["views"]), fused]
        yield Table("fusion", "Fusion methods (LRF-WiVi, Table 3)", rows, "Fusion weights")


def _csi_features(bench: Bench, own: Row) -> Table:
    others = {"ConFi": pictures.confi}
    if all(link.antennas > 1 for link in bench.signals.links):
        others |= {"CiFi": pictures.cifi, "Li et al.": pictures.li}
    else:
        bench.notes.append("CiFi and Li et al. are left out: they need two receiving antennas.")
    bench.notes.append("The CSI baselines' pictures go through one branch of LRF-WiVi's CNN.")
    rows = [_classify(bench, name, {"csi": _csi(bench, draw)}).row for name, draw in others.items()]
    rows.append(replace(own, label="LRF-WiVi's subnetwork"))
    return Table("csi-features", "CSI features (LRF-WiVi, Table 1)", rows)


def _other_fusions(
    bench: Bench, inputs: Mapping[str, Signal], csi: Classifier, image: Classifier
) -> Iterator[Row]:
    def decide(rule: Callable[..., np.ndarray], query: int) -> np.ndarray:
        return rule(csi.probabilities[query], image.probabilities[query], bench.points)

    yield Row("Stage-based (approximation)", bench.score(partial(decide, decisions.stage_based)))
    yield Row(
        "Decision-level (approximation)", bench.score(partial(decide, decisions.decision_level))
    )
    yield _classify(bench, "Concatenation", inputs, Concatenation).row
    if len(bench.points) <= MOST_TENSOR_POINTS:
        yield _classify(bench, "Full tensor", inputs, TensorFusion).row
    else:
        bench.notes.append(
            f"Tensor fusion is left out: it suits at most {MOST_TENSOR_POINTS} reference points, "
            f"and there are {len(bench.points)}. A wider --grid gives fewer."
        )


def _csi(bench: Bench, picture: Picture) -> Signal:
    links = bench.signals.links
    return survey_csi_maps(links, bench.survey, picture), csi_maps(links, bench.queries, picture)


def _classify(
    bench: Bench,
    label: str,
    inputs: Mapping[str, Signal],
    fusion: Callable[[int], nn.Module] = LowRankFusion,
) -> Classifier:
    survey = Examples({name: pair[0] for name, pair in inputs.items()}, bench.point)
    queries = Examples(
        {name: pair[1] for name, pair in inputs.items()}, np.zeros(len(bench.truths))
    )
    build = partial(LrfWivi, survey.inputs, len(bench.points), fusion)
    schedule = head_schedule(SCHEDULE, bench.settings, "views" in inputs)
    head = train_new(build, survey[survey.with_signal], schedule, bench.settings.seed, label)
    probabilities = softmax(predict(head, queries).astype(float), axis=1)
    positions, usable = weighted_centroid(probabilities, bench.points), queries.with_signal
    scores = bench.score(lambda query: positions[query] if usable[query] else None)
    weights = sum(parameter.numel() for parameter in head.fusion.parameters())
    return Classifier(Row(label, scores, f"{weights:,}"), probabilities)
