"""The survey's panoramas, and a query's match against them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from wivi.geometry.pose import Pose
from wivi.retrieval.panorama import (
    STEP_RAD,
    Columns,
    best_turn_rad,
    correlate,
    panorama_of,
    seen_by,
    turned,
    within,
)

SHORTLIST = 96
"""Only so many panoramas are compared, so a large survey is no slower."""
NEAR_POINTS, PANORAMAS_PER_POINT = 4, 12
RIDGE = 0.05
_REACH_SPACINGS = 2.8
"""A panorama from farther away may be of a look-alike place, and must not be blended in."""


def packed(panoramas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(panoramas, harmonics, 2 * size) pairs as int8, and their (panoramas,) scales."""
    scales = np.abs(panoramas).max(axis=(1, 2)).astype(np.float32) / 127 + np.float32(1e-12)
    return np.rint(panoramas / scales[:, None, None]).astype(np.int8), scales


@dataclass(frozen=True, eq=False)
class PanoramaMatch:
    views: Sequence[Columns]
    panoramas: np.ndarray
    """(shortlisted,) indices into the index."""
    scores: np.ndarray
    """(shortlisted, bearings) similarities, at each heading of the robot."""


@dataclass(frozen=True)
class InterpolatedPose:
    pose: Pose
    explained: float
    """The share of the query's panorama that the panoramas around the pose account for."""
    seen: float
    """The share of the panorama that the query's cameras cover."""
    best_panorama: Pose
    """Where the one panorama that matched best was taken."""
    pitch_m: float
    """The least distance between panoramas of different reference points around it."""
    probability: float = 1.0


@dataclass(frozen=True, eq=False)
class PanoramaIndex:
    panoramas: np.ndarray
    """(panoramas, harmonics, 2 * size) int8 pairs; in the map frame, if there was a heading."""
    scales: np.ndarray
    """(panoramas,) float32: what gives each the length 1."""
    poses: np.ndarray
    """(panoramas, 4) x, y, yaw and z."""
    points: np.ndarray
    """(panoramas,) each one's reference point."""
    samples: np.ndarray
    """(panoramas,) each one's sample."""
    image_panoramas: np.ndarray
    """(survey images,) each one's panorama, in ascending order."""

    def match(
        self, views: Sequence[Columns], similarities: np.ndarray, bias: np.ndarray
    ) -> PanoramaMatch:
        """Compares the query with the panoramas whose images best suit its (cameras, views) ones.

        `bias` (panoramas,) is added to that choice; a panorama with minus infinity is left out.
        """
        best = np.maximum.reduceat(similarities, self._first_images, axis=1).mean(axis=0) + bias
        count = min(SHORTLIST, int(np.isfinite(bias).sum()))
        panoramas = np.argpartition(-best, count - 1)[:count]
        return PanoramaMatch(
            views, panoramas, correlate(panorama_of(views), self._unpacked(panoramas))
        )

    def interpolate(
        self, match: PanoramaMatch, row: int, bearing: int, spacing_m: float
    ) -> InterpolatedPose:
        """Writes the query's panorama as a blend of the panoramas around one of its matches.

        The same blend of their positions is the query's, which may lie between survey points.
        """
        rows = self._around(match, row, bearing, _REACH_SPACINGS * spacing_m)
        panoramas, poses = self._unpacked(match.panoramas[rows]), self.poses[match.panoramas[rows]]
        scores = match.scores[rows]
        # Panoramas without a heading share no frame, so each is turned to suit the query.
        for index in np.flatnonzero(np.isnan(poses[:, 2])):
            steps = bearing - scores[index].argmax()
            panoramas[index] = turned(panoramas[index], np.array([steps * STEP_RAD]))[0]
            scores[index] = np.roll(scores[index], steps)
        trust = np.maximum(scores[:, bearing], 0) ** 2 + 1e-9
        yaw_rad = best_turn_rad(trust @ scores, near=bearing)
        seen = seen_by(match.views, yaw_rad)
        query = within(panorama_of(match.views, yaw_rad)[None], seen)[0]
        basis = within(panoramas, seen)
        gram, overlap = basis @ basis.T, basis @ query
        ridge = RIDGE * gram.diagonal().max() * trust.max() / trust + 1e-9
        weights = np.linalg.solve(gram + np.diag(ridge), overlap)
        explained = float(weights @ overlap / (query @ query))
        if weights.sum() <= 0:
            weights = trust
        xyz = poses[:, [0, 1, 3]]
        x, y, z = np.clip(weights @ xyz / weights.sum(), xyz.min(0), xyz.max(0)).tolist()
        headed = np.isfinite(self.poses[match.panoramas[row], 2])
        yaw_rad = best_turn_rad(weights @ scores, near=bearing) if headed else math.nan
        best_panorama = Pose(*poses[trust.argmax()].tolist())
        points = self.points[match.panoramas[rows]]
        pitch_m = float(cdist(xyz, xyz)[points != points[:, None]].min(initial=np.inf))
        return InterpolatedPose(
            Pose(x, y, yaw_rad, z),
            explained,
            len(seen) * STEP_RAD / math.tau,
            best_panorama,
            pitch_m,
        )

    def _around(self, match: PanoramaMatch, row: int, bearing: int, reach_m: float) -> np.ndarray:
        """The best rows of the match at each of the points nearest to where `row` suggests."""
        xy, points = self.poses[match.panoramas, :2], self.points[match.panoramas]
        near = np.flatnonzero(np.linalg.norm(xy - xy[row], axis=1) <= reach_m)
        headed = np.isfinite(self.poses[match.panoramas, 2])
        scores = np.where(headed, match.scores[:, bearing], match.scores.max(axis=1))

        def at_points_nearest(centre: np.ndarray, count: int) -> np.ndarray:
            by_distance = points[near[np.argsort(np.linalg.norm(xy[near] - centre, axis=1))]]
            nearest = list(dict.fromkeys(by_distance.tolist()))[:count]
            groups = [np.flatnonzero(points == point) for point in nearest]
            return np.concatenate([g[np.argsort(-scores[g])[:PANORAMAS_PER_POINT]] for g in groups])

        rows = at_points_nearest(xy[row], 2 * NEAR_POINTS + 1)
        weights = np.exp((scores[rows] - scores[rows].max()) / (0.1 * abs(scores[row]) + 1e-9))
        return at_points_nearest(weights @ xy[rows] / weights.sum(), NEAR_POINTS)

    def _unpacked(self, chosen: np.ndarray) -> np.ndarray:
        pairs = self.panoramas.take(chosen, 0) * self.scales[chosen, None, None]
        return pairs.view(np.complex64)

    @cached_property
    def _first_images(self) -> np.ndarray:
        return np.unique(self.image_panoramas, return_index=True)[1]
