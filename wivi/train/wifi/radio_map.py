"""Fitting the WiFi maps, and tempering them on held-out places or days."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import asdict, dataclass, field

import numpy as np
from scipy.optimize import minimize
from scipy.spatial import KDTree
from scipy.special import log_softmax

from wivi.model.writer import ModelWriter
from wivi.signals.csi import Csi
from wivi.signals.windows import window_key
from wivi.survey.points import held_out_folds
from wivi.survey.sample import Sample
from wivi.train.layout import Layout
from wivi.train.wifi.csi import MAX_EXAMPLES, fit_csi_map, standardise
from wivi.train.wifi.superseded import superseded
from wivi.wifi.cells import Cells
from wivi.wifi.csi_features import csi_features
from wivi.wifi.csi_map import CsiMap, main_windows
from wivi.wifi.radio_map import RadioMap
from wivi.wifi.rssi_map import SILENCE_DBM, RssiMap, merge_scans

_FOLDS = 8
_RARE = 0.02
"""A link or shape with less than this share of the commonest one's windows is a passer-by."""
_UNTESTED_WEIGHTS = np.array([0.3, 1.0])


@dataclass
class _Channel:
    like: Csi
    samples: list[int] = field(default_factory=list)
    features: list[list[np.ndarray]] = field(default_factory=list)


class WifiSurvey:
    """Gathers the features of a survey's WiFi, sample by sample."""

    def __init__(self) -> None:
        self._scans: dict[int, tuple[np.ndarray, dict[str, float]]] = {}
        self._channels: dict[Hashable, _Channel] = {}
        self.superseded: set[int] = set()
        """After `fit`, the samples whose WiFi a newer survey has replaced."""

    def add(self, index: int, sample: Sample) -> None:
        scans = sample.observation.scans
        if rssi_dbm := merge_scans(scans):
            latest = min(scans, key=lambda scan: scan.offset.x**2 + scan.offset.y**2)
            pose = sample.pose @ latest.offset if sample.pose.has_heading else sample.pose
            self._scans[index] = pose.xy, rssi_dbm
        for window in main_windows(sample.observation.csi):
            if kinds := csi_features(window, window.antennas, window.values.shape[2]):
                channel = self._channels.setdefault(window_key(window), _Channel(window))
                channel.samples.append(index)
                channel.features.append(kinds)

    def fit(
        self, layout: Layout, cells: Cells, queries: np.ndarray
    ) -> tuple[RadioMap | None, dict[int, np.ndarray]]:
        """The maps, and the held-out (cells,) log-likelihood of those queries that have WiFi."""
        held_out: dict[int, np.ndarray] = defaultdict(
            lambda: np.zeros((2, len(cells.xy)), np.float32)
        )
        rssi = self._fit_rssi(layout, cells, queries, held_out) if self._scans else None
        most = max((len(channel.samples) for channel in self._channels.values()), default=0)
        csi = [
            self._fit_csi(channel, layout, cells, queries, held_out)
            for channel in self._channels.values()
            if len(channel.samples) >= _RARE * most
        ]
        if not (rssi or csi):
            return None, {}
        weights = _UNTESTED_WEIGHTS
        if held_out:
            truth = cells.tree.query(layout.poses[list(held_out), :2])[1]
            weights = _temper(np.array(list(held_out.values())), truth)
        radio = RadioMap(cells, rssi, csi, weights, layout.points)
        return radio, {q: weights @ s for q, s in held_out.items()}

    def _fit_rssi(
        self, layout: Layout, cells: Cells, queries: np.ndarray, held_out: dict[int, np.ndarray]
    ) -> RssiMap:
        samples = np.array(list(self._scans))
        xy = np.array([xy for xy, _ in self._scans.values()])
        scans = [scan for _, scan in self._scans.values()]
        point = KDTree(layout.points[:, :2]).query(xy)[1]
        names, dbm = _tabulate(scans)
        fresh = self._fresh(np.nan_to_num(dbm, nan=SILENCE_DBM), samples, point, layout)
        heard = ~np.isnan(dbm[fresh]).all(axis=0)

        def fit(rows: np.ndarray) -> RssiMap:
            return RssiMap.fit(names[heard], dbm[rows][:, heard], xy[rows], point[rows], cells.xy)

        # Always by place: a spot's own shadowing repeats from day to day, but not a step away.
        fold = held_out_folds(point, np.zeros_like(point), _FOLDS)
        asked = fresh & np.isin(samples, queries)
        for name in np.unique(fold[asked]):
            if (rest := fresh & (fold != name)).any():
                others = fit(rest)
                for row in np.flatnonzero(asked & (fold == name)):
                    if (fits := others.log_likelihood(scans[row])) is not None:
                        held_out[samples[row]][0] = fits - fits.max()
        return fit(fresh)

    def _fit_csi(
        self,
        channel: _Channel,
        layout: Layout,
        cells: Cells,
        queries: np.ndarray,
        held_out: dict[int, np.ndarray],
    ) -> CsiMap:
        samples = np.array(channel.samples)
        kinds = [np.array(kind) for kind in zip(*channel.features, strict=True)]
        fresh = self._fresh(standardise(kinds)[0], samples, layout.point[samples], layout)
        rows = np.random.default_rng(0).permutation(np.flatnonzero(fresh))
        rows = rows[np.argsort(~np.isin(samples[rows], queries), kind="stable")][:MAX_EXAMPLES]
        samples, point = samples[rows], layout.point[samples[rows]]
        fold = held_out_folds(point, layout.day[samples], _FOLDS)
        csi_map, votes = fit_csi_map(
            channel.like, [kind[rows] for kind in kinds], point, fold, layout.points
        )
        spread = csi_map.spread(cells)
        for row in np.flatnonzero(np.isin(samples, queries)):
            held_out[samples[row]][1] += spread @ votes[row]
        return csi_map

    def _fresh(
        self, features: np.ndarray, samples: np.ndarray, point: np.ndarray, layout: Layout
    ) -> np.ndarray:
        old = superseded(features, point, layout.day[samples], layout.points)
        self.superseded.update(samples[old].tolist())
        return ~old


