"""JVWL's areas: overlapping circles of reference points (section II-A of the paper)."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from wivi.estimate import Area

AREAS_PER_POINT = 15 / 24
POINTS_PER_AREA = 4
CHOSEN_AREAS = 4
"""The paper's J*."""


@dataclass(frozen=True, eq=False)
class Areas:
    """Store it with `model.arrays(name, **vars(areas))`; `Areas(**arrays)` brings it back."""

    members: np.ndarray
    """(areas, points per area) indices of reference points."""
    centres: np.ndarray
    """(areas, 2) x, y."""
    radii_m: np.ndarray
    """(areas,) from the centre to the farthest member."""

    @classmethod
    def around(cls, points: np.ndarray) -> Areas:
        """Spreads centres evenly over (points, 3), until every point is in some area."""
        xy = points[:, :2]
        nearest = KDTree(xy).query(xy, k=range(1, min(POINTS_PER_AREA, len(xy)) + 1))[1]
        distance_m = np.full(len(xy), np.inf)
        covered = np.zeros(len(xy), bool)
        seeds: list[int] = []
        while (wanted := len(seeds) < math.ceil(AREAS_PER_POINT * len(xy))) or not covered.all():
            seeds.append(int(np.argmax(np.where(wanted | ~covered, distance_m, -1))))
            distance_m = np.minimum(distance_m, np.linalg.norm(xy - xy[seeds[-1]], axis=1))
            covered[[seeds[-1], *nearest[seeds[-1]]]] = True
        members = nearest[seeds]
        centres = xy[members].mean(axis=1)
        return cls(members, centres, np.linalg.norm(xy[members] - centres[:, None], axis=2).max(1))

    def probabilities(self, point_probabilities: np.ndarray) -> np.ndarray:
        """(..., points) to (..., areas), by equation 2. Areas overlap, so these sum past 1."""
        return point_probabilities[..., self.members].sum(axis=-1)

    def likeliest(self, point_probabilities: np.ndarray, count: int = CHOSEN_AREAS) -> np.ndarray:
        """(..., count) indices of areas, likeliest first."""
        return np.argsort(-self.probabilities(point_probabilities), axis=-1)[..., :count]

    def circles(self, point_probabilities: np.ndarray, chosen: np.ndarray) -> tuple[Area, ...]:
        """The chosen areas, as an estimate reports them."""
        probabilities = self.probabilities(point_probabilities)
        rows = np.column_stack([self.centres, self.radii_m, probabilities])[chosen]
        return tuple(Area(*row) for row in rows.tolist())
