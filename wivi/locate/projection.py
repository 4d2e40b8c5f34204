"""The landmarks that each camera should see from a pose, and their matches among its keypoints."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from wivi.features.rig import RigFeatures
from wivi.locate.refinement import Matches, NoiseModel, rotation_of
from wivi.model.landmarks import LandmarkMap

_MIN_SIMILARITY = 0.62
_KEYFRAMES_PER_VIEW, _KEYFRAMES_IN_ALL = 3, 8
"""At least so many."""


@dataclass(frozen=True, eq=False)
class Projection:
    """The landmarks of the keyframes near each camera. Arrays list them view by view."""

    keyframes: np.ndarray
    """(views, N), nearest first."""
    spans: list[slice]
    """Each view's rows in the arrays below."""
    view: np.ndarray
    landmarks: np.ndarray
    points: np.ndarray
    """(3,) each, in the map."""
    descriptors: np.ndarray
    directions: np.ndarray
    """(3,) each: float32 unit vectors, in the frame of the base at the capture."""
    range_m: np.ndarray
    parallax_rad: np.ndarray
    """How differently the nearest keyframe that has each landmark saw it."""
    sigma_rad: np.ndarray
    """The noise of a keypoint, and what the error in the landmark's range adds from here."""

    @classmethod
    def at(
        cls, pose: np.ndarray, features: RigFeatures, landmark_map: LandmarkMap, noise: NoiseModel
    ) -> Projection:
        keyframes = keyframes_near(features, landmark_map, pose)
        counts = landmark_map.counts[keyframes]
        view = np.repeat(np.arange(len(keyframes)), counts.sum(axis=1))
        seen = landmark_map.seen_from(keyframes.ravel())
        first = np.unique(view * len(landmark_map.anchor) + seen, return_index=True)[1]
        view, seen = view[first], seen[first]
        ends = np.searchsorted(view, np.arange(len(keyframes) + 1)).tolist()
        spans = list(map(slice, ends, ends[1:]))

        points, centres = landmark_map.positions(seen), _camera_centres(features, pose)
        away = (points - centres.take(view, 0)).astype(np.float32)
        directions, range_m = _lines_of_sight(away, spans, features, pose)
        moved_m = np.linalg.norm(landmark_map.centre[keyframes] - centres[:, None], axis=2)
        parallax_rad = np.repeat(moved_m, counts.ravel())[first] / range_m
        baseline = away - landmark_map.offset.take(seen, 0)
        aside_m2 = _dot(baseline, baseline) - (_dot(baseline, away) / range_m) ** 2
        spread = aside_m2 / np.square(landmark_map.parallax_m[seen], dtype=np.float32)
        return cls(
            keyframes,
            spans,
            view,
            seen,
            points,
            landmark_map.unit_descriptors(seen),
            directions,
            range_m,
            parallax_rad,
            noise.keypoint_rad * np.sqrt(1 + spread.clip(0, 8)),
        )

    def moved(self, pose: np.ndarray, features: RigFeatures) -> Projection:
        """The same landmarks, from a pose that is a few centimetres away."""
        away = (self.points - _camera_centres(features, pose).take(self.view, 0)).astype(np.float32)
        directions, range_m = _lines_of_sight(away, self.spans, features, pose)
        return replace(self, directions=directions, range_m=range_m)

    def matches(self, features: RigFeatures, views: Iterable[int], radius_rad: float) -> Matches:
        """For each landmark of some views, the most similar keypoint near where it should be."""
        keypoints, rows = [np.empty(0, int)], [np.empty(0, int)]
        for index in views:
            view, own = features.views[index], self.spans[index]
            if len(view.rays):
                similarity = self.descriptors[own] @ view.keypoints.descriptors.T
                similarity *= self.directions[own] @ view.rays.T > math.cos(radius_rad)
                partner = similarity.argmax(axis=1)
                kept = np.flatnonzero(
                    similarity[np.arange(len(partner)), partner] > _MIN_SIMILARITY
                )
                keypoints.append(features.first[index] + partner[kept])
                rows.append(own.start + kept)
        row = np.concatenate(rows)
        points = self.points.take(row, 0)
        return Matches.of(features, np.concatenate(keypoints), points, self.sigma_rad[row])


def keyframes_near(
    features: RigFeatures, landmark_map: LandmarkMap, pose: np.ndarray
) -> np.ndarray:
    """(views, N), nearest first."""
    count = max(_KEYFRAMES_PER_VIEW, _KEYFRAMES_IN_ALL // len(features.views))
    xy = _camera_centres(features, pose)[:, :2]
    return landmark_map.index.nearest(xy, features.azimuths_rad + pose[2], count)


def _camera_centres(features: RigFeatures, pose: np.ndarray) -> np.ndarray:
    """(views, 3) in the map."""
    return features.centres @ rotation_of(pose).T + (pose[0], pose[1], 0)


def _lines_of_sight(
    away: np.ndarray, spans: list[slice], features: RigFeatures, pose: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`directions` and `range_m`, from (landmarks, 3) offsets from the cameras, in the map."""
    range_m = np.sqrt(_dot(away, away)) + np.float32(1e-6)
    turns = (rotation_of(pose) @ features.turns).astype(np.float32)
    turned = np.concatenate([away[own] @ turn for own, turn in zip(spans, turns, strict=True)])
    return turned / range_m[:, None], range_m


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", first, second)
