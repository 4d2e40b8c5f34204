"""The map of each WiFi signal, with the means to ask it as if one fold had not been surveyed."""

from __future__ import annotations

import sys
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial import KDTree

from wivi.signals.csi import Csi
from wivi.signals.windows import window_key
from wivi.survey.points import held_out_folds, place_groups
from wivi.survey.sample import Sample
from wivi.train.layout import Layout
from wivi.train.wifi.csi import fit_csi_map, kind_scale, quantise, with_limits
from wivi.train.wifi.rssi import RssiFitter, lasting, tabulate
from wivi.train.wifi.superseded import superseded
from wivi.wifi.cells import Cells
from wivi.wifi.csi_features import csi_features
from wivi.wifi.csi_map import CsiMatch, main_windows
from wivi.wifi.rssi_map import RssiMap, merge_scans

FOLDS = 8
_COVERED_STEPS = 8
"""A held-out scan that is more steps of the lattice from all others is outside their survey."""
_ACCEPTED_NATS = 2.0
"""The log ratio that all but 5% of held-out scans reach at their best node."""
_FEW_SPOTS = 12


@dataclass
class Channel:
    """The CSI windows of one link and shape."""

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
    channels: dict[Hashable, Channel] = field(default_factory=dict)

    def add(self, index: int, sample: Sample) -> None:
        self.stamps_s[index] = sample.observation.stamp_s
        scans = sample.observation.scans
        if rssi_dbm := merge_scans(scans):
            latest = min(scans, key=lambda scan: scan.offset.x**2 + scan.offset.y**2)
            pose = sample.pose @ latest.offset if sample.pose.has_heading else sample.pose
            self.scans[index] = {sys.intern(str(name)): dbm for name, dbm in rssi_dbm.items()}
            self.scan_xy[index] = pose.xy
        for window in main_windows(sample.observation.csi):
            if kinds := csi_features(window, window.antennas, window.values.shape[2]):
                empty = Channel(window, [len(kind) for kind in kinds])
                channel = self.channels.setdefault(window_key(window), empty)
                channel.samples.append(index)
                channel.features.append(np.concatenate(kinds))

    def groups(self, samples: np.ndarray, xy: np.ndarray, point: np.ndarray) -> np.ndarray:
        return place_groups(xy, point, np.array([self.stamps_s[sample] for sample in samples]))


class RssiFolds:
    """The RSSI map, and maps that lack one fold each. Those are fitted when first needed."""

    def __init__(self, survey: WifiSurvey, layout: Layout, cells: Cells) -> None:
        self.scans = survey.scans
        samples, xy = np.array(list(survey.scans)), np.array(list(survey.scan_xy.values()))
        point = KDTree(layout.points[:, :2]).query(xy)[1]
        names, levels_db = tabulate(list(survey.scans.values()))
        old = superseded(
            levels_db[:, lasting(levels_db)], point, layout.day[samples], layout.points
        )
        self.superseded = samples[old].tolist()
        samples, xy, point, levels_db = samples[~old], xy[~old], point[~old], levels_db[~old]

        groups = survey.groups(samples, xy, point)
        # Never by day: a spot's own shadowing repeats from day to day, but not a step away.
        self._folds = held_out_folds(groups, np.zeros_like(groups), FOLDS)
        self.fold_of: dict[int, int] = {}
        """By sample. It is empty if the survey has only one place."""
        self.uncovered: set[int] = set()
        """The samples that no other fold comes near."""
        for fold in np.unique(self._folds).tolist() if self._folds.any() else ():
            own = self._folds == fold
            self.fold_of |= dict.fromkeys(samples[own].tolist(), fold)
            gaps_m = KDTree(xy[~own]).query(xy[own])[0]
            self.uncovered.update(samples[own][gaps_m > _COVERED_STEPS * cells.step_m].tolist())

        kept = lasting(levels_db)
        self._fitter = RssiFitter(names[kept], levels_db[:, kept], xy, point, groups, cells)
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
        if best := [self.map_without(s).log_ratio(self.scans[s]).max() for s in scanned]:
            self._change(allowance=np.array(max(_ACCEPTED_NATS - np.quantile(best, 0.05), 0.0)))

    def _change(self, **changes: np.ndarray) -> None:
        self._changes |= changes
        self.map = replace(self.map, **changes)
        self._without = {fold: replace(each, **changes) for fold, each in self._without.items()}


class CsiFolds:
    """One CSI map, and the matches of its own windows among those of the other folds."""

    def __init__(self, channel: Channel, survey: WifiSurvey, layout: Layout) -> None:
        samples, features = np.array(channel.samples), np.array(channel.features)
        examples, _, step = quantise(features)
        scale = kind_scale(step, np.repeat(np.arange(len(channel.sizes)), channel.sizes))
        point, day = layout.point[samples], layout.day[samples]
        old = superseded(examples * scale, point, day, layout.points)
        self.superseded = samples[old].tolist()
        samples, point, day = samples[~old], point[~old], day[~old]

        # Other days show which features last. But only other places show how CSI does between
        # the points, where a robot mostly is. A survey of a few spots is meant for those spots.
        groups = survey.groups(samples, layout.poses[samples, :2], point)
        by_day = held_out_folds(point, day, FOLDS, groups)
        by_place = held_out_folds(point, np.zeros_like(day), FOLDS, groups)
        self._folds = by_place if len(np.unique(point)) > _FEW_SPOTS else by_day
        held_out = samples.tolist() if np.ptp(self._folds) else []
        self.row_of = {sample: row for row, sample in enumerate(held_out)}
        """By sample, its index among the map's examples. It is empty if there is only one fold."""
        folds = np.array([by_day, self._folds])
        self.map = fit_csi_map(
            channel.like, features[~old], channel.sizes, point, folds, layout.points
        )
        self._matches: dict[int, CsiMatch] = {}

    def match(self, sample: int) -> CsiMatch:
        if sample not in self._matches:
            row = self.row_of[sample]
            hidden = self._folds == self._folds[row]
            self._matches[sample] = self.map.match(self.map.examples[row], hidden)
        return self._matches[sample]

    def calibrate(self, weight: float, queries: list[int]) -> None:
        matches = [self.match(sample) for sample in queries if sample in self.row_of]
        tempered = replace(self.map, sharpness=weight * self.map.sharpness)
        self.map = with_limits(tempered, matches, self._folds)
