"""Fitting an RssiMap: each access point is kriged from the surveyed spots to the map's nodes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import csr_array

from wivi.train.wifi.kriging import Kriging, local_mean, neighbours, neighbours_in_other_groups
from wivi.wifi.cells import Cells
from wivi.wifi.rssi_map import MIN_CHANCE, SILENCE_DBM, RssiMap, amplitude

_INDEPENDENT_READINGS, _SIGNATURE_WEIGHT = 4.0, 4.0
"""Until held-out scans show better, a scan counts as about this many independent readings."""
_MIN_SCANS = 3
"""An access point in fewer scans than this was passing by."""
_USUAL_NOISE_DB = 5.0
_USUAL_CHANCE, _MAX_CHANCE = 0.9, 0.98
"""That a scan lists a loud access point."""
_WEIGHT_OF_SILENCE = 0.1
"""In the mean level, which must fall away where an access point is hardly ever heard."""
_ENTRIES_PER_SCAN, _MIN_ENTRIES = 100, 500_000
"""The size that the map may have. An entry takes 10 bytes."""
_MAX_CORRELATED_SCANS = 2000
_GAIN_RANGE_DB = (0.5, 4.0)
_BLOCK = 128
"""Access points that are fitted together."""


def tabulate(scans: Sequence[Mapping[str, float]]) -> tuple[np.ndarray, csr_array]:
    """The names of the access points, and their (scans, names) levels; 0 is silence."""
    # In the order in which they were first heard, so that neighbours are fitted together.
    column = {name: index for index, name in enumerate(dict.fromkeys(chain(*scans)))}
    columns = np.fromiter(map(column.__getitem__, chain(*scans)), np.int32)
    dbm = np.fromiter(chain(*(scan.values() for scan in scans)), np.float32)
    starts = np.cumsum([0, *map(len, scans)], dtype=np.int32)
    levels_db = csr_array(((dbm - SILENCE_DBM).clip(0.1), columns, starts))
    levels_db.sort_indices()
    return np.array(list(column)), levels_db


def lasting(levels_db: csr_array) -> np.ndarray:
    """Indices of the access points that were heard more than in passing."""
    counts = np.bincount(levels_db.indices)
    return np.flatnonzero(counts >= min(_MIN_SCANS, counts.max()))


@dataclass(frozen=True, eq=False)
class _Spots:
    """The scans, averaged by reference point."""

    xy: np.ndarray
    groups: np.ndarray
    """(spots,) equal for those whose errors are related, such as the spots of one walk."""
    of_scan: np.ndarray
    mean: csr_array
    """(spots, scans) takes the averages."""

    @classmethod
    def of(cls, xy: np.ndarray, point: np.ndarray, groups: np.ndarray) -> _Spots:
        _, first, spot, counts = np.unique(
            point, return_index=True, return_inverse=True, return_counts=True
        )
        mean = csr_array((1 / counts[spot], (spot, np.arange(len(spot)))), dtype=np.float32)
        return cls(mean.astype(float) @ xy, groups[first], spot, mean)


class RssiFitter:
    """Makes the choices that all maps of one survey share, then fits a map to any of its scans."""

    def __init__(
        self,
        names: np.ndarray,
        levels_db: csr_array,
        xy: np.ndarray,
        point: np.ndarray,
        groups: np.ndarray,
        cells: Cells,
    ) -> None:
        """For (scans, names) levels, with each scan's position, reference point and group."""
        self._names, self._levels_db, self._cells = names, levels_db, cells
        self._xy, self._point, self._groups = xy, point, groups
        spots = _Spots.of(xy, point, groups)
        at_spots = spots.mean @ levels_db
        self._kriging = Kriging.fit(spots.xy, at_spots, spots.groups)
        others = self._from_other_groups(spots)
        errors_db = _errors_db(levels_db, spots, others)
        self._independence = _independence(errors_db)
        self._gain_db = _common_error_db(errors_db, self._independence)
        audible = abs(others[:: len(spots.xy) // 200 + 1]) @ at_spots
        max_entries = max(_ENTRIES_PER_SCAN * len(xy), _MIN_ENTRIES)
        self.node_cells = _thin(cells, max_entries * audible.shape[0] // max(audible.nnz, 1))
        histogram = np.bincount(levels_db.data.astype(int), minlength=100) / levels_db.nnz
        self._density = 0.5 * gaussian_filter1d(histogram, 4.0) + 0.5 / 60

    def fit(self, scans: np.ndarray) -> RssiMap:
        """The map of the scans with these indices."""
        levels_db = self._levels_db[scans]
        spots = _Spots.of(self._xy[scans], self._point[scans], self._groups[scans])
        nodes = self._cells.xy[self.node_cells]
        near = neighbours(spots.xy, nodes)
        to_nodes = self._kriging.weights(spots.xy, nodes, near)
        broadly, others = local_mean(spots.xy, nodes, near), self._from_other_groups(spots)

        amplitudes = _with_values(levels_db, amplitude(levels_db.data))
        lengths = np.sqrt(amplitudes.power(2).sum(axis=1)) + 1e-9
        signatures = (spots.mean @ csr_array(amplitudes / lengths[:, None])).tocsc()
        by_column = levels_db.tocsc()
        blocks = [
            _fit_block(by_column[:, block], signatures[:, block], spots, others, to_nodes, broadly)
            for block in (slice(at, at + _BLOCK) for at in range(0, len(self._names), _BLOCK))
        ]
        rows, entry_nodes, entries = (np.concatenate(part) for part in zip(*blocks, strict=True))
        lengths = np.sqrt(np.bincount(entry_nodes, entries[:, 3] ** 2)) + 1e-9
        entries[:, 3] /= lengths[entry_nodes]
        heard = _ones(levels_db) @ self._independence
        usual_heard = max(float(np.median(heard)), 1.0)
        weight = min(_INDEPENDENT_READINGS / usual_heard, 0.8)
        # The signature mends what the levels miss in long scans. In short ones they miss nothing.
        signature_weight = _SIGNATURE_WEIGHT * max(1 - weight / 0.8, 1e-3)
        return RssiMap(
            names=self._names,
            independence=self._independence,
            starts=np.r_[0, np.cumsum(rows)],
            entry_nodes=entry_nodes.astype(np.min_scalar_type(len(nodes))),
            entries=entries.astype(np.float16),
            node_cells=self.node_cells,
            density=self._density.astype(np.float32),
            usual_heard=np.array(usual_heard),
            gain_db=np.array(self._gain_db),
            weights=np.array([weight, weight, signature_weight]),
            allowance=np.array(0.0),
        )

    def _from_other_groups(self, spots: _Spots) -> csr_array:
        near = neighbours_in_other_groups(spots.xy, spots.groups)
        return self._kriging.weights(spots.xy, spots.xy, near)


def _fit_block(
    levels_db: csr_array,
    signatures: csr_array,
    spots: _Spots,
    others: csr_array,
    to_nodes: csr_array,
    broadly: csr_array,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For a few access points: how many entries each has, and the entries' nodes and values.

    Only the spots and nodes near those that hear them take part. All others would give zeros.
    """
    heard = _ones(csr_array(levels_db))
    share = spots.mean @ heard
    hearing = share.sum(axis=1)
    active = np.flatnonzero(hearing + abs(others) @ hearing)
    nodes = np.flatnonzero(broadly[:, active].sum(axis=1))
    others = others[active][:, active]
    to_nodes, broadly = to_nodes[nodes][:, active], broadly[nodes][:, active]
    share = share[active].toarray()
    total_db, total_square = (
        (spots.mean @ values)[active].toarray() for values in (levels_db, levels_db.power(2))
    )

    # A spot that seldom heard an access point takes its level mostly from the spots around it.
    around = others.maximum(0)
    weight = _WEIGHT_OF_SILENCE + (1 - _WEIGHT_OF_SILENCE) * share
    prior_db = (around @ total_db) / (around @ weight).clip(_WEIGHT_OF_SILENCE)
    mean_db = prior_db + (total_db - weight * prior_db) / weight.clip(0.5)

    predicted_db = others @ mean_db
    squares = (total_square - predicted_db * (2 * total_db - predicted_db * share)).clip(0)
    usual = (squares.sum(axis=0) + 0.5 * _USUAL_NOISE_DB**2) / (share.sum(axis=0) + 0.5)
    variance = (broadly @ squares + 0.5 * usual) / (broadly @ share + 0.5) + 1
    # How often an access point is lost where it is nearly always heard.
    reliable = others @ share > _USUAL_CHANCE
    max_chance = ((share * reliable).sum(axis=0) + 10 * _USUAL_CHANCE) / (reliable.sum(axis=0) + 10)
    tables = [
        (to_nodes @ mean_db).clip(0),
        np.sqrt(variance),
        (to_nodes @ share).clip(MIN_CHANCE, max_chance.clip(max=_MAX_CHANCE)),
        (to_nodes @ signatures[active].toarray()).clip(0),
    ]
    audible = ((tables[0] > 1) | (tables[2] > MIN_CHANCE)).T
    entries = np.column_stack([table.T[audible] for table in tables])
    return audible.sum(axis=1), nodes[np.nonzero(audible)[1]], entries


def _errors_db(levels_db: csr_array, spots: _Spots, others: csr_array) -> csr_array:
    """(scans, access points) readings less what other groups predict, for some of the scans."""
    scans = np.arange(0, len(spots.of_scan), len(spots.of_scan) // _MAX_CORRELATED_SCANS + 1)
    around = others.maximum(0)[spots.of_scan[scans]] @ spots.mean
    total_db, share = around @ levels_db, around @ _ones(levels_db)
    levels_db = levels_db[scans]
    at = levels_db.nonzero()
    weight = _WEIGHT_OF_SILENCE * around.sum(axis=1)[at[0]] + (1 - _WEIGHT_OF_SILENCE) * share[at]
    return _with_values(levels_db, levels_db.data - total_db[at] / weight)


def _common_error_db(errors_db: csr_array, independence: np.ndarray) -> float:
    """From the covariance between the errors of one scan's readings."""
    centred = _with_values(errors_db, errors_db.data - errors_db.data.mean())
    sums, squares = centred @ independence, centred.power(2) @ independence
    counts = _ones(errors_db) @ independence
    variance = (sums**2 - squares).sum() / max((counts**2 - counts).sum(), 1)
    return float(np.sqrt(np.clip(variance, *np.square(_GAIN_RANGE_DB))))


def _independence(errors: csr_array) -> np.ndarray:
    """(access points,) the inverse of how many addresses share each one's errors."""
    heard = _ones(errors)
    together = (heard.T @ heard).tocoo()
    first, second, counts = together.row, together.col, heard.sum(axis=0)
    squares = (errors.power(2).T @ heard).tocsr()
    correlation = (errors.T @ errors).tocsr()[first, second]
    correlation /= np.sqrt(squares[first, second] * squares[second, first] + 1e-6)
    overlap = together.data / (counts[first] + counts[second] - together.data + 2)
    related = (first != second) * (correlation.clip(0) * np.sqrt(overlap)) ** 3
    return (1 / (1 + np.bincount(first, related, len(counts)))).astype(np.float32)


def _thin(cells: Cells, count: int) -> np.ndarray:
    """Indices of at most `count` cells that cover all of them evenly."""
    kept, step_m = np.arange(len(cells)), float(cells.step_m)
    while len(kept) > count and step_m < np.ptp(cells.xy):
        step_m *= 1.1
        # The reference points come first, so a square that has one keeps it.
        squares = np.floor(cells.xy / step_m) @ (1, 1j)
        kept = np.sort(np.unique(squares, return_index=True)[1])
    return kept.astype(np.int32)


def _with_values(matrix: csr_array, values: np.ndarray) -> csr_array:
    return csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def _ones(matrix: csr_array) -> csr_array:
    return _with_values(matrix, np.ones(matrix.nnz, np.float32))
