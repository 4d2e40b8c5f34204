"""A rough pose, made exact by matching the landmarks that should be in view from there."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wivi.features.rig import RigFeatures
from wivi.geometry.pose import Pose, wrap_angle
from wivi.locate.refinement import (
    INLIER_SIGMAS,
    Matches,
    NoiseModel,
    consensus,
    error_sizes,
    in_base,
    products_of,
    rotation_of,
    stepped,
)
from wivi.model.landmarks import LandmarkMap

SEARCH_RAD = 0.08
MIN_INLIERS = 8
_MIN_SIMILARITY = 0.62
_KEYFRAMES_PER_VIEW, _KEYFRAMES_IN_ALL = 3, 8
"""At least so many."""


@dataclass(frozen=True, eq=False)
class Projection:
    """The landmarks of the keyframes near one camera, as that camera would see them."""

    keyframes: np.ndarray
    """Nearest first."""
    landmarks: np.ndarray
    directions: np.ndarray
    """(landmarks, 3) float32 unit vectors, in the frame of the base at the capture."""
    range_m: np.ndarray
    parallax_rad: np.ndarray
    """How differently the nearest keyframe that has each landmark saw it."""
    sigma_rad: np.ndarray
    """The noise of a keypoint, and what the error in the landmark's range adds from here."""
    descriptors: np.ndarray


@dataclass(frozen=True, eq=False)
class PoseCandidate:
    pose: np.ndarray
    """(5,) x, y, yaw, roll and pitch."""
    information: np.ndarray
    """(5, 5), from the keypoints' noise alone."""
    inliers: Matches
    """At most one for each keypoint."""
    keyframes: np.ndarray
    """(views, N), nearest first."""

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


def keyframes_near(
    features: RigFeatures, landmark_map: LandmarkMap, pose: np.ndarray
) -> np.ndarray:
    """(views, N), nearest first."""
    centres = features.centres @ rotation_of(pose)[:2].T + pose[:2]
    count = max(_KEYFRAMES_PER_VIEW, _KEYFRAMES_IN_ALL // len(features.views))
    return landmark_map.index.nearest(centres, features.azimuths_rad + pose[2], count)


def project(
    features: RigFeatures,
    landmark_map: LandmarkMap,
    pose: np.ndarray,
    keyframes: np.ndarray,
    noise: NoiseModel,
) -> list[Projection]:
    """For each view, from (views, N) keyframes."""
    counts = landmark_map.counts[keyframes]
    view = np.repeat(np.arange(len(keyframes)), counts.sum(axis=1))
    seen = landmark_map.seen_from(keyframes.ravel())
    first = np.unique(view * len(landmark_map.anchor) + seen, return_index=True)[1]
    view, seen, keyframe = view[first], seen[first], np.repeat(keyframes, counts.ravel())[first]
    points = landmark_map.positions(seen)
    centres = (features.centres @ rotation_of(pose).T + (pose[0], pose[1], 0)).take(view, 0)
    away = points - centres
    range_m = np.sqrt(_dot(away, away)) + 1e-6
    moved = landmark_map.centre.take(keyframe, 0) - centres
    baseline = landmark_map.centre.take(landmark_map.anchor[seen], 0) - centres
    aside_m2 = _dot(baseline, baseline) - (_dot(baseline, away) / range_m) ** 2
    spread = aside_m2 / landmark_map.parallax_m[seen].astype(float) ** 2
    sigma_rad = noise.keypoint_rad * np.sqrt(1 + spread.clip(0, 8))
    directions = (in_base(points, pose) - features.centres.take(view, 0)) / range_m[:, None]
    parallax_rad = np.sqrt(_dot(moved, moved)) / range_m
    descriptors = landmark_map.unit_descriptors(seen)
    ends = np.searchsorted(view, np.arange(len(keyframes) + 1))
    return [
        Projection(
            keyframes[index],
            seen[own],
            (directions[own] @ features.turns[index]).astype(np.float32),
            range_m[own],
            parallax_rad[own],
            sigma_rad[own],
            descriptors[own],
        )
        for index, own in enumerate(map(slice, ends, ends[1:]))
    ]


def guided_matches(
    features: RigFeatures,
    landmark_map: LandmarkMap,
    projections: dict[int, Projection],
    radius_rad: float,
) -> Matches:
    """For each landmark of some views, the most similar keypoint near where it should appear."""
    keypoints, landmarks, sigmas = [np.empty(0, int)], [np.empty(0, int)], [np.empty(0)]
    for index, expected in projections.items():
        view = features.views[index]
        if len(view.rays):
            similarity = expected.descriptors @ view.keypoints.descriptors.T
            similarity *= expected.directions @ view.rays.T > math.cos(radius_rad)
            partner = similarity.argmax(axis=1)
            kept = similarity[np.arange(len(partner)), partner] > _MIN_SIMILARITY
            keypoints.append(features.first[index] + partner[kept])
            landmarks.append(expected.landmarks[kept])
            sigmas.append(expected.sigma_rad[kept])
    found, landmark, sigma_rad = map(np.concatenate, (keypoints, landmarks, sigmas))
    return Matches.of(features, found, landmark_map, landmark, sigma_rad)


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
        keyframes = keyframes_near(features, landmark_map, pose)
        projections = project(features, landmark_map, pose, keyframes, noise)
        matches = guided_matches(features, landmark_map, dict(enumerate(projections)), radius_rad)
        if np.count_nonzero(np.bincount(matches.keypoint)) < enough:
            return None
        start, pose = pose, consensus(matches, pose, noise)
        for _ in range(2):
            products = products_of(matches.linearised(pose), 0.7 * INLIER_SIGMAS)
            pose = stepped(pose, products, noise)
        # After a long step, some landmarks were sought in the wrong part of the image.
        if np.linalg.norm((pose - start) * (0.5, 0.5, 1, 1, 1)) < 0.7 * SEARCH_RAD:
            break
        radius_rad = SEARCH_RAD
    matches = matches[np.flatnonzero(error_sizes(matches.linearised(pose)) < INLIER_SIGMAS)]
    inliers = matches[np.unique(matches.keypoint, return_index=True)[1]]
    if len(inliers) < enough:
        return None
    # A keypoint that matches several landmarks is still one measurement.
    information = products[:5, :5] * len(inliers) / len(matches) + noise.prior
    return PoseCandidate(pose, information, inliers, keyframes)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", first, second)
