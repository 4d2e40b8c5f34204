"""Fitting the WiFi maps, and calibrating them on held-out places, walks or days."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.special import softmax

from wivi.geometry.floors import GAP_M
from wivi.model.writer import ModelWriter
from wivi.signals.csi import Csi
from wivi.signals.windows import window_key
from wivi.survey.points import held_out_folds, place_groups
from wivi.survey.sample import Sample
from wivi.train.layout import Layout
from wivi.train.wifi.calibration import UNTESTED_SPREAD_SCALE, fit_covariance, fit_weights
from wivi.train.wifi.cells import cells_around
from wivi.train.wifi.csi import fit_csi_map, kind_scale, quantise, with_limits
from wivi.train.wifi.rssi import RssiFitter, tabulate
from wivi.train.wifi.superseded import superseded
from wivi.wifi.cells import Cells
from wivi.wifi.csi_features import csi_features
from wivi.wifi.csi_map import CsiMap, CsiMatch, main_windows
from wivi.wifi.modes import find_modes
from wivi.wifi.radio_map import RadioMap
from wivi.wifi.rssi_map import RssiMap, merge_scans

_FOLDS, _QUERIES = 8, 400
_RARE = 0.02
"""A link or shape with less than this share of the commonest one's windows is a passer-by."""
_MAX_WEIGHTS = np.array([1.0, 1.2, 20.0, 1.5])
"""Of the three terms of RSSI, and of CSI. Evidence is tempered, and hardly ever sharpened."""
_FEW_SPOTS = 12
_MIN_POINTS = 8
"""A survey of fewer reference points cannot show how large its errors between them are."""
_ACCEPTED_NATS = 2.0
"""The log ratio that all but 5% of held-out scans reach at their best node."""
_CLEAR_SHARE = 0.85
"""The covariance is fitted to the answers whose best mode has this share, as an `ok` one has."""


@dataclass
class _Channel:
    """The windows of one link and shape."""

    like: Csi
    sizes: list[int]
    """How many features each kind has."""
    samples: list[int] = field(default_factory=list)
    features: list[np.ndarray] = field(default_factory=list)


@dataclass
class WifiSurvey:
    """Gathers a survey's WiFi sample by sample, so that training reads each sample only once."""

    stamps_s: dict[int, float] = field(default_factory=dict)
    scans: dict[int, dict[str, float]] = field(default_factory=dict)
    scan_xy: dict[int, np.ndarray] = field(default_factory=dict)
    channels: dict[Hashable, _Channel] = field(default_factory=dict)

    def add(self, index: int, sample: Sample) -> None:
        self.stamps_s[index] = sample.observation.stamp_s
        scans = sample.observation.scans
        if rssi_dbm := merge_scans(scans):
            latest = min(scans, key=lambda scan: scan.offset.x**2 + scan.offset.y**2)
            pose = sample.pose @ latest.offset if sample.pose.has_heading else sample.pose
            self.scans[index] = {sys.intern(name): dbm for name, dbm in rssi_dbm.items()}
            self.scan_xy[index] = pose.xy
        for window in main_windows(sample.observation.csi):
            if kinds := csi_features(window, window.antennas, window.values.shape[2]):
                empty = _Channel(window, [len(kind) for kind in kinds])
                channel = self.channels.setdefault(window_key(window), empty)
                channel.samples.append(index)
                channel.features.append(np.concatenate(kinds))


def fit_radio_map(
    survey: WifiSurvey,
    layout: Layout,
    occupancy_at: Callable[[np.ndarray], np.ndarray],
    model: ModelWriter,
) -> tuple[RadioMap | None, Mapping[int, np.ndarray]]:
    """Writes what `RadioMap.read` reads. The map is None if the survey has no WiFi.

    Also returns, by sample, its (cells,) log ratios under maps that were fitted without it.
    Each is computed when it is asked for.
    """
    if not (survey.scans or survey.channels):
        return None, {}
    cells = cells_around(layout.points, occupancy_at)
    scans = _Scans(survey, layout, cells) if survey.scans else None
    most = max((len(channel.samples) for channel in survey.channels.values()), default=0)
    links = [
        _Link(channel, survey, layout)
        for channel in survey.channels.values()
        if len(channel.samples) >= _RARE * most
    ]
    held_out = _HeldOut(cells, layout, scans, links)
    queries = held_out.choose(_QUERIES)
    held_out.fit_weights(queries)
    radio = _calibrate(held_out, queries, layout, model)

    if old := {sample for source in [*links, scans] if source for sample in source.superseded}:
        model.note(f"Newer surveys replace the WiFi of {len(old)} samples.")
    model.arrays(
        "wifi", csi_maps=len(radio.csi), spread_scale=radio.spread_scale, blur_m=radio.blur_m
    )
    parts: dict[str, Any] = {f"csi_{index}": csi_map for index, csi_map in enumerate(radio.csi)}
    for name, part in {"cells": cells, "rssi": radio.rssi, **parts}.items():
        if part:
            model.arrays(name, **{item.name: getattr(part, item.name) for item in fields(part)})
    return radio, held_out


