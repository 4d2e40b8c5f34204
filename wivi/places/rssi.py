"""A map of each access point's strength, kriged between the reference points."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from wivi.places.kriging import best_kriging, local_mean
from wivi.signals.scan import Scan

SILENCE_DBM = -97.0
_TAILS = 4.0
"""Student's degrees of freedom: an access point that has moved or gone cannot outvote the rest."""
_USUAL_NOISE_DB = 5.0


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
    """Two readings of silence, on the first axis of each table.

    The first takes it for a very weak signal, which suits access points at the edge of their
    range. The second takes it for a lost beacon. Held-out places decide how far each is believed.
    """

    names: np.ndarray
    mean_dbm: np.ndarray
    """(2, access points, cells)."""
    precision: np.ndarray
    """(2, access points, cells) per square decibel."""
    heard: np.ndarray
    """(2, access points, cells) what hearing the mean adds to `silent`."""
    silent: np.ndarray
    """(2, cells) log-likelihoods of hearing nothing."""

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
        nearby = local_mean(spots, cells)
        means, variances = [], []
        for counted in (np.ones_like(heard), heard):
            share = by_point @ counted
            mean = (by_point @ (filled * counted) + 0.1 * (1 - share) * SILENCE_DBM) / (
                share + 0.1 * (1 - share)
            )
            misses = by_point @ (counted * (filled - (to_spots @ mean)[point]) ** 2)
            usual = (misses.sum(axis=0) + 0.5 * _USUAL_NOISE_DB**2) / (share.sum(axis=0) + 0.5)
            means.append((to_cells @ mean).T)
            variances.append(((nearby @ misses + 0.5 * usual) / (nearby @ share + 0.5)).T + 1)
        precision = 1 / ((_TAILS - 1.5) * np.array(variances))
        peak = 0.5 * np.log(precision)
        chance = np.clip(to_cells @ (by_point @ heard), 0.05, 0.9).T
        silence = np.array(
            [peak[0] + _student(SILENCE_DBM - means[0], precision[0]), np.log1p(-chance)]
        )
        peak[1] += np.log(chance)
        tables = (np.array(means), precision, peak - silence, silence.sum(axis=1))
        return cls(names, *(np.ascontiguousarray(table, np.float32) for table in tables))

    def log_likelihoods(self, rssi_dbm: Mapping[str, float]) -> np.ndarray | None:
        """(2, cells), or None if no access point is known."""
        known = {self._rows[name]: dbm for name, dbm in rssi_dbm.items() if name in self._rows}
        if not known:
            return None
        rows = sorted(known)
        miss_db = np.array([[known[row]] for row in rows], np.float32) - self.mean_dbm[:, rows]
        gain = self.heard[:, rows] + _student(miss_db, self.precision[:, rows])
        return self.silent + gain.sum(axis=1)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names.tolist())}


def _student(miss: np.ndarray, precision: np.ndarray) -> np.ndarray:
    return -(_TAILS + 1) / 2 * np.log(1 + precision * miss**2)