def fit_radio_map(
    survey: WifiSurvey,
    layout: Layout,
    occupancy_at: Callable[[np.ndarray], np.ndarray],
    model: ModelWriter,
) -> tuple[RadioMap | None, Mapping[int, np.ndarray]]:
    """Writes what `RadioMap.read` reads. The map is None if the survey has no WiFi.

    Also returns, by sample, its (cells,) log ratios under a map that was fitted without its place.
    """
    cells = Cells.around(layout.points, occupancy_at)
    queries = np.random.default_rng(0).permutation(len(layout.point))[:400]
    radio, held_out = survey.fit(layout, cells, queries)
    if not radio:
        return None, {}
    held_out = {q: log_softmax(fits) + np.log(len(fits)) for q, fits in held_out.items()}
    radio.scale = 1.0
    best = [radio.modes(ratio)[0] for ratio in held_out.values()]
    misses = [h.pose.xy - layout.poses[q, :2] for q, h in zip(held_out, best, strict=True)]
    squares = [
        miss @ np.linalg.solve(h.covariance[:2, :2], miss)
        for miss, h in zip(misses, best, strict=True)
        if h.probability >= 0.85
    ]
    radio.scale = max(np.quantile(squares, 0.95) / 5.991, 0.01) if len(squares) >= 12 else 2.0
    if misses:
        errors_m = np.linalg.norm(misses, axis=1)
        model.note(
            f"WiFi alone, on held-out samples: median error {np.median(errors_m):.2f} m, "
            f"mean {np.mean(errors_m):.2f} m."
        )
    if survey.superseded:
        model.note(f"Newer surveys replace the WiFi of {len(survey.superseded)} samples.")
    model.arrays("wifi", weights=radio.weights, csi_maps=len(radio.csi), scale=radio.scale)
    model.arrays("cells", **asdict(cells))
    if radio.rssi:
        model.arrays("rssi", **asdict(radio.rssi))
    for index, csi_map in enumerate(radio.csi):
        model.arrays(f"csi_{index}", **asdict(csi_map))
    return radio, held_out


def _tabulate(scans: list[dict[str, float]]) -> tuple[np.ndarray, np.ndarray]:
    """The access points that were heard more than in passing, and (scans, those) dBm or NaN."""
    counts = Counter(name for scan in scans for name in scan)
    enough = min(3, max(counts.values()))
    names = sorted(name for name, count in counts.items() if count >= enough)
    column = {name: index for index, name in enumerate(names)}
    dbm = np.full((len(scans), len(names)), np.nan, np.float32)
    for row, scan in zip(dbm, scans, strict=True):
        known = [name for name in scan if name in column]
        row[[column[name] for name in known]] = [scan[name] for name in known]
    return np.array(names), dbm


def _temper(sources: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The weights of RSSI and CSI under which (queries, 2, cells) make the true cells likeliest."""
    at_truth = sources[np.arange(len(truth)), :, truth].sum(axis=0)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_p = log_softmax(weights.astype(np.float32) @ sources, axis=1)
        expected = (sources @ np.exp(log_p.clip(-50))[..., None]).sum(axis=0)[:, 0]
        pull = weights - _UNTESTED_WEIGHTS
        value = pull @ pull - log_p[np.arange(len(truth)), truth].sum(dtype=float)
        return value, 2 * pull + expected - at_truth

    bounds = [(0.01, 1.0), (0.01, 1.5)]
    return minimize(loss, _UNTESTED_WEIGHTS, jac=True, bounds=bounds, options={"maxiter": 20}).x
