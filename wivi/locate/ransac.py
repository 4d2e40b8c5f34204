"""Rough poses from matches with retrieved keyframes: RANSAC that keeps every distinct winner.

Positions and directions across the floor are complex numbers here, x + iy, so a turn is a product.
"""

from collections.abc import Sequence

import numpy as np

from wivi.features.rig import RigFeatures
from wivi.locate.refinement import Matches, NoiseModel, products_of, stepped
from wivi.model.landmarks import LandmarkMap

_MIN_SIMILARITY = 0.7
_PAIRS, _MAX_SCORED = 2048, 256
_MIN_SLOPE = 0.08
_TOLERANCE_RAD, _TOLERANCE_TILTS = 0.03, 2.5
_MIN_VOTES, _RIVAL_VOTES = 5, 0.35

_DRAWS = np.random.default_rng(0).random((2, _PAIRS))  # Fixed, so that an answer can be repeated.


def rough_poses(
    features: RigFeatures,
    landmark_map: LandmarkMap,
    keyframes: Sequence[np.ndarray],
    noise: NoiseModel,
    count: int,
) -> list[np.ndarray]:
    """Up to `count` poses, best first, from matching each view with its `keyframes`."""
    tolerance_rad = max(_TOLERANCE_RAD, _TOLERANCE_TILTS * noise.tilt_rad)
    matches = _match(features, landmark_map, keyframes, tolerance_rad / 3)
    if len(matches) < _MIN_VOTES:
        return []
    planar = _PlanarMatches(matches, tolerance_rad)
    position, turn = planar.solve_pairs()
    agrees = planar.agreement(position, turn)
    # A keypoint has one vote, however many keyframes it matches.
    weights = (np.bincount(matches.keypoint)[matches.keypoint] ** -0.5).astype(np.float32)
    agrees = agrees.astype(np.float32)
    votes = agrees @ weights
    enough = max(_MIN_VOTES * weights.mean(), _RIVAL_VOTES * votes.max(initial=0))
    poses: list[np.ndarray] = []
    while len(poses) < count and votes.max(initial=0) >= enough:
        best = votes.argmax()
        pose = np.array([position[best].real, position[best].imag, np.angle(turn[best]), 0, 0])
        voters = matches[np.flatnonzero(agrees[best] * weights)]
        poses.append(stepped(pose, products_of(voters.linearised(pose), 3.0), noise))
        # A match votes once, so a blurred copy of this winner cannot come second.
        weights *= 1 - agrees[best]
        votes = agrees @ weights
    return poses


def _match(
    features: RigFeatures,
    landmark_map: LandmarkMap,
    keyframes: Sequence[np.ndarray],
    sigma_rad: float,
) -> Matches:
    """Mutual nearest neighbours between each view and each of its keyframes, in that order."""
    keypoints, landmarks = [np.empty(0, int)], [np.empty(0, int)]
    for view, first, chosen in zip(features.views, features.first, keyframes, strict=False):
        if not len(view.rays) or not len(chosen):
            continue
        seen, counts = landmark_map.seen_from(chosen), landmark_map.counts[chosen]
        similarity = landmark_map.unit_descriptors(seen) @ view.keypoints.descriptors.T
        partner = similarity.argmax(axis=1)
        best = similarity[np.arange(len(partner)), partner]
        rivals = np.repeat(np.arange(len(chosen)), counts) * len(view.rays) + partner
        order = np.lexsort((best, rivals))
        kept = order[np.diff(rivals[order], append=-1) != 0]
        kept = kept[best[kept] > _MIN_SIMILARITY]
        kept = kept[np.sort(np.unique(seen[kept], return_index=True)[1])]
        keypoints.append(first + partner[kept])
        landmarks.append(seen[kept])
    points = landmark_map.positions(np.concatenate(landmarks))
    return Matches.of(features, np.concatenate(keypoints), points, sigma_rad)


class _PlanarMatches:
    def __init__(self, matches: Matches, tolerance_rad: float) -> None:
        self._tolerance_rad = tolerance_rad
        across = matches.rays[:, 0] + 1j * matches.rays[:, 1]
        self._ray, self._slope = across / np.abs(across), matches.rays[:, 2] / np.abs(across)
        self._centre = matches.centres[:, 0] + 1j * matches.centres[:, 1]
        self._xy = matches.points[:, 0] + 1j * matches.points[:, 1]
        self._up = matches.points[:, 2] - matches.centres[:, 2]

    def solve_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Positions and turns of the base, each from two matches.

        On a level floor, the slope towards a landmark of known height gives its range. The second
        landmark then lies on its own azimuth, at a known distance from the first.
        """
        ray, slope, centre, xy, up = self._ray, self._slope, self._centre, self._xy, self._up
        steep = np.flatnonzero((np.abs(slope) > _MIN_SLOPE) & (slope * up > 0))
        if not len(steep):
            return np.empty(0, complex), np.empty(0, complex)
        first = steep[(_DRAWS[0] * len(steep)).astype(int)]
        # Matches with one keyframe are next to each other, and are right or wrong together.
        second = (first + ((_DRAWS[1] - 0.5) * 60).astype(int)) % len(ray)
        anchor = centre[first] + ray[first] * up[first] / slope[first]
        span = xy[second] - xy[first]
        along = (anchor - centre[second]) / ray[second]
        slack = np.abs(span) ** 2 - along.imag**2
        reach = along.real + np.sqrt(np.maximum(slack, 0))
        consistent = np.abs(reach * slope[second] - up[second]) < self._tolerance_rad * reach
        kept = np.flatnonzero(consistent & (slack > 0.05))[:_MAX_SCORED]
        turn = span[kept] / (centre[second] + ray[second] * reach - anchor)[kept]
        return xy[first[kept]] - turn * anchor[kept], turn

    def agreement(self, position: np.ndarray, turn: np.ndarray) -> np.ndarray:
        """(poses, matches) whether each landmark lies along its keypoint's ray."""
        origin = position[:1].sum()  # Near the robot, so that single precision is enough.
        back = 1 / turn
        shift = (origin - position) * back
        poses = np.column_stack([back.real, back.imag, shift.real, shift.imag, np.ones(len(turn))])
        xy, one = self._xy - origin, np.ones(len(self._xy))
        terms = np.stack([xy, 1j * xy, one, 1j * one, -self._centre]) / self._ray
        poses, limit = poses.astype(np.float32), self._tolerance_rad * terms.real
        above = -self._slope * terms.real
        above[4] += self._up
        aside, above, limit = (
            poses @ part.astype(np.float32) for part in (terms.imag, above, limit)
        )
        return np.maximum(np.abs(aside, out=aside), np.abs(above, out=above), out=aside) < limit
