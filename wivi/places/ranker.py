"""Which reference points are likely, given both signals."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from wivi.estimate import Area
from wivi.places.appearance import Look
from wivi.places.belief import Belief
from wivi.places.fusion import Fusion, look_evidence, wifi_evidence
from wivi.places.gallery import Gallery, Match
from wivi.retrieval.areas import Areas
from wivi.wifi.cells import Cells

_SHORTLIST_PER_NAT = 0.02
"""WiFi's say in the shortlist, which look-alike places would otherwise crowd."""


@dataclass(frozen=True, eq=False)
class Ranker:
    points: np.ndarray
    cells: Cells | None
    gallery: Gallery | None
    areas: Areas | None
    fusion: Fusion
    by_areas: bool
    """Whether WiFi speaks only of areas, as in JVWL, and appearance alone chooses within them."""

    def rank(
        self, wifi: np.ndarray | None, look: Look | None, hidden: np.ndarray | None = None
    ) -> Belief | None:
        """From (cells,) log-likelihoods and images. Training hides some (rings,) of the survey."""
        match = self.match(wifi, look, hidden) if look and look.views else None
        from_wifi = None if wifi is None else self._point_probabilities(wifi)
        if match:
            probabilities = softmax(self.fusion.logits(*self.evidence(wifi, match)))
        elif from_wifi is not None:
            probabilities = from_wifi
        else:
            return None
        areas: tuple[Area, ...] = ()
        if self.areas and from_wifi is not None:
            areas = self.areas.circles(from_wifi, self.areas.likeliest(from_wifi))
        return Belief(probabilities, areas, look.similarities if look else {}, wifi, match)

    def evidence(self, wifi: np.ndarray | None, match: Match) -> tuple[np.ndarray, np.ndarray]:
        """What fusion takes: (points, 3) from WiFi, and (points, 3) from appearance."""
        assert self.gallery
        by_ring = match.scores.max(axis=1)
        scores = np.full(len(self.points), by_ring.min())
        np.maximum.at(scores, self.gallery.points[match.rings], by_ring)
        return self._wifi_evidence(wifi), look_evidence(scores)

    def match(self, wifi: np.ndarray | None, look: Look, hidden: np.ndarray | None) -> Match:
        assert self.gallery
        bias = _SHORTLIST_PER_NAT * self._wifi_evidence(wifi)[self.gallery.points, 1]
        if hidden is not None:
            bias[hidden] = -np.inf
        return self.gallery.match(look.views, np.array(list(look.similarities.values())), bias)

    def _wifi_evidence(self, wifi: np.ndarray | None) -> np.ndarray:
        if wifi is None or not self.cells:
            return wifi_evidence(np.ones(len(self.points)))
        likelihoods = self._point_probabilities(wifi) / np.bincount(self.cells.points)
        if self.by_areas and self.areas:
            of_areas = self.areas.probabilities(likelihoods)
            np.maximum.at(likelihoods, self.areas.members, of_areas[:, None])
        return wifi_evidence(likelihoods)

    def _point_probabilities(self, wifi: np.ndarray) -> np.ndarray:
        assert self.cells
        return np.bincount(self.cells.points, softmax(wifi.astype(float)))
