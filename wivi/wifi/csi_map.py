"""From one link's CSI to the places that it fits, by kernel ridge regression."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from wivi.signals.csi import Csi
from wivi.wifi.cells import Cells
from wivi.wifi.csi_features import csi_features

_RECOGNITION_NATS = 20.0


@dataclass(frozen=True, eq=False)
class CsiMap:
    """The windows of one shape from one sender to one receiver."""

    link: np.ndarray
    """(2,) sender and receiver."""
    antennas: np.ndarray
    streams: np.ndarray
    subcarriers: np.ndarray
    mean: np.ndarray
    """(features,)."""
    scale: np.ndarray
    """(features,) to the units of `examples`; 0 for a feature that says nothing."""
    examples: np.ndarray
    """(examples, features)."""
    votes: np.ndarray
    """(examples, points): what resembling an example says for each point, up to about 1."""
    sharpness: np.ndarray
    """() from votes to log-likelihoods."""
    example_points: np.ndarray
    """(examples,) where each was taken."""
    chance_distance: np.ndarray
    """() how near to an example a window from an unsurveyed spot may come; 0 if not known."""
    reach_m: np.ndarray
    """() how far a point's vote spreads."""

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

    def resemblance(self, window: Csi) -> np.ndarray | None:
        """(examples,) from 0 to 1, judged by the antennas and streams that the window has."""
        kinds = csi_features(window, tuple(self.antennas.tolist()), int(self.streams))
        if kinds is None:
            return None
        features = (np.concatenate(kinds) - self.mean) * self.scale
        present = np.isfinite(features)
        features[~present] = 0
        lengths = self._lengths if present.all() else self._squares @ present.astype(np.float32)
        distances = lengths - 2 * self.examples @ features + features @ features
        return np.exp(-distances.clip(0) * self._lengths.sum() / (lengths.sum() + 1e-9))

    def spread(self, cells: Cells) -> csr_array:
        """(cells, points) from votes to log-likelihoods."""
        points = KDTree(cells.xy[: self.votes.shape[1]])
        near = cells.tree.sparse_distance_matrix(points, 3.5 * self.reach_m, output_type="ndarray")
        weights = self.sharpness * bump(near["v"], float(self.reach_m))
        return csr_array((weights, (near["i"], near["j"])), shape=(len(cells.xy), points.n))

    def recognition(self, resemblance: np.ndarray) -> np.ndarray:
        """(points,) log-likelihoods of standing on a surveyed spot.

        Held-out places cannot show that CSI repeats at one spot, but they show what chance gives.
        """
        gain = np.zeros(self.votes.shape[1])
        if self.chance_distance > 0:
            nearness = 1 + np.log(resemblance + 1e-30) / self.chance_distance
            np.maximum.at(gain, self.example_points, _RECOGNITION_NATS * nearness)
        return gain

    @cached_property
    def _squares(self) -> np.ndarray:
        return self.examples**2

    @cached_property
    def _lengths(self) -> np.ndarray:
        return np.einsum("ij,ij->i", self.examples, self.examples)


def bump(distance_m: np.ndarray, reach_m: float) -> np.ndarray:
    return np.exp(-0.5 * (distance_m / reach_m) ** 2)


def main_windows(windows: Sequence[Csi]) -> list[Csi]:
    """The fullest window of each link. A stray packet of another shape would add only noise."""
    by_size = sorted(windows, key=lambda window: window.values.size)
    return list({window.link: window for window in by_size if len(window)}.values())
