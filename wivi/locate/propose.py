"""Rough stances that the corners suggest: RANSAC that keeps every distinct winner."""

from collections.abc import Sequence

import numpy as np

from wivi.landmarks.atlas import Atlas
from wivi.locate.matches import Matches
from wivi.locate.sight import Sight

MIN_SIMILARITY = 0.72
PAIRS = 2048
MOST_SCORED = 256
MIN_SLOPE = 0.1
TOLERANCE_RAD = 0.03
MIN_VOTES, RIVAL_VOTES = 6, 0.25
DISTINCT_M, DISTINCT_RAD = 0.3, 0.2

_DRAWS = np.random.default_rng(0).random((2, PAIRS))  # Fixed, so that an answer can be repeated.


def propose(sight: Sight, atlas: Atlas, views: Sequence[np.ndarray], most: int) -> list[np.ndarray]:
    """Up to `most` distinct stances, best first, from matching each strip with its `views`."""
    matches = _match(sight, atlas, views)
    position, turn = _solve_pairs(matches)
    agrees = _agreement(matches, position, turn)
    votes = agrees.sum(axis=1)
    enough = max(MIN_VOTES, RIVAL_VOTES * votes.max(initial=0))
    stances: list[np.ndarray] = []
    while len(stances) < most and votes.max(initial=0) >= enough:
        best = votes.argmax()
        stance = np.array([position[best].real, position[best].imag, np.angle(turn[best]), 0, 0])
        voters = matches[np.flatnonzero(agrees[best])]
        stances.append(voters.refine(stance, TOLERANCE_RAD)[0])
        # A match votes once, so a blurred copy of this winner cannot come second.
        votes -= agrees[:, agrees[best]].sum(axis=1)
        agrees[:, agrees[best].copy()] = False
        same = np.abs(position - position[best]) < DISTINCT_M
        votes[same & (np.abs(turn - turn[best]) < DISTINCT_RAD)] = 0
    return stances


def _match(sight: Sight, atlas: Atlas, views: Sequence[np.ndarray]) -> Matches:
    """Mutual nearest neighbours between each strip and each of its views, grouped by view."""
    corners, landmarks = [np.empty(0, int)], [np.empty(0, int)]
    for own, chosen in zip(sight.corners_of, views, strict=True):
        if not len(own) or not len(chosen):
            continue
        candidates, counts = atlas.landmarks_of(chosen), atlas.counts(chosen)
        similarity = atlas.similarity(candidates, sight.descriptors[own])
        partner = similarity.argmax(axis=1)
        best = similarity[np.arange(len(partner)), partner]
        in_view = np.stack(
            [part.max(axis=0) for part in np.split(similarity, counts.cumsum()[:-1])]
        )
        mutual = best >= in_view[np.repeat(np.arange(len(chosen)), counts), partner]
        kept = mutual & (best > MIN_SIMILARITY)
        corners.append(own[partner[kept]])
        landmarks.append(candidates[kept])
    return Matches.of(sight, np.concatenate(corners), atlas, np.concatenate(landmarks))


def _solve_pairs(matches: Matches) -> tuple[np.ndarray, np.ndarray]:
    """Positions and turns of the base, each from two matches.

    On a level floor, the slope towards a landmark of known height gives its range. The second
    landmark then lies on its own azimuth, at a known distance from the first.
    """
    ray, slope = np.exp(1j * matches.bearing.real), np.sinh(matches.bearing.imag)
    steep = np.flatnonzero((np.abs(slope) > MIN_SLOPE) & (slope * matches.up > 0))
    if not len(steep):
        return np.empty(0, complex), np.empty(0, complex)
    first = steep[(_DRAWS[0] * len(steep)).astype(int)]
    # Matches from one view are next to each other, and are right or wrong together.
    second = (first + ((_DRAWS[1] - 0.5) * 60).astype(int)) % len(matches)
    anchor = matches.centre[first] + ray[first] * matches.up[first] / slope[first]
    span = matches.xy[second] - matches.xy[first]
    along = (anchor - matches.centre[second]) / ray[second]
    slack = np.abs(span) ** 2 - along.imag**2
    reach = along.real + np.sqrt(np.maximum(slack, 0))
    consistent = np.abs(reach * slope[second] - matches.up[second]) < TOLERANCE_RAD * reach
    kept = np.flatnonzero(consistent & (slack > 0.1))[:MOST_SCORED]
    turn = span[kept] / (matches.centre[second] + ray[second] * reach - anchor)[kept]
    return matches.xy[first[kept]] - turn * anchor[kept], turn


def _agreement(matches: Matches, position: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """(poses, matches) whether each landmark lies along its corner's ray."""
    origin = position[:1].sum()  # Near the robot, so that single precision is enough.
    back = 1 / turn
    shift = (origin - position) * back
    poses = np.column_stack([back.real, back.imag, shift.real, shift.imag, np.ones(len(turn))])
    xy, one = matches.xy - origin, np.ones(len(matches))
    terms = np.stack([xy, 1j * xy, one, 1j * one, -matches.centre])
    terms *= np.exp(-1j * matches.bearing.real)
    ahead, aside = (
        poses.astype(np.float32) @ part.astype(np.float32) for part in (terms.real, terms.imag)
    )
    above = matches.up.astype(np.float32) - ahead * np.sinh(matches.bearing.imag).astype(np.float32)
    return np.maximum(np.abs(aside), np.abs(above)) < TOLERANCE_RAD * ahead
