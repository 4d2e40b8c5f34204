"""Fitting the WiFi maps, and calibrating them on held-out places, walks or days."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np
from scipy.special import softmax

from wivi.geometry.floors import GAP_M
from wivi.model.writer import ModelWriter
from wivi.train.layout import Layout
from wivi.train.wifi.calibration import UNTESTED_SPREAD_SCALE, fit_covariance, fit_weights
from wivi.train.wifi.cells import cells_around, unsurveyed_spread
from wivi.train.wifi.folds import FOLDS, CsiFolds, RssiFolds, WifiSurvey
from wivi.wifi.cells import Cells
from wivi.wifi.modes import find_modes
from wivi.wifi.radio_map import RadioMap
from wivi.wifi.rssi_map import RssiMap

__all__ = ["WifiSurvey", "fit_radio_map"]

_QUERIES = 400
_RARE = 0.02
"""A link or shape with less than this share of the commonest one's windows is a passer-by."""
_MAX_WEIGHTS = np.array([1.0, 1.2, 15.0, 1.5])
"""Of the three terms of RSSI, and of CSI. A likelihood is tempered, and hardly ever sharpened."""
_MIN_POINTS = 8
"""A survey of fewer reference points cannot show how large its errors between them are."""
_MIN_REACH_M = 3.0
_CLEAR_SHARE = 0.85
"""The covariance is fitted to the answers whose best mode has this share, as an `ok` one has."""


def fit_radio_map(
    survey: WifiSurvey,
    layout: Layout,
    occupancy_at: Callable[[np.ndarray], np.ndarray],
    model: ModelWriter,
) -> tuple[RadioMap | None, Mapping[int, np.ndarray]]:
    """Writes what `RadioMap.read` reads, apart from `points`. The map is None without WiFi.

    Also returns, by sample, its (cells,) log ratios under maps that were fitted without it.
    Each is computed when it is asked for.
    """
    if not (survey.scans or survey.channels):
        return None, {}
    cells = cells_around(layout.points, occupancy_at)
    scans = RssiFolds(survey, layout, cells) if survey.scans else None
    most = max((len(channel.samples) for channel in survey.channels.values()), default=0)
    links = [
        CsiFolds(channel, survey, layout)
        for channel in survey.channels.values()
        if len(channel.samples) >= _RARE * most
    ]
    held_out = _HeldOut(cells, layout, scans, links)
    if queries := held_out.choose(_QUERIES):
        held_out.calibrate(queries)
        radio, error_m = _with_covariance(held_out, queries, layout, model)
    else:
        radio, error_m = held_out.radio_map(), 0.0
    reach_m = max(_MIN_REACH_M, 3 * error_m)
    radio = replace(radio, unsurveyed=unsurveyed_spread(cells, occupancy_at, reach_m))

    sources: list[RssiFolds | CsiFolds | None] = [scans, *links]
    if old := {sample for source in sources if source for sample in source.superseded}:
        model.note(f"Newer surveys replace the WiFi of {len(old)} samples.")
    _write(radio, model)
    return radio, held_out


def _write(radio: RadioMap, model: ModelWriter) -> None:
    model.arrays(
        "wifi",
        csi_maps=len(radio.csi),
        spread_scale=radio.spread_scale,
        blur_m=radio.blur_m,
        unsurveyed=radio.unsurveyed,
    )
    parts: dict[str, Any] = {f"csi_{index}": csi_map for index, csi_map in enumerate(radio.csi)}
    for name, part in {"cells": radio.cells, "rssi": radio.rssi, **parts}.items():
        if part:
            model.arrays(name, **{item.name: getattr(part, item.name) for item in fields(part)})