class _Scans:
    """The RSSI map, and those that lack one fold each."""

    def __init__(self, survey: WifiSurvey, layout: Layout, cells: Cells) -> None:
        self.by_sample = survey.scans
        samples, xy = np.array(list(survey.scans)), np.array(list(survey.scan_xy.values()))
        point = KDTree(layout.points[:, :2]).query(xy)[1]
        levels_db = tabulate(list(survey.scans.values()))[1]
        old = superseded(levels_db, point, layout.day[samples], layout.points)
        self.superseded = samples[old].tolist()
        samples, xy, point = samples[~old], xy[~old], point[~old]

        groups = place_groups(xy, point, np.array([survey.stamps_s[s] for s in samples]))
        # Never by day: a spot's own shadowing repeats from day to day, but not a step away.
        self._folds = held_out_folds(groups, np.zeros_like(groups), _FOLDS)
        self.fold_of = dict(zip(samples.tolist(), self._folds.tolist(), strict=True))
        if not self._folds.any():
            self.fold_of = {}
        table = tabulate([survey.scans[sample] for sample in samples])
        self._fitter = RssiFitter(*table, xy, point, groups, cells)
        self.map = self._fitter.fit(np.arange(len(samples)))
        self._without: dict[int, RssiMap] = {}
        self._changes: dict[str, np.ndarray] = {}

    def map_without(self, sample: int) -> RssiMap:
        fold = self.fold_of[sample]
        if fold not in self._without:
            fitted = self._fitter.fit(np.flatnonzero(self._folds != fold))
            self._without[fold] = replace(fitted, **self._changes)
        return self._without[fold]

    def calibrate(self, weights: np.ndarray, queries: list[int]) -> None:
        """Sets the weights, and the allowance with which few held-out scans are rejected."""
        self._change(weights=weights)
        scanned = [sample for sample in queries if sample in self.fold_of]
        if best := [self.map_without(s).log_ratio(self.by_sample[s]).max() for s in scanned]:
            self._change(allowance=np.array(max(_ACCEPTED_NATS - np.quantile(best, 0.05), 0.0)))

    def _change(self, **changes: np.ndarray) -> None:
        self._changes |= changes
        self.map = replace(self.map, **changes)
        self._without = {fold: replace(each, **changes) for fold, each in self._without.items()}


class _Link:
    """One CSI map, and the matches of its own windows among those of the other folds."""

    def __init__(self, channel: _Channel, survey: WifiSurvey, layout: Layout) -> None:
        samples, features = np.array(channel.samples), np.array(channel.features)
        examples, _, step = quantise(features)
        scale = kind_scale(step, np.repeat(np.arange(len(channel.sizes)), channel.sizes))
        point, day = layout.point[samples], layout.day[samples]
        old = superseded(examples * scale, point, day, layout.points)
        self.superseded = samples[old].tolist()
        samples, point, day = samples[~old], point[~old], day[~old]

        stamps_s = np.array([survey.stamps_s[sample] for sample in samples])
        groups = place_groups(layout.poses[samples, :2], point, stamps_s)
        # Other days show which features last. But only other places show how CSI does between
        # the points, where a robot mostly is. A survey of a few spots is for those spots.
        by_day = held_out_folds(point, day, _FOLDS, groups)
        by_place = held_out_folds(point, np.zeros_like(day), _FOLDS, groups)
        self._folds = by_place if len(np.unique(point)) > _FEW_SPOTS else by_day
        self.row_of = {sample: row for row, sample in enumerate(samples.tolist())}
        if len(np.unique(self._folds)) < 2:
            self.row_of = {}
        self.map = fit_csi_map(
            channel.like,
            features[~old],
            channel.sizes,
            point,
            np.array([by_day, self._folds]),
            layout.points,
        )
        self._matches: dict[int, CsiMatch] = {}

    def match(self, sample: int) -> CsiMatch:
        if sample not in self._matches:
            row = self.row_of[sample]
            hidden = self._folds == self._folds[row]
            self._matches[sample] = self.map.match(self.map.examples[row], hidden)
        return self._matches[sample]

    def fit_limits(self, queries: list[int]) -> None:
        matches = [self.match(sample) for sample in queries if sample in self.row_of]
        self.map = with_limits(self.map, matches, self._folds)


