"""RSSI and CSI together, as one likelihood over the cells."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax

from wivi.estimate import UNKNOWN_VARIANCE, Evidence, Hypothesis
from wivi.geometry.pose import Pose
from wivi.model.folder import Model
from wivi.signals.csi import Csi
from wivi.signals.observation import Observation
from wivi.wifi.cells import Cells
from wivi.wifi.csi_map import CsiMap, main_windows
from wivi.wifi.modes import find_modes
from wivi.wifi.rssi_map import RssiMap, merge_scans

_NOTHING_KNOWN_NATS = -8.0
_FADING_M = 3.0


class RadioMap:
    def __init__(
        self,
        cells: Cells,
        rssi: RssiMap | None,
        csi: Sequence[CsiMap],
        weights: np.ndarray,
        points: np.ndarray,
        scale: float = 2.0,
    ) -> None:
        """`weights` (2,) temper RSSI and CSI, which are neither independent nor calibrated."""
        self.cells, self.rssi, self.csi, self.weights = cells, rssi, csi, weights
        self.points, self.scale = points, scale
        self._spreads = {csi_map: csi_map.spread(cells) for csi_map in csi}

    @classmethod
    def read(cls, model: Model) -> RadioMap:
        own = model.arrays("wifi")
        return cls(
            Cells(**model.arrays("cells")),
            RssiMap(**model.arrays("rssi")) if "rssi" in model else None,
            [CsiMap(**model.arrays(f"csi_{index}")) for index in range(own["csi_maps"])],
            own["weights"],
            model.arrays("points")["xyz"],
            float(own.get("scale", 2.0)),
        )

    def log_ratio(self, observation: Observation) -> np.ndarray | None:
        """(cells,) values of `Evidence.wifi`; None without WiFi of a kind that the survey has."""
        fits = self._log_likelihood(observation)
        if fits is None and self.rssi and merge_scans(observation.scans):
            return np.full(len(self.cells.xy), _NOTHING_KNOWN_NATS)
        return None if fits is None else log_softmax(fits) + np.log(len(fits))

    def at(self, log_ratio: np.ndarray, xy: np.ndarray) -> np.ndarray:
        """(N,) values at (N, 2) positions. Far from every cell, WiFi speaks for no position."""
        values = self.cells.at(log_ratio, xy)
        fading = np.exp(-0.5 * (self.cells.tree.query(xy)[0] / _FADING_M) ** 2)
        return np.minimum(values, values * fading)

    def modes(
        self, log_ratio: np.ndarray, observation: Observation | None = None
    ) -> list[Hypothesis]:
        """The distinct positions that WiFi alone suggests, likeliest first, ready for `weigh`."""
        probabilities = softmax(log_ratio.astype(float))
        mean = float(logsumexp(log_ratio) - np.log(len(log_ratio)))
        found = []
        for mode in find_modes(self.cells, probabilities, 0.0):
            covariance = np.diag([0.0, 0.0, UNKNOWN_VARIANCE])
            covariance[:2, :2] = self.scale * mode.spread
            z = self.points[self.cells.points[mode.cells[0]], 2]
            pose = Pose(float(mode.xy[0]), float(mode.xy[1]), np.nan, float(z))
            evidence = Evidence(wifi=mean + float(np.log(mode.share)))
            found.append(Hypothesis(pose, covariance, mode.share, evidence))
        return found

    def _log_likelihood(self, observation: Observation) -> np.ndarray | None:
        """(cells,), or None if the observation holds no WiFi that the survey knows."""
        rssi = self.rssi.log_likelihood(merge_scans(observation.scans)) if self.rssi else None
        terms = [] if rssi is None else [self.weights[0] * rssi]
        for csi_map, alike in self._pair(observation.csi):
            votes = alike @ csi_map.votes
            terms.append(self.weights[1] * (self._spreads[csi_map] @ votes))
            terms[-1][: len(votes)] += csi_map.recognition(alike)
        return np.sum(terms, axis=0) if terms else None

    def _pair(self, windows: Sequence[Csi]) -> Iterator[tuple[CsiMap, np.ndarray]]:
        """Pairs windows with surveyed links, one to one, and gives each link's resemblances.

        Known senders and equal shapes go first; an unknown sender is the one that it resembles.
        """
        pairs = []
        for window in main_windows(windows):
            suited = [csi_map for csi_map in self.csi if csi_map.suits(window)]
            for csi_map in [m for m in suited if tuple(m.link) == window.link] or suited:
                if (alike := csi_map.resemblance(window)) is not None:
                    rank = (
                        tuple(csi_map.link) == window.link,
                        csi_map.has_shape_of(window),
                        alike.max(),
                    )
                    pairs.append((rank, window.link, csi_map, alike))
        heard, surveyed = set(), set()
        for _, link, csi_map, alike in sorted(pairs, key=lambda pair: pair[0], reverse=True):
            if link not in heard and tuple(csi_map.link) not in surveyed:
                heard.add(link)
                surveyed.add(tuple(csi_map.link))
                yield csi_map, alike