class _HeldOut(Mapping[int, np.ndarray]):
    """The log ratios of the survey's own samples, under maps that have not seen them."""

    def __init__(
        self, cells: Cells, layout: Layout, scans: RssiFolds | None, links: list[CsiFolds]
    ) -> None:
        self._cells, self._layout, self._scans, self._links = cells, layout, scans, links
        self._scanned = scans.fold_of if scans else {}
        self._samples = set(self._scanned).union(*(link.row_of for link in links))
        self._radio_maps: dict[RssiMap | None, RadioMap] = {}

    def __len__(self) -> int:
        return len(self._samples)

    def __iter__(self) -> Iterator[int]:
        return iter(sorted(self._samples))

    def __contains__(self, sample: object) -> bool:
        return sample in self._samples

    def __getitem__(self, sample: int) -> np.ndarray:
        links = [(link.map, link.match(sample), False) for link in self._links_of(sample)]
        rssi_dbm = self._scans.scans[sample] if self._scans and sample in self._scanned else {}
        if (ratio := self._radio_map_without(sample).combine(rssi_dbm, links)) is None:
            raise KeyError(sample)
        return ratio

    def choose(self, count: int) -> list[int]:
        """Samples at random. In a large survey they come from few folds, which saves fitting."""
        order = np.random.default_rng(0).permutation(list(self)).tolist()
        folds = max(FOLDS * 3 * count // max(len(order), 1), 2)
        return [sample for sample in order if self._scanned.get(sample, 0) < folds][:count]

    def calibrate(self, queries: list[int]) -> None:
        """Weighs the terms of all maps together, because they are not independent."""
        scans = self._scans
        covered = [sample for sample in queries if not scans or sample not in scans.uncovered]
        weights = np.r_[scans.map.weights if scans else np.ones(3), 1.0]
        if covered:
            terms = np.zeros((len(covered), len(weights), len(self._cells)), np.float32)
            for row, sample in zip(terms, covered, strict=True):
                radio = self._radio_map_without(sample)
                if scans and radio.rssi:
                    row[:3] = [radio.from_nodes(t) for t in radio.rssi.terms(scans.scans[sample])]
                for link in self._links_of(sample):
                    row[3] += link.map.sharpness * link.map.votes(link.match(sample), self._cells)
            truth = self._cells.tree.query(self._layout.poses[covered, :2])[1]
            visits = self._layout.point[covered] + len(self._cells) * self._layout.day[covered]
            weights = fit_weights(
                terms, truth, np.unique(visits, return_inverse=True)[1], weights, _MAX_WEIGHTS
            )
        if scans:
            scans.calibrate(weights[:3], covered)
        for link in self._links:
            link.calibrate(weights[3], queries)
        self._radio_maps.clear()

    def radio_map(self) -> RadioMap:
        """The maps of the whole survey, with a cautious covariance."""
        return self._radio_map(self._scans.map if self._scans else None)

    def _radio_map_without(self, sample: int) -> RadioMap:
        if self._scans and sample in self._scanned:
            return self._radio_map(self._scans.map_without(sample))
        return self._radio_map(None)

    def _radio_map(self, rssi: RssiMap | None) -> RadioMap:
        if rssi not in self._radio_maps:
            csi, heights_m = [link.map for link in self._links], self._layout.points[:, 2]
            self._radio_maps[rssi] = RadioMap(
                self._cells,
                heights_m,
                rssi,
                csi,
                UNTESTED_SPREAD_SCALE,
                float(self._cells.step_m),
                np.zeros((len(heights_m), 2, 2)),
            )
        return self._radio_maps[rssi]

    def _links_of(self, sample: int) -> list[CsiFolds]:
        return [link for link in self._links if sample in link.row_of]


def _with_covariance(
    held_out: _HeldOut, queries: list[int], layout: Layout, model: ModelWriter
) -> tuple[RadioMap, float]:
    """The maps with their fitted covariance, and the median held-out error, which it notes."""
    radio = held_out.radio_map()
    probabilities = [softmax(held_out[sample]) for sample in queries]
    truth, spread_scale, blur_m = layout.poses[queries, :2], 1.0, 0.0
    for _ in range(2):  # The covariance decides which modes are joined, and they decide it.
        best = [
            find_modes(radio.cells, each.astype(float), spread_scale, blur_m)[0]
            for each in probabilities
        ]
        clear = [pair for pair in zip(best, truth, strict=True) if pair[0].share >= _CLEAR_SHARE]
        if len(layout.points) < _MIN_POINTS or not (fitted := fit_covariance(clear)):
            break
        spread_scale, blur_m = fitted
        radio = replace(radio, spread_scale=spread_scale, blur_m=blur_m)

    errors_m = np.linalg.norm([mode.xy for mode in best] - truth, axis=1)
    if not (on_floor := errors_m < GAP_M).any():
        return radio, 0.0
    median_m = float(np.median(errors_m[on_floor]))
    floors = "" if on_floor.all() else f" {1 - on_floor.mean():.1%} are on a wrong floor."
    model.note(
        f"WiFi alone, on held-out samples: median error {median_m:.2f} m, "
        f"mean {np.mean(errors_m[on_floor]):.2f} m.{floors}"
    )
    return radio, median_m