class _HeldOut(Mapping[int, np.ndarray]):
    """The log ratios of the survey's own samples, under maps that have not seen them."""

    def __init__(
        self, cells: Cells, layout: Layout, scans: _Scans | None, links: list[_Link]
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
        rssi_dbm = self._scans.by_sample[sample] if self._scans and sample in self._scanned else {}
        if (ratio := self._radio_map_without(sample).combine(rssi_dbm, links)) is None:
            raise KeyError(sample)
        return ratio

    def choose(self, count: int) -> list[int]:
        """Samples at random. In a large survey they come from few folds, which saves fitting."""
        order = np.random.default_rng(0).permutation(list(self)).tolist()
        folds = max(_FOLDS * 3 * count // max(len(order), 1), 2)
        return [sample for sample in order if self._scanned.get(sample, 0) < folds][:count]

    def fit_weights(self, queries: list[int]) -> None:
        """Tempers the maps, whose terms are neither independent nor calibrated."""
        if not queries:
            return
        terms = np.zeros((len(queries), 4, len(self._cells)), np.float32)
        for row, sample in zip(terms, queries, strict=True):
            radio = self._radio_map_without(sample)
            if self._scans and radio.rssi:
                at_nodes = radio.rssi.terms(self._scans.by_sample[sample])
                row[:3] = [radio.from_nodes(term) for term in at_nodes]
            for link in self._links_of(sample):
                row[3] += link.map.sharpness * link.map.votes(link.match(sample), self._cells)
        truth = self._cells.tree.query(self._layout.poses[queries, :2])[1]
        prior = np.r_[self._scans.map.weights if self._scans else np.ones(3), 1.0]
        weights = fit_weights(terms, truth, prior, _MAX_WEIGHTS)
        if self._scans:
            self._scans.calibrate(weights[:3], queries)
        for link in self._links:
            link.map = replace(link.map, sharpness=weights[3] * link.map.sharpness)
            link.fit_limits(queries)
        self._radio_maps.clear()

    def radio_map(self) -> RadioMap:
        """The maps of the whole survey, with the covariance that suits a survey of few points."""
        return self._radio_map(self._scans.map if self._scans else None)

    def _radio_map_without(self, sample: int) -> RadioMap:
        scanned = self._scans and sample in self._scanned
        return self._radio_map(self._scans.map_without(sample) if self._scans and scanned else None)

    def _radio_map(self, rssi: RssiMap | None) -> RadioMap:
        if rssi not in self._radio_maps:
            csi: list[CsiMap] = [link.map for link in self._links]
            heights_m, blur_m = self._layout.points[:, 2], float(self._cells.step_m)
            self._radio_maps[rssi] = RadioMap(
                self._cells, heights_m, rssi, csi, UNTESTED_SPREAD_SCALE, blur_m
            )
        return self._radio_maps[rssi]

    def _links_of(self, sample: int) -> list[_Link]:
        return [link for link in self._links if sample in link.row_of]


def _calibrate(
    held_out: _HeldOut, queries: list[int], layout: Layout, model: ModelWriter
) -> RadioMap:
    """The maps with their covariance. Notes the error on the held-out samples."""
    radio = held_out.radio_map()
    if not queries:
        return radio
    probabilities = [softmax(held_out[sample]) for sample in queries]
    truth, blur_m = layout.poses[queries, :2], 0.0
    for _ in range(2):  # The blur decides which modes are joined, and those decide the blur.
        best = [find_modes(radio.cells, p.astype(float), blur_m)[0] for p in probabilities]
        answers = [
            answer for answer in zip(best, truth, strict=True) if answer[0].share >= _CLEAR_SHARE
        ]
        if len(layout.points) < _MIN_POINTS or not (fitted := fit_covariance(answers)):
            break
        spread_scale, blur_m = fitted
        radio = replace(radio, spread_scale=spread_scale, blur_m=blur_m)
    errors_m = np.linalg.norm([mode.xy for mode in best] - truth, axis=1)
    model.note(
        f"WiFi alone, on held-out samples: median error {np.median(errors_m):.2f} m, "
        f"mean {np.mean(errors_m.clip(max=GAP_M / 4)):.2f} m."
    )
    return radio
