"""RSSI and CSI together, as one likelihood over the cells."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np

from wivi.model.folder import Model
from wivi.model.writer import ModelWriter
from wivi.signals.csi import Csi
from wivi.signals.observation import Observation
from wivi.wifi.cells import Cells
from wivi.wifi.csi_map import CsiMap, main_windows
from wivi.wifi.rssi_map import RssiMap, merge_scans


class RadioMap:
    def __init__(
        self, cells: Cells, rssi: RssiMap | None, csi: Sequence[CsiMap], weights: np.ndarray
    ) -> None:
        """`weights` (2,) temper RSSI and CSI, which are neither independent nor calibrated."""
        self.cells, self.rssi, self.csi, self.weights = cells, rssi, csi, weights
        self._spreads = {csi_map: csi_map.spread(cells) for csi_map in csi}

    @classmethod
    def read(cls, model: Model) -> RadioMap:
        own = model.arrays("wifi")
        return cls(
            Cells(**model.arrays("cells")),
            RssiMap(**model.arrays("rssi")) if "rssi" in model else None,
            [CsiMap(**model.arrays(f"csi_{index}")) for index in range(own["csi_maps"])],
            own["weights"],
        )

    def write(self, model: ModelWriter) -> None:
        model.arrays("wifi", weights=self.weights, csi_maps=len(self.csi))
        model.arrays("cells", **asdict(self.cells))
        if self.rssi:
            model.arrays("rssi", **asdict(self.rssi))
        for index, csi_map in enumerate(self.csi):
            model.arrays(f"csi_{index}", **asdict(csi_map))

    def log_likelihood(self, observation: Observation) -> np.ndarray | None:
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
