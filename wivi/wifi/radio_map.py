"""RSSI and CSI together, as one log-likelihood ratio over the cells."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from wivi.estimate import UNKNOWN_VARIANCE, Evidence, Hypothesis
from wivi.geometry.pose import Pose
from wivi.model.folder import Model
from wivi.signals.csi import Csi
from wivi.signals.observation import Observation
from wivi.wifi.cells import Cells, gaussian, interpolation
from wivi.wifi.csi_features import shows_motion
from wivi.wifi.csi_map import CsiMap, CsiMatch, main_windows
from wivi.wifi.modes import find_modes
from wivi.wifi.rssi_map import RssiMap, merge_scans

_TAIL_NATS = 3.0
"""Log ratios under minus this are compressed, because no noise model holds in its far tail."""
_SAME_ROOM_NATS, _OTHER_ROOM_NATS = 2.0, -7.0
_OTHER_ROOM_DISTANCES = (2.5, 5.0)
"""Multiples of `CsiMap.room_limits` between which the evidence falls from one to the other."""
_POOR_FIT_NATS, _OUTSIDE_M = 2.0, 10.0
"""A mean log ratio this far under 0 adds this standard deviation, or about the survey's size."""
_FADING_M = 3.0
_USUAL_SPEED_M_S = 0.5


