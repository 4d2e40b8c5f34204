"""A rough pose, made exact by matching the landmarks that should be in view from there."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wivi.features.rig import RigFeatures
from wivi.geometry.pose import Pose, wrap_angle
from wivi.locate.projection import Projection
from wivi.locate.refinement import (
    INLIER_SIGMAS,
    ROBUST_SIGMAS,
    Matches,
    NoiseModel,
    consensus,
    error_sizes,
    products_of,
    stepped,
)
from wivi.model.landmarks import LandmarkMap

SEARCH_RAD = 0.08
MIN_INLIERS = 8


@dataclass(frozen=True, eq=False)
class PoseCandidate:
    pose: np.ndarray
    """(5,) x, y, yaw, roll and pitch."""
    information: np.ndarray
    """(5, 5), from the keypoints' noise alone."""
    inliers: Matches
    """At most one for each keypoint."""
    rows: np.ndarray
    """`Matches.linearised` of the inliers."""
    projection: Projection
    """The landmarks that should be in view."""

    @cached_property
    def votes(self) -> float:
        return float(self.inliers.votes(self.pose).sum())

    @cached_property
    def area(self) -> int:
        """How many small parts of the field of view have inliers."""
        return len(np.unique(self.inliers.buckets()))


def planar(pose: np.ndarray, z: float = 0.0) -> Pose:
    x, y, yaw = pose[:3].tolist()
    return Pose(x, y, wrap_angle(yaw), z)


def refined(
    features: RigFeatures,
    landmark_map: LandmarkMap,
    pose: np.ndarray,
    noise: NoiseModel,
    enough: float,
    radius_rad: float = SEARCH_RAD,
) -> PoseCandidate | None:
    """None unless `enough` keypoints fit a pose near the given one."""
    for _ in range(3):
        projection = Projection.at(pose, features, landmark_map, noise)
        matches = projection.matches(features, range(len(features.views)), radius_rad)
        if np.count_nonzero(np.bincount(matches.keypoint)) < enough:
            return None
        start, pose = pose, consensus(matches, pose, noise)
        for _ in range(2):
            pose = stepped(pose, products_of(matches.linearised(pose), ROBUST_SIGMAS), noise)
        # After a long step, some landmarks were sought in the wrong part of the image.
        if np.linalg.norm((pose - start) * (0.5, 0.5, 1, 1, 1)) < 0.7 * SEARCH_RAD:
            break
        radius_rad = SEARCH_RAD
    rows = matches.linearised(pose)
    kept = np.flatnonzero(error_sizes(rows) < INLIER_SIGMAS)
    # A keypoint that matches several landmarks is still one measurement.
    kept = kept[np.unique(matches.keypoint[kept], return_index=True)[1]]
    if len(kept) < enough:
        return None
    rows = rows.take(kept, 2)
    information = products_of(rows, ROBUST_SIGMAS)[:5, :5] + noise.prior
    return PoseCandidate(pose, information, matches[kept], rows, projection.moved(pose, features))
