"""How well a WiFi scan fits each surveyed position.

Three terms compare the scan with the map. Training weighs them, because their value differs from
one building to the next.

- Levels: how likely each reading is, given the access point's mean and noise at that position.
- Detections: how likely it is that just these access points are heard. So a beacon that was
  merely lost is not mistaken for a weak one.
- Signature: the cosine between the scan's amplitudes and the map's. Loud access points decide
  it, so it holds where scans list very different numbers of weak ones.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csc_array

from wivi.signals.scan import Scan

SILENCE_DBM = -97.0
"""Levels are in decibels above this, so that silence is 0."""
TAILS = 4.0
"""The degrees of freedom of the Student distribution of a reading."""
MIN_CHANCE = 0.05
"""The probability that a scan lists an access point where the survey never heard it."""
UNHEARD_NOISE_DB = 6.0
NOTHING_KNOWN_NATS = -9.0

_DB_PER_DECADE, _MIN_COSINE = 30.0, 0.05
_OUTLIERS = 0.02
"""The share of readings that say nothing of the position, as when an access point has moved."""
_LOUD_DB, _TOO_LOUD_DB, _TOO_LOUD_NATS = (37.0, 57.0), (15.0, 30.0), -2.5
"""A loud reading far above the map is no common outlier: its access point must be close by."""
_OTHER_GAIN_DB = 12.0
"""The standard deviation of the gain of another adapter than the survey's."""
_OTHER_ADAPTER_ODDS = 0.15
_LOSSES_DB = np.arange(0, 30, 5, dtype=np.float32)
_SENSITIVITY_DB, _SENSITIVITY_WIDTH_DB = 5.0, 3.0
_DRIFT_NATS, _FEW_READINGS = 0.25, 5
"""Among many access points some have always changed, so each further reading is forgiven this."""
_COMPLETE, _MISSING_NATS = 0.3, 3.0
"""A scan with under this share of a node's usual access points loses this much per factor e."""
_STRANGERS, _STRANGERS_NATS = (1, 7), -6.0
"""Unknown access points that are louder than every known one. The first may be a phone."""
_MAX_COMPARISONS, _MIN_SHORTLIST = 12_000, 150
"""Levels and detections are compared only at the nodes with the best signatures."""


def merge_scans(scans: Sequence[Scan]) -> dict[str, float]:
    """The mean of the scans; one that was taken metres back along the way counts for little."""
    # `dbm < 0` is also false for NaN. Some tools write 0 or 100 for silence.
    readings = [
        {name: dbm if dbm > SILENCE_DBM else SILENCE_DBM for name, dbm in each if dbm < 0}
        for each in (scan.rssi_dbm.items() for scan in scans)
    ]
    if len(readings) == 1:
        return readings[0]
    sums: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for scan, rssi_dbm in zip(scans, readings, strict=True):
        weight = 1 / (1 + scan.offset.x**2 + scan.offset.y**2) ** 2
        for name, dbm in rssi_dbm.items():
            sums[name][0] += weight * dbm
            sums[name][1] += weight
    return {name: total / weight for name, (total, weight) in sums.items()}


def amplitude(level_db: np.ndarray) -> np.ndarray:
    """A reading's part in a signature. A common gain scales all parts alike."""
    return 10 ** (level_db / _DB_PER_DECADE)


@dataclass(frozen=True, eq=False)
class _Comparison:
    """One scan against the map. The first axis of length 2 is the adapter: own, then other."""

    signature: np.ndarray
    """(nodes,) the logarithm of the cosine."""
    shortlist: np.ndarray
    """(K,) indices of nodes."""
    levels: np.ndarray
    detections: np.ndarray
    """(2, K) log-likelihoods; `levels` is relative to readings from anywhere."""
    gain_prior: np.ndarray
    """(2, K) log-probabilities of the adapter and its gain."""
    completeness: np.ndarray
    """(2, K) the share of the node's usual access points that the scan has."""
    heard: float
    """How many independent readings the scan has."""


