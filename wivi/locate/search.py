"""The search for one query's pose among the landmarks: its candidates and their evidence."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from wivi.estimate import Evidence, Hypothesis, sigma_m
from wivi.features.rig import RigFeatures
from wivi.geometry.pose import Pose
from wivi.locate.aliases import AliasedPlaces
from wivi.locate.candidates import MIN_INLIERS, SEARCH_RAD, PoseCandidate, planar, refined
from wivi.locate.confidence import ConfidenceModel, measure
from wivi.locate.covariance import pose_covariance
from wivi.locate.projection import Projection, keyframes_near
from wivi.locate.ransac import rough_poses
from wivi.locate.refinement import NoiseModel
from wivi.locate.verification import Verification, verify
from wivi.model.landmarks import LandmarkMap

SAME_M, SAME_RAD = 0.3, 0.2
"""Poses that are nearer than this are one candidate."""
_MAX_PROPOSALS = _MAX_ALIASES_EXAMINED = 5
_RIVAL_INLIERS = 0.45
"""A pose with less than this share of the best one's inliers is no rival."""
_TIED_RAD, _TIED_VOTES = 0.06, 0.7
_NEGLIGIBLE_NATS = 7.0
_SURVEYED_WITHIN_M, _UNSEEN_SHARE = 0.8, 0.25

WifiAt = Callable[[np.ndarray], np.ndarray]
"""From (N, 2) positions to (N,) values of `Evidence.wifi`."""


@dataclass(frozen=True, eq=False)
class Landmarks:
    """All that a model has for solving poses."""

    map: LandmarkMap
    aliases: AliasedPlaces
    noise: NoiseModel
    confidence: ConfidenceModel


@dataclass(frozen=True, eq=False)
class Examined:
    candidate: PoseCandidate
    verification: Verification


