"""A map of each access point's strength, kriged between the reference points."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from wivi.signals.scan import Scan
from wivi.train.wifi.kriging import best_kriging, local_mean

SILENCE_DBM = -97.0
_TAILS = 4.0
"""Student's degrees of freedom."""
_MOVED_NATS = 5.0
"""The most that one reading counts against a place: its access point may have been moved."""
_LEAST_HEARD = 0.15
_USUAL_NOISE_DB = 5.0
_WEIGHT_OF_SILENCE = 0.1
"""In the mean strength, which must fall away where an access point is hardly ever heard."""


def merge_scans(scans: Sequence[Scan]) -> dict[str, float]:
    """The mean of the scans; one that was taken metres back along the way counts for little."""
    sums: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for scan in scans:
        weight = 1 / (1 + scan.offset.x**2 + scan.offset.y**2) ** 2
        for name, dbm in scan.rssi_dbm.items():
            if dbm < 0:  # Also false for NaN. Some tools write 0 or 100 for silence.
                sums[name][0] += weight * max(dbm, SILENCE_DBM)
                sums[name][1] += weight
    return {name: total / weight for name, (total, weight) in sums.items()}


@dataclass(frozen=True, eq=False)
class RssiMap:
    """Whether an access point is heard, and how strongly if it is, count as separate evidence.

    So a beacon that was merely lost is not mistaken for a weak one.
    """

    names: np.ndarray
    mean_dbm: np.ndarray
    """(access points, cells), when heard."""
    precision: np.ndarray
    """(access points, cells) per square decibel."""
    heard: np.ndarray
    """(access points, cells) what hearing the mean adds to `silent`."""
    silent: np.ndarray
    """(cells,) log-likelihoods of hearing nothing."""
    audible: np.ndarray
    """(cells,) how many access points a scan usually holds."""

    @classmethod
    def fit(
        cls,
        names: np.ndarray,
        dbm: np.ndarray,
        xy: np.ndarray,
        point: np.ndarray,
        cells: np.ndarray,
    ) -> RssiMap:
        """From (scans, access points) strengths, NaN for silence, at (scans, 2) positions."""
        _, point, counts = np.unique(point, return_inverse=True, return_counts=True)
        by_point = csr_array((1 / counts[point], (point, np.arange(len(point)))))
        spots = by_point @ xy
        heard = ~np.isnan(dbm)
        filled = np.where(heard, dbm, SILENCE_DBM)
        to_spots, to_cells = best_kriging(spots, by_point @ filled, cells)
        share = by_point @ heard
        weights = np.where(heard, 1, _WEIGHT_OF_SILENCE)
        mean_dbm = (by_point @ (weights * filled)) / (by_point @ weights)
        misses = by_point @ (heard * (filled - (to_spots @ mean_dbm)[point]) ** 2)
        usual = (misses.sum(axis=0) + 0.5 * _USUAL_NOISE_DB**2) / (share.sum(axis=0) + 0.5)
        nearby = local_mean(spots, cells)
        variance = (nearby @ misses + 0.5 * usual) / (nearby @ share + 0.5) + 1
        precision = 1 / ((_TAILS - 1.5) * variance)
        chance = np.clip(to_cells @ share, 0.05, 0.9)
        gain = 0.5 * np.log(precision) + np.log(chance / (1 - chance))
        totals = np.log1p(-chance).sum(axis=1), nearby @ share.sum(axis=1)
        tables = to_cells @ mean_dbm, precision, gain, *totals
        return cls(names, *(np.ascontiguousarray(table.T, np.float32) for table in tables))

    def log_likelihood(self, rssi_dbm: Mapping[str, float]) -> np.ndarray | None:
        """(cells,), or None if too few access points are known, as in another building."""
        known = {self._rows[name]: dbm for name, dbm in rssi_dbm.items() if name in self._rows}
        if not known:
            return None
        rows = sorted(known)
        miss_db = np.array([[known[row]] for row in rows], np.float32) - self.mean_dbm[rows]
        misfit = (_TAILS + 1) / 2 * np.log(1 + self.precision[rows] * miss_db**2)
        fits = self.silent + (self.heard[rows] - np.minimum(misfit, _MOVED_NATS)).sum(axis=0)
        return fits if len(rows) >= _LEAST_HEARD * self.audible[fits.argmax()] else None

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names.tolist())}