@dataclass(frozen=True, eq=False)
class RadioMap:
    cells: Cells
    heights_m: np.ndarray
    """(points,) the z of each reference point."""
    rssi: RssiMap | None
    csi: Sequence[CsiMap]
    spread_scale: float
    blur_m: float
    """A mode's covariance is `spread_scale` times its spread, plus `blur_m` squared."""
    unsurveyed: np.ndarray
    """(points, 2, 2) what is added to that near free space that the survey does not cover."""

    @classmethod
    def read(cls, model: Model) -> RadioMap:
        own = model.arrays("wifi")
        return cls(
            Cells(**model.arrays("cells")),
            model.arrays("points")["xyz"][:, 2],
            RssiMap(**model.arrays("rssi")) if "rssi" in model else None,
            [CsiMap(**model.arrays(f"csi_{index}")) for index in range(own["csi_maps"])],
            float(own["spread_scale"]),
            float(own["blur_m"]),
            own["unsurveyed"],
        )

    def log_ratio(self, observation: Observation) -> np.ndarray | None:
        """(cells,) values of `Evidence.wifi`: heard at this cell, against somewhere else.

        Somewhere else is in the survey or outside it, with equal odds. So the mean of the ratios
        is nearly 2 for WiFi that fits the survey, and nearly 0 for WiFi that does not.
        None if the observation has no readings, and no CSI of a surveyed link.
        """
        return self._remembered(observation)

    def combine(
        self, rssi_dbm: Mapping[str, float], links: Sequence[tuple[CsiMap, CsiMatch, bool]]
    ) -> np.ndarray | None:
        """`log_ratio` of merged scans, and of matched windows with whether each shows motion."""
        sources = []
        if self.rssi and rssi_dbm:
            sources.append(self.from_nodes(self.rssi.log_ratio(rssi_dbm)))
        if links:
            fits = np.sum([each.log_likelihood(match, self.cells) for each, match, _ in links], 0)
            room = np.mean([_same_room(*link) for link in links])
            sources.append(fits - _log_mean_exp(fits) + float(room))
        if not sources:
            return None
        against_outside = np.sum(sources, axis=0)
        inside = _log_mean_exp(against_outside)
        relative = against_outside - inside
        beyond = (-_TAIL_NATS - relative).clip(0)
        relative += beyond - _TAIL_NATS * np.log(1 + beyond / _TAIL_NATS)
        return relative + (math.log(2) - float(np.logaddexp(0, -inside)))

    def from_nodes(self, values: np.ndarray) -> np.ndarray:
        """(cells,) from values at the nodes of the RSSI map."""
        return values if len(values) == len(self.cells) else self._from_nodes @ values

    def at(self, log_ratio: np.ndarray, xy: np.ndarray) -> np.ndarray:
        """(N,) values at (N, 2) positions. Far from every cell, none is above 0."""
        near, weights, distance_m = interpolation(self.cells.tree, xy, 6)
        values = (weights * log_ratio[near]).sum(axis=1)
        reach_m = max(_FADING_M, 2 * float(self.cells.step_m))
        return np.minimum(values, values * gaussian(distance_m[:, 0], reach_m))

    def modes(
        self, log_ratio: np.ndarray, observation: Observation | None = None
    ) -> list[Hypothesis]:
        """The distinct positions that WiFi alone suggests, likeliest first, ready for `weigh`.

        With the observation, the covariances allow for the robot's motion since it was heard.
        """
        log_mean = _log_mean_exp(log_ratio)
        probabilities = np.exp((log_ratio - log_mean).astype(float)) / len(log_ratio)
        variance_m2 = self.blur_m**2 + (self._motion_m2(observation) if observation else 0.0)
        # WiFi that fits the survey poorly may have been heard some way outside it.
        misfit = min(max(-log_mean / _POOR_FIT_NATS, 0.0), 1.0)
        variance_m2 += misfit * min(4 * self.cells.variance_m2, _OUTSIDE_M**2)
        found = []
        for mode in find_modes(self.cells, probabilities, self.spread_scale, self.blur_m):
            covariance = np.diag([variance_m2, variance_m2, UNKNOWN_VARIANCE])
            weights, points = probabilities[mode.cells] / mode.share, self.cells.points[mode.cells]
            covariance[:2, :2] += self.spread_scale * mode.spread
            covariance[:2, :2] += np.tensordot(weights, self.unsurveyed[points], 1)
            x, y = mode.xy.tolist()
            pose = Pose(x, y, math.nan, float(weights @ self.heights_m[points]))
            evidence = Evidence(wifi=log_mean + math.log(mode.share))
            found.append(Hypothesis(pose, covariance, mode.share, evidence))
        return found

    def _motion_m2(self, observation: Observation) -> float:
        """The variance, along each axis, of the robot's way since its freshest WiFi."""
        scans = observation.scans if self.rssi else ()
        ways_m = [math.hypot(scan.offset.x, scan.offset.y) for scan in scans]
        for window in main_windows(observation.csi if self.csi else ()):
            way_m = math.hypot(window.offset.x, window.offset.y)
            if shows_motion(window):
                way_m = max(way_m, _USUAL_SPEED_M_S * float(np.ptp(window.stamps_s)) / 2)
            ways_m.append(way_m)
        return min(ways_m, default=0.0) ** 2 / 2

    def _pair(self, windows: Sequence[Csi]) -> Iterator[tuple[CsiMap, CsiMatch, bool]]:
        """Pairs windows with surveyed links, one to one.

        Known senders and equal shapes go first; an unknown sender is the one that it resembles.
        """
        pairs = []
        for window in main_windows(windows):
            suited = [csi_map for csi_map in self.csi if csi_map.suits(window)]
            for csi_map in [m for m in suited if tuple(m.link) == window.link] or suited:
                if (query := csi_map.encode(window)) is not None:
                    match = csi_map.match(query)
                    same_link = tuple(csi_map.link) == window.link
                    rank = same_link, csi_map.has_shape_of(window), -match.distances.min()
                    pairs.append((rank, window, csi_map, match))
        heard, surveyed = set(), set()
        for _, window, csi_map, match in sorted(pairs, key=lambda pair: pair[0], reverse=True):
            if window.link not in heard and tuple(csi_map.link) not in surveyed:
                heard.add(window.link)
                surveyed.add(tuple(csi_map.link))
                yield csi_map, match, shows_motion(window) or not csi_map.has_shape_of(window)

    @cached_property
    def _remembered(self) -> Callable[[Observation], np.ndarray | None]:
        """The localizer and the tracker ask about the same observation several times in a row."""

        @lru_cache(maxsize=1)
        def log_ratio(observation: Observation) -> np.ndarray | None:
            ratio = self.combine(merge_scans(observation.scans), list(self._pair(observation.csi)))
            if ratio is not None:
                ratio.setflags(write=False)
            return ratio

        return log_ratio

    @cached_property
    def _from_nodes(self) -> csr_array:
        assert self.rssi
        nodes = KDTree(self.cells.xy[self.rssi.node_cells])
        near, weights, _ = interpolation(nodes, self.cells.xy, 5)
        starts = np.arange(len(near) + 1) * near.shape[1]
        values = weights.astype(np.float32).ravel(), near.ravel(), starts
        return csr_array(values, shape=(len(near), nodes.n))


def _same_room(csi_map: CsiMap, match: CsiMatch, distorted: bool) -> float:
    """The log-likelihood ratio of a surveyed room against another one."""
    if distorted:  # Motion or a missing antenna changes the features as much as a room does.
        return 0.0
    excess = float((match.room_distances / csi_map.room_limits).max())
    return float(np.interp(excess, _OTHER_ROOM_DISTANCES, (_SAME_ROOM_NATS, _OTHER_ROOM_NATS)))


def _log_mean_exp(values: np.ndarray) -> float:
    top = values.max()
    return float(top + np.log(np.exp((values - top).clip(-50)).mean()))
