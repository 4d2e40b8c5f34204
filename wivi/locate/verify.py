"""A rough stance, made exact and tested against the views that were surveyed around it."""

from __future__ import annotations

import cmath
import math
from dataclasses import dataclass

import numpy as np

from wivi.geometry.pose import Pose, wrap_angle
from wivi.landmarks.atlas import Atlas
from wivi.landmarks.bearings import bearing_of
from wivi.locate.matches import Matches
from wivi.locate.sight import Sight

VIEWS_PER_CAMERA = 4
MIN_SIMILARITY = 0.65
SEARCH_RAD = 0.06
INLIER_RAD = 0.008
MIN_SUPPORT = 15
LOSS_PER_M, MAX_DETOUR_M = 0.7, 1.2
"""The log of the support falls by about this much for each metre from the survey's views."""


@dataclass(frozen=True, eq=False)
class Fit:
    stance: np.ndarray
    pose: Pose
    covariance: np.ndarray
    """(3, 3), from the corners' noise alone."""
    views: np.ndarray
    """(strips, VIEWS_PER_CAMERA), nearest first."""
    inliers: Matches
    """At most one for each corner."""
    merit: float
    """The support that the fit would have if the survey had passed right through it."""

    @property
    def support(self) -> int:
        return len(self.inliers)


def verify(sight: Sight, atlas: Atlas, stance: np.ndarray, enough: float) -> Fit | None:
    """None if too few corners match, or if its merit is not `enough`."""
    centres, azimuths_rad = sight.cameras_at(stance)
    views = atlas.index.nearest(centres, azimuths_rad, VIEWS_PER_CAMERA)
    detour_m = min(np.abs(atlas.centre[views[:, :2]] - centres[:, None]).mean(), MAX_DETOUR_M)
    handicap = math.exp(LOSS_PER_M * detour_m)
    enough = max(MIN_SUPPORT, enough / handicap)
    matches = _match_where_expected(sight, atlas, views, stance)
    if np.count_nonzero(np.bincount(matches.corner)) < enough:
        return None
    stance = matches.consensus(stance, INLIER_RAD)
    for _ in range(2):
        stance, information = matches.refine(stance, 0.6 * INLIER_RAD)
    matches = matches[np.flatnonzero(np.abs(matches.errors(stance)) < INLIER_RAD)]
    inliers = matches[np.unique(matches.corner, return_index=True)[1]]
    if len(inliers) < enough:
        return None
    # A corner that matches in several views is still one measurement, and the errors in the
    # landmarks' ranges show more from further away.
    covariance = handicap * len(matches) / len(inliers) * np.linalg.inv(information)[:3, :3]
    pose = _pose_of_base(stance, sight.heights_m.mean(), atlas.floor_z[views[0, 0]])
    return Fit(stance, pose, covariance, views, inliers, len(inliers) * handicap)


def _pose_of_base(stance: np.ndarray, mast_m: float, z: float) -> Pose:
    """A stance is where the cameras are, and sway leans them away from the base below."""
    x, y, yaw, roll, pitch = stance.tolist()
    base = complex(x, y) - cmath.rect(mast_m, yaw) * complex(pitch, -roll)
    return Pose(base.real, base.imag, wrap_angle(yaw), float(z))


def _match_where_expected(
    sight: Sight, atlas: Atlas, views: np.ndarray, stance: np.ndarray
) -> Matches:
    """For each landmark, the most similar corner near where it should appear."""
    corners, landmarks = [np.empty(0, int)], [np.empty(0, int)]
    for own, chosen, centre, azimuth_rad, height_m in zip(
        sight.corners_of, views, *sight.cameras_at(stance), sight.heights_m, strict=True
    ):
        if not len(own):
            continue
        candidates = atlas.landmarks_of(chosen)
        across = (atlas.landmark_xy[candidates] - centre) * np.exp(-1j * azimuth_rad)
        expected = bearing_of(across, atlas.landmark_height_m[candidates] - height_m)
        seen = sight.bearings[own] + (stance[2] - azimuth_rad)
        near = np.abs(expected.astype(np.complex64)[:, None] - seen.astype(np.complex64))
        similarity = atlas.similarity(candidates, sight.descriptors[own]) * (near < SEARCH_RAD)
        partner = similarity.argmax(axis=1)
        kept = similarity[np.arange(len(partner)), partner] > MIN_SIMILARITY
        corners.append(own[partner[kept]])
        landmarks.append(candidates[kept])
    return Matches.of(sight, np.concatenate(corners), atlas, np.concatenate(landmarks))
