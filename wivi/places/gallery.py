"""The survey's rings, and a query's match against them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from wivi.geometry.pose import Pose
from wivi.places.ring import (
    STEP_RAD,
    View,
    best_turn_rad,
    correlate,
    ring_of,
    seen_by,
    turned,
    within,
)

SHORTLIST = 192
"""Only so many rings are compared, so a large survey is no slower."""
NEAR_POINTS, RINGS_PER_POINT = 4, 12
RIDGE = 0.05
_REACH_SPACINGS = 2.8
"""A ring from farther away may be of a look-alike place, and must not be blended in."""


@dataclass(frozen=True, eq=False)
class Match:
    views: Sequence[View]
    rings: np.ndarray
    """(shortlisted,) indices into the gallery."""
    scores: np.ndarray
    """(shortlisted, bearings) similarities, at each heading of the robot."""


@dataclass(frozen=True)
class Blend:
    pose: Pose
    explained: float
    """The share of the query's ring that the rings around the pose account for."""
    seen: float
    """The share of the ring that the query's cameras cover."""
    best_ring: Pose
    """Where the one ring that matched best was taken."""
    pitch_m: float
    """The least distance between rings of different reference points around it."""
    probability: float = 1.0


@dataclass(frozen=True, eq=False)
class Gallery:
    rings: np.ndarray
    """(rings, harmonics, 2 * size) float16 pairs; in the map frame, if there was a heading."""
    poses: np.ndarray
    """(rings, 4) x, y, yaw and z."""
    points: np.ndarray
    """(rings,) each one's reference point."""
    view_rings: np.ndarray
    """(views,) each survey image's ring; -1 if it was blank."""

    def match(self, views: Sequence[View], similarities: np.ndarray, bias: np.ndarray) -> Match:
        """Compares the query with the rings whose images best suit its (cameras, views) ones.

        `bias` (rings,) is added to that choice; a ring with minus infinity is left out.
        """
        shown, starts = self._views_by_ring
        best = np.maximum.reduceat(similarities[:, shown], starts, axis=1).mean(axis=0) + bias
        rings = np.argsort(-best)[: min(SHORTLIST, np.isfinite(bias).sum())]
        return Match(views, rings, correlate(ring_of(views), self._rings[rings]))

    def fit(self, match: Match, row: int, bearing: int, spacing_m: float) -> Blend:
        """Writes the query's ring as a blend of the rings around one of its matches.

        The same blend of their positions is the query's, which may lie between survey points.
        """
        rows = self._around(match, row, bearing, _REACH_SPACINGS * spacing_m)
        rings, poses = self._rings[match.rings[rows]], self.poses[match.rings[rows]]
        scores = match.scores[rows]
        # Rings without a heading share no frame, so each is turned to suit the query.
        for index in np.flatnonzero(np.isnan(poses[:, 2])):
            steps = bearing - scores[index].argmax()
            rings[index] = turned(rings[index], np.array([steps * STEP_RAD]))[0]
            scores[index] = np.roll(scores[index], steps)
        trust = np.maximum(scores[:, bearing], 0) ** 2 + 1e-9
        yaw_rad = best_turn_rad(trust @ scores, near=bearing)
        seen = seen_by(match.views, yaw_rad)
        query = within(ring_of(match.views, yaw_rad)[None], seen)[0]
        basis = within(rings, seen)
        gram, overlap = basis @ basis.T, basis @ query
        ridge = RIDGE * gram.diagonal().max() * trust.max() / trust + 1e-9
        weights = np.linalg.solve(gram + np.diag(ridge), overlap)
        explained = float(weights @ overlap / (query @ query))
        if weights.sum() <= 0:
            weights = trust
        xyz = poses[:, [0, 1, 3]]
        x, y, z = np.clip(weights @ xyz / weights.sum(), xyz.min(0), xyz.max(0)).tolist()
        headed = np.isfinite(self.poses[match.rings[row], 2])
        yaw_rad = best_turn_rad(weights @ scores, near=bearing) if headed else math.nan
        best_ring = Pose(*poses[trust.argmax()].tolist())
        points = self.points[match.rings[rows]]
        pitch_m = float(cdist(xyz, xyz)[points != points[:, None]].min(initial=np.inf))
        return Blend(
            Pose(x, y, yaw_rad, z), explained, len(seen) * STEP_RAD / math.tau, best_ring, pitch_m
        )

    def _around(self, match: Match, row: int, bearing: int, reach_m: float) -> np.ndarray:
        """The best rows of the match at each of the points nearest to where `row` suggests."""
        xy, points = self.poses[match.rings, :2], self.points[match.rings]
        near = np.flatnonzero(np.linalg.norm(xy - xy[row], axis=1) <= reach_m)
        headed = np.isfinite(self.poses[match.rings, 2])
        scores = np.where(headed, match.scores[:, bearing], match.scores.max(axis=1))

        def at_points_nearest(centre: np.ndarray, count: int) -> np.ndarray:
            by_distance = points[near[np.argsort(np.linalg.norm(xy[near] - centre, axis=1))]]
            nearest = list(dict.fromkeys(by_distance.tolist()))[:count]
            groups = [np.flatnonzero(points == point) for point in nearest]
            return np.concatenate([g[np.argsort(-scores[g])[:RINGS_PER_POINT]] for g in groups])

        rows = at_points_nearest(xy[row], 2 * NEAR_POINTS + 1)
        weights = np.exp((scores[rows] - scores[rows].max()) / (0.1 * abs(scores[row]) + 1e-9))
        return at_points_nearest(weights @ xy[rows] / weights.sum(), NEAR_POINTS)

    @cached_property
    def _rings(self) -> np.ndarray:
        return self.rings.astype(np.float32).view(np.complex64)

    @cached_property
    def _views_by_ring(self) -> tuple[np.ndarray, np.ndarray]:
        views = np.flatnonzero(self.view_rings >= 0)
        return views, np.unique(self.view_rings[views], return_index=True)[1]