@dataclass(frozen=True, eq=False)
class RssiMap:
    """Each access point is mapped at those nodes where it is audible, as one entry for each."""

    names: np.ndarray
    """(access points,)."""
    independence: np.ndarray
    """(access points,) 1, or less where several addresses repeat one radio's readings."""
    starts: np.ndarray
    """(access points + 1,) where each one's entries start."""
    entry_nodes: np.ndarray
    """(entries,)."""
    entries: np.ndarray
    """(entries, 4) the mean level when heard, its noise in dB, the chance, and the signature."""
    node_cells: np.ndarray
    """(nodes,) the cells that are mapped: all, unless that would make the map too large."""
    density: np.ndarray
    """(100,) of the survey's levels, per decibel."""
    usual_heard: np.ndarray
    """() how many independent readings a scan of the survey usually has."""
    gain_db: np.ndarray
    """() the standard deviation of an error that all readings of one scan share."""
    weights: np.ndarray
    """(3,) of levels, detections and signature."""
    allowance: np.ndarray
    """() is added to every log ratio, where the survey's own scans would otherwise be rejected."""

    def log_ratio(self, rssi_dbm: Mapping[str, float]) -> np.ndarray:
        """(nodes,) log-likelihood ratios against a place that the survey does not cover."""
        if not (fit := self._compare(rssi_dbm)):
            return np.full(len(self.node_cells), NOTHING_KNOWN_NATS, np.float32)
        level_weight, detection_weight, signature_weight = self.weights.tolist()
        tempered = self._tempering(fit) * (
            level_weight * fit.levels + detection_weight * fit.detections
        )
        by_adapter = tempered + fit.gain_prior
        # A free gain also absorbs some of the drift, which must not be taken for another adapter.
        drift = _DRIFT_NATS * self._tempering(fit) * max(fit.heard - _FEW_READINGS, 0)
        by_adapter[1] -= 2 * drift
        total = self._at_nodes(fit, np.logaddexp(*by_adapter)) + signature_weight * fit.signature
        best = int(total[fit.shortlist].argmax())
        adapter = int(by_adapter[:, best].argmax())
        return total + (self._goodness(fit, adapter, best, rssi_dbm) + drift - float(total.max()))

    def _goodness(
        self, fit: _Comparison, adapter: int, best: int, rssi_dbm: Mapping[str, float]
    ) -> float:
        """The log-likelihood ratio of the best node against an unsurveyed place."""
        # An unsurveyed place could be heard by another adapter too, so half of that cost cancels.
        readings = self._tempering(fit) * fit.levels[adapter, best]
        readings += fit.gain_prior[adapter, best] / 2
        missing = _MISSING_NATS * min(np.log(fit.completeness[adapter, best] / _COMPLETE), 0)
        loudest_dbm = max(dbm for name, dbm in rssi_dbm.items() if name in self._rows)
        strangers = sum(dbm > loudest_dbm for dbm in rssi_dbm.values())
        unknown = np.interp(strangers, _STRANGERS, (0, _STRANGERS_NATS))
        if adapter:  # Loud strangers, and all known ones too weak: the way another floor sounds.
            unknown *= 2
        return float(readings + missing + unknown + self.allowance)

    def terms(self, rssi_dbm: Mapping[str, float]) -> np.ndarray:
        """(3, nodes) what `weights` multiply, for a scan by the survey's own adapter."""
        if not (fit := self._compare(rssi_dbm)):
            return np.zeros((3, len(self.node_cells)), np.float32)
        own = self._tempering(fit) * np.array([fit.levels[0], fit.detections[0]])
        return np.array([*(self._at_nodes(fit, term) for term in own), fit.signature])

    def _compare(self, rssi_dbm: Mapping[str, float]) -> _Comparison | None:
        known = sorted((self._rows[a], dbm) for a, dbm in rssi_dbm.items() if a in self._rows)
        if not known:
            return None
        rows = np.array([row for row, _ in known])
        level_db = np.array([dbm - SILENCE_DBM for _, dbm in known], np.float32)
        counts = self.independence[rows]

        signature, shortlist, entries = self._search(rows, level_db)
        mean_db, precision, chance = self._table.take(entries, axis=1)

        residual_db = level_db[:, None] - mean_db
        trust = counts[:, None] * chance * precision
        own_db, own_prior = _fit_gain(residual_db, precision, trust, 0.0, float(self.gain_db))
        start_db = (trust * residual_db).sum(axis=0) / trust.sum(axis=0)
        other_db, other_prior = _fit_gain(residual_db, precision, trust, start_db, _OTHER_GAIN_DB)
        peak = 0.75 * np.sqrt(precision) / self.density[level_db.astype(int), None]
        loud = np.flatnonzero(level_db > _LOUD_DB[0])
        loud_nats = _TOO_LOUD_NATS * counts[loud] * _ramp(level_db[loud], _LOUD_DB)
        levels = [
            counts @ np.log(peak * _student(precision * errors_db**2) + _OUTLIERS)
            + loud_nats @ _ramp(errors_db[loud], _TOO_LOUD_DB)
            for errors_db in (residual_db - own_db, residual_db - other_db)
        ]

        # A weaker adapter hears fewer access points, so their silence counts less against it.
        loss = np.abs(_LOSSES_DB[:, None] + other_db).argmin(axis=0)
        chances = np.array([chance, _chance_after(_LOSSES_DB[loss], mean_db, chance)])
        all_silent = self._all_silent[[np.zeros_like(loss), loss], shortlist]
        not_silent = counts @ np.log((1 - MIN_CHANCE) / (1 - chances))
        return _Comparison(
            signature,
            shortlist,
            levels=np.array(levels),
            detections=all_silent + not_silent + counts @ np.log(chance),
            gain_prior=np.array([own_prior, other_prior + math.log(_OTHER_ADAPTER_ODDS)]),
            completeness=(not_silent + 1).clip(1) / (1 - all_silent).clip(1),
            heard=float(counts.sum()),
        )

    def _search(
        self, rows: np.ndarray, level_db: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The (nodes,) signature terms, the K best nodes, and (rows, K) indices into `_table`."""
        starts, ends = self.starts[rows], self.starts[rows + 1]
        spans = list(map(slice, starts.tolist(), ends.tolist()))
        nodes = np.concatenate([self._entry_nodes[span] for span in spans])
        signatures = np.concatenate([self._signatures[span] for span in spans])
        bounds = np.r_[0, np.cumsum(ends - starts)].astype(np.int32)
        heard = csc_array((signatures, nodes, bounds), shape=(len(self.node_cells), len(rows)))
        amplitudes = amplitude(level_db)
        cosine = heard @ (amplitudes / np.linalg.norm(amplitudes))

        size = min(max(_MAX_COMPARISONS // len(rows), _MIN_SHORTLIST), len(cosine))
        shortlist = np.argpartition(-cosine, size - 1)[:size]
        column = np.full(len(cosine), -1, np.int16)
        column[shortlist] = np.arange(size)
        columns = column.take(nodes)
        listed = np.flatnonzero(columns >= 0)
        row = np.repeat(np.arange(len(rows)), np.diff(np.searchsorted(listed, bounds)))
        entries = np.zeros((len(rows), size), np.intp)
        entries[row, columns[listed]] = 1 + listed + (starts - bounds[:-1])[row]
        return np.log(cosine + _MIN_COSINE), shortlist, entries

    def _tempering(self, fit: _Comparison) -> float:
        """Readings share their errors, so the evidence of a long scan grows only as a root."""
        return min(float(self.usual_heard / fit.heard) ** 0.5, 1.0)

    def _at_nodes(self, fit: _Comparison, values: np.ndarray) -> np.ndarray:
        """(nodes,) from (K,). A node that is not on the shortlist ranks with the worst on it."""
        everywhere = np.full(len(self.node_cells), values.min(), np.float32)
        everywhere[fit.shortlist] = values
        return everywhere

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names.tolist())}

    @cached_property
    def _entry_nodes(self) -> np.ndarray:
        return self.entry_nodes.astype(np.int32)

    @cached_property
    def _signatures(self) -> np.ndarray:
        return self.entries[:, 3].astype(np.float32)

    @cached_property
    def _table(self) -> np.ndarray:
        """(3, 1 + entries) mean, precision and chance. The first is for an inaudible one."""
        table = np.vstack([(0, UNHEARD_NOISE_DB, MIN_CHANCE), self.entries[:, :3]])
        mean_db, noise_db, chance = table.astype(np.float32).T
        return np.array([mean_db, 1 / ((TAILS - 1.5) * noise_db**2), chance])

    @cached_property
    def _all_silent(self) -> np.ndarray:
        """(losses, nodes) log-likelihoods of hearing nothing, up to a constant."""
        mean_db, _, chance = self._table
        counts = np.repeat(self.independence, np.diff(self.starts))
        chances = (_chance_after(loss, mean_db[1:], chance[1:]) for loss in _LOSSES_DB.tolist())
        silent = (counts * np.log((1 - each) / (1 - MIN_CHANCE)) for each in chances)
        sums = [np.bincount(self._entry_nodes, each, len(self.node_cells)) for each in silent]
        return np.array(sums, np.float32)


def _ramp(values: np.ndarray, ends: tuple[float, float]) -> np.ndarray:
    """Rises from 0 to 1 between the ends."""
    return ((values - ends[0]) / (ends[1] - ends[0])).clip(0, 1)


def _student(scaled_square: np.ndarray) -> np.ndarray:
    """Student's density for TAILS degrees of freedom, with a peak of 1."""
    inverse = 1 / (1 + scaled_square)
    return inverse * inverse * np.sqrt(inverse)


def _fit_gain(
    residual_db: np.ndarray,
    precision: np.ndarray,
    trust: np.ndarray,
    start_db: np.ndarray | float,
    sigma_db: float,
) -> tuple[np.ndarray, np.ndarray]:
    """One step of robust regression over (readings, K): the (K,) gains and their log-priors."""
    weights = (TAILS + 1) * trust / (1 + precision * (residual_db - start_db) ** 2)
    information = weights.sum(axis=0) + sigma_db**-2
    gain_db = (weights * residual_db).sum(axis=0) / information
    # By Laplace's approximation of the integral over the gain.
    return gain_db, -0.5 * ((gain_db / sigma_db) ** 2 + np.log(information * sigma_db**2))


def _chance_after(
    loss_db: np.ndarray | float, mean_db: np.ndarray, chance: np.ndarray
) -> np.ndarray:
    """The chance that an adapter with less gain hears an access point."""
    weakness = np.exp((_SENSITIVITY_DB - mean_db) / _SENSITIVITY_WIDTH_DB)
    kept = (1 + weakness) / (1 + weakness * np.exp(loss_db / _SENSITIVITY_WIDTH_DB))
    return MIN_CHANCE + (chance - MIN_CHANCE) * kept