@dataclass
class PoseSearch:
    features: RigFeatures
    landmarks: Landmarks
    wifi_at: WifiAt
    found: list[Examined] = field(default_factory=list)
    """The most inliers first."""
    unexamined: list[np.ndarray] = field(default_factory=list)
    """Look-alikes of the best candidate that the images have not been compared with."""
    ignored: Pose | None = None
    """Training looks for what else fits, beside the true pose."""

    def use_more_scales(self) -> None:
        """For hard queries. The candidates so far are examined again."""
        self.features = RigFeatures([view.with_more_scales() for view in self.features.views])
        old, self.found = self.found, []
        for each in old:
            self._examine(each.candidate.pose)

    def found_at(
        self, pose: Pose, within_m: float = SAME_M, within_rad: float = SAME_RAD
    ) -> list[Examined]:
        """The candidates near a pose."""
        limits = within_m, within_rad
        return [each for each in self.found if pose.is_near(planar(each.candidate.pose), *limits)]

    def near(self, expected: Sequence[Hypothesis]) -> None:
        """Examines the poses that a tracker or a person expects."""
        for each in (each for each in expected if each.pose.has_heading):
            pose = np.r_[each.pose.vector, 0, 0]
            doubt_rad = 3 * math.hypot(sigma_m(each.covariance) / 2, each.covariance[2, 2] ** 0.5)
            radius_rad = min(max(doubt_rad, SEARCH_RAD), 2 * SEARCH_RAD)
            if doubt_rad > 3 * SEARCH_RAD or not self._examine(pose, radius_rad):
                self.among(list(keyframes_near(self.features, self.landmarks.map, pose)))

    def among(self, keyframes: Sequence[np.ndarray]) -> None:
        """Examines the poses that matching each view with its `keyframes` suggests."""
        landmarks = self.landmarks
        for pose in rough_poses(
            self.features, landmarks.map, keyframes, landmarks.noise, _MAX_PROPOSALS
        ):
            known = self.found_at(planar(pose), 0.3 * SAME_M, 0.3 * SAME_RAD)
            if not known and not self._ignores(pose):
                self._examine(pose)

    def among_aliases(self) -> None:
        """Examines the look-alikes of the best candidate, unless WiFi has ruled them out."""
        self.unexamined = []
        if not self.found:
            return
        best, landmark_map = self.found[0], self.landmarks.map
        aliases = self.landmarks.aliases.of(best.candidate.pose)
        if not (poses := [pose for pose in aliases if not self.found_at(planar(pose))]):
            return
        wifi = self.wifi_at(np.array([best.candidate.pose, *poses])[:, :2])
        examined = 0
        for index in np.argsort(-wifi[1:]):
            pose = poses[index]
            if wifi[1 + index] < wifi.max() - _NEGLIGIBLE_NATS:
                break
            if landmark_map.distance_m(pose[:2]) > _SURVEYED_WITHIN_M:
                continue
            examined += 1
            if examined > _MAX_ALIASES_EXAMINED:
                self.unexamined.append(pose)
            elif not self._examine(pose):
                # The survey may never have looked this way from there.
                projection = Projection.at(pose, self.features, landmark_map, self.landmarks.noise)
                expected = verify(self.features, landmark_map, projection).expected.sum()
                if expected < _UNSEEN_SHARE * best.verification.expected.sum():
                    self.unexamined.append(pose)

    def measurements(self) -> np.ndarray:
        """(found, measurements) for the confidence model."""
        return measure(
            self.features.views,
            [each.candidate for each in self.found],
            [each.verification for each in self.found],
        )

    def hypotheses(self) -> list[Hypothesis]:
        """Those of `found`, in order, and then those of `unexamined`. They are not yet weighed."""
        if not self.found:
            return []
        poses = [each.candidate.pose for each in self.found] + self.unexamined
        wifi = self.wifi_at(np.array(poses)[:, :2]).tolist()
        found = [
            self._hypothesis(each.candidate, self.landmarks.confidence.evidence(values, ratio))
            for each, values, ratio in zip(self.found, self.measurements(), wifi, strict=False)
        ]
        best = found[0]
        assumed = Evidence(best.evidence.geometry, min(best.evidence.appearance, 0.0))
        return found + [
            replace(best, pose=planar(pose, best.pose.z), evidence=replace(assumed, wifi=ratio))
            for pose, ratio in zip(self.unexamined, wifi[len(found) :], strict=True)
        ]

    def _examine(self, pose: np.ndarray, radius_rad: float = SEARCH_RAD) -> bool:
        """Adds the candidate near a rough pose. False if there is none."""
        landmarks, most = self.landmarks, max(map(_inliers, self.found), default=0)
        enough = max(MIN_INLIERS, _RIVAL_INLIERS * most)
        candidate = refined(self.features, landmarks.map, pose, landmarks.noise, enough, radius_rad)
        if candidate is None or self._ignores(candidate.pose):
            return False
        nearby = self.found_at(planar(candidate.pose))
        same = [each for each in nearby if not _tied(candidate, each.candidate)]
        if all(candidate.votes > other.candidate.votes for other in same):
            new = Examined(candidate, verify(self.features, landmarks.map, candidate.projection))
            enough = _RIVAL_INLIERS * len(candidate.inliers)
            others = [each for each in self.found if each not in same and _inliers(each) >= enough]
            self.found = sorted([new, *others], key=_inliers, reverse=True)
        return True

    def _ignores(self, pose: np.ndarray) -> bool:
        return bool(self.ignored and self.ignored.is_near(planar(pose), 2 * SAME_M, 2 * SAME_RAD))

    def _hypothesis(self, candidate: PoseCandidate, evidence: Evidence) -> Hypothesis:
        landmark_map, nearest = self.landmarks.map, candidate.projection.keyframes[0, 0]
        covariance = pose_covariance(candidate, self.landmarks.noise)
        covariance += np.diag(landmark_map.label_variance[nearest])
        pose = planar(candidate.pose, float(landmark_map.base_z[nearest]))
        return Hypothesis(pose, covariance, evidence=evidence, from_landmarks=True)


def _tied(first: PoseCandidate, second: PoseCandidate) -> bool:
    """Whether two headings at one spot are both credible, as when one of two cameras has turned."""
    turned = abs(planar(first.pose).turn_to(planar(second.pose))) > _TIED_RAD
    return turned and min(first.votes, second.votes) > _TIED_VOTES * max(first.votes, second.votes)


def _inliers(examined: Examined) -> int:
    return len(examined.candidate.inliers)
