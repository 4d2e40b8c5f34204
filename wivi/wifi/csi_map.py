"""How well one link's CSI fits each surveyed position, by local kernel ridge regression.

The regression is solved for each query among the survey's windows that resemble it most. So the
map holds only those windows' features, and its size and cost grow no faster than the survey.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import log_softmax

from wivi.signals.csi import Csi
from wivi.wifi.cells import Cells
from wivi.wifi.csi_features import ROOM_KINDS, csi_features

_RECOGNITION_NATS, _FALSE_RECOGNITION_ODDS = 20.0, 0.12
_MAX_PRODUCTS, _MAX_NEIGHBOURS = 2e7, 250
"""The neighbours of a query are as many as their kernel matrix can have within this work."""
_SKETCH_SIZE = 64


@dataclass(frozen=True, eq=False)
class CsiMatch:
    """The survey's windows that resemble a query most."""

    points: np.ndarray
    """(neighbours,) the reference point of each."""
    distances: np.ndarray
    """(neighbours,) squared, in the units of the kernel."""
    votes: np.ndarray
    """(neighbours,) regression weights. Those of the right point add up to about 1."""
    room_distances: np.ndarray
    """(ROOM_KINDS,) squared, to the survey's nearest window in each of those kinds alone."""


@dataclass(frozen=True, eq=False)
class CsiMap:
    """The windows of one shape from one sender to one receiver."""

    link: np.ndarray
    """(2,) sender and receiver."""
    antennas: np.ndarray
    streams: np.ndarray
    subcarriers: np.ndarray
    mean: np.ndarray
    step: np.ndarray
    """(features,) a feature is `mean + step * example`. A step of 0 means that it never varies."""
    examples: np.ndarray
    """(examples, features) int8."""
    example_points: np.ndarray
    """(examples,) the reference point of each."""
    kinds: np.ndarray
    """(features,) the kind of each."""
    scale: np.ndarray
    """(features,) from `examples` to units in which two windows differ by about 1 in each kind."""
    kind_weights: np.ndarray
    """(kinds,) of each kind's squared distance in the kernel."""
    ridge: np.ndarray
    reach_m: np.ndarray
    """() how far a point's vote spreads."""
    sharpness: np.ndarray
    """() from votes to log-likelihoods."""
    chance_distance: np.ndarray
    """() how near to an example a window from an unsurveyed spot may come; 0 if not known."""
    room_limits: np.ndarray
    """(ROOM_KINDS,) the `room_distances` that held-out windows seldom exceed."""

    def suits(self, window: Csi) -> bool:
        """Whether the window may be of this link. An unknown sender may be any."""
        sender, receiver = self.link.tolist()
        return (
            receiver == window.receiver
            and (sender == window.sender or not sender or not window.sender)
            and np.array_equal(self.subcarriers, window.subcarriers)
        )

    def has_shape_of(self, window: Csi) -> bool:
        return (*self.antennas, self.streams) == (*window.antennas, window.values.shape[2])

    def encode(self, window: Csi) -> np.ndarray | None:
        """(features,) in the units of `examples`, with NaN for what the window lacks."""
        kinds = csi_features(window, tuple(self.antennas.tolist()), int(self.streams))
        if kinds is None:
            return None
        return (np.concatenate(kinds) - self.mean) / np.where(self.step > 0, self.step, np.inf)

    def match(self, query: np.ndarray, hidden: np.ndarray | None = None) -> CsiMatch:
        """For an encoded window. Training hides some of the examples, by an (examples,) mask."""
        present = np.isfinite(query)
        query = np.where(present, query, 0).astype(np.float32)
        handicap = np.float32(0) if hidden is None else np.where(hidden, np.inf, 0)
        # What is present stands in for what is missing, so that distances keep their size.
        energy = self._energy.sum() / (self._energy[present].sum() + 1e-9)
        factors = self._factors * present * np.float32(np.sqrt(energy))

        near = self._neighbours(query * factors, handicap)
        examples = self.examples[near] * factors
        products = examples @ examples.T
        lengths = products.diagonal().copy()
        kernel = np.exp((2 * products - lengths - lengths[:, None]).clip(-30, 0))
        kernel.flat[:: len(kernel) + 1] += self.ridge
        distances = np.square(examples - query * factors).sum(axis=1)
        factor = cho_factor(kernel.T, overwrite_a=True, check_finite=False)
        votes = cho_solve(factor, np.exp(-distances.clip(max=30)), check_finite=False)

        room_distances = np.zeros(ROOM_KINDS)
        for index, (columns, values) in enumerate(self._room_features):
            if present[columns].all():
                offsets = values - (query * self.scale)[columns, None]
                room_distances[index] = (np.square(offsets).sum(axis=0) + handicap).min()
        return CsiMatch(self.example_points[near], distances, votes, room_distances)

    def votes(self, match: CsiMatch, cells: Cells) -> np.ndarray:
        """(cells,) what `sharpness` multiplies."""
        points, which = np.unique(match.points, return_inverse=True)
        votes = np.bincount(which, match.votes).astype(np.float32)
        return votes @ cells.kernels(float(self.reach_m))[points]

    def log_likelihood(self, match: CsiMatch, cells: Cells) -> np.ndarray:
        """(cells,), up to a constant."""
        fits = float(self.sharpness) * self.votes(match, cells)
        recognised = match.distances < self.chance_distance
        if not recognised.any():
            return fits
        # Held-out places cannot show that CSI repeats at one spot, but they show what chance gives.
        nats = _RECOGNITION_NATS * (1 - match.distances[recognised] / self.chance_distance)
        recognition = np.zeros(len(cells), np.float32)
        np.maximum.at(recognition, match.points[recognised], nats)
        by_chance = log_softmax(fits) + math.log(_FALSE_RECOGNITION_ODDS)
        return np.logaddexp(log_softmax(fits + recognition), by_chance)

    def _neighbours(self, query: np.ndarray, handicap: np.ndarray | np.float32) -> np.ndarray:
        """Indices of the nearest examples, as a random projection of the features ranks them."""
        projection, sketches, lengths = self._sketches
        distances = lengths - 2 * sketches @ (query @ projection) + handicap
        count = min(int((_MAX_PRODUCTS / len(query)) ** 0.5), _MAX_NEIGHBOURS)
        count = min(count, np.isfinite(distances).sum())
        return np.argpartition(distances, count - 1)[:count]

    @cached_property
    def _factors(self) -> np.ndarray:
        return (self.scale * np.sqrt(self.kind_weights[self.kinds])).astype(np.float32)

    @cached_property
    def _energy(self) -> np.ndarray:
        """(features,) how much each adds to a usual distance. Their examples vary alike."""
        return self._factors**2 * (self.step > 0)

    @cached_property
    def _sketches(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        shape = len(self.mean), _SKETCH_SIZE
        projection = np.random.default_rng(0).standard_normal(shape, np.float32)
        sketches = self.examples @ (self._factors[:, None] * projection)
        return projection, sketches, np.square(sketches).sum(axis=1)

    @cached_property
    def _room_features(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each of the room's kinds, its columns and their (columns, examples) values."""
        kinds = range(len(self.kind_weights))[-ROOM_KINDS:]
        columns = [np.flatnonzero(self.kinds == kind) for kind in kinds]
        return [(c, np.ascontiguousarray((self.examples[:, c] * self.scale[c]).T)) for c in columns]


def main_windows(windows: Sequence[Csi]) -> list[Csi]:
    """The fullest window of each link. A stray packet of another shape would add only noise."""
    by_size = sorted(windows, key=lambda window: window.values.size)
    return list({window.link: window for window in by_size if len(window)}.values())
