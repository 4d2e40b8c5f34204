"""Poses between the surveyed places, from appearance. They serve where landmarks do not."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from wivi.estimate import UNKNOWN_VARIANCE, Hypothesis
from wivi.geometry.pose import wrap_angle
from wivi.retrieval.fusion import image_evidence
from wivi.retrieval.index import InterpolatedPose, PanoramaIndex
from wivi.retrieval.panorama import BEARINGS_RAD
from wivi.retrieval.ranking import Ranking
from wivi.survey.points import spacing_m

MAX_CANDIDATES = 4
SAME_PLACE_SPACINGS = 1.6
_SAME_HEADING_RAD = math.radians(35)
_NEGLIGIBLE = 0.002
_HALF_FAMILIAR, _FAMILIARITY_SLOPE = 0.22, 9.0
"""Images of other buildings explain less than this share of what the survey's own do."""


@dataclass(frozen=True)
class InterpolationNoise:
    """From held-out samples. The defaults are cautious, for a survey too small to hold any out."""

    position_m: float = 0.2
    heading_rad: float = 0.1
    """Standard deviations, per unit of `doubt`."""
    usual_explained: float = 0.5

    def familiarity(self, found: InterpolatedPose) -> float:
        """The probability that the images show some surveyed place."""
        share = max(found.explained / self.usual_explained, 1e-3)
        return float(expit(_FAMILIARITY_SLOPE * math.log(share / _HALF_FAMILIAR)))

    def hypothesis(self, found: InterpolatedPose) -> Hypothesis:
        pose, step_m = found.pose, found.pose.distance_to(found.best_panorama)
        # A long step from the best panorama is never precise, whatever held-out samples showed.
        sigma_m = max(self.position_m * doubt(found), 0.15 * step_m)
        heading = (self.heading_rad * doubt(found)) ** 2 if pose.has_heading else UNKNOWN_VARIANCE
        covariance = np.diag([sigma_m**2, sigma_m**2, heading])
        # Where the survey is denser than the interpolation is precise, its best pose is the answer.
        if max(2 * found.pitch_m, step_m) < 3 * sigma_m:
            pose = replace(found.best_panorama, yaw_rad=pose.yaw_rad)
            covariance += np.diag([1, 1, 0]) * found.pitch_m**2 / 12
        return Hypothesis(pose, covariance, found.probability)


def doubt(found: InterpolatedPose) -> float:
    """Grows only slowly with what is unexplained, for most of that is a change of light."""
    explained = min(max(found.explained, 0.01), 0.95)
    return ((1 - explained) / explained) ** 0.25 / found.seen


def view_spacing_m(points: np.ndarray) -> float:
    """The spacing of the points, but no less than the step over which a view visibly changes."""
    return max(spacing_m(points), 0.6)


def interpolated_poses(
    ranking: Ranking, index: PanoramaIndex, apart_m: float
) -> list[InterpolatedPose]:
    """Likeliest first. Look-alike places, and one spot at two headings, are never averaged."""
    match = ranking.match
    assert match
    points, poses = index.points[match.panoramas], index.poses[match.panoramas]
    # Each point's probability is shared among its panoramas and their headings.
    shares = np.exp(image_evidence(match.scores)[..., 1])
    totals = np.bincount(points, shares.sum(axis=1))
    shares *= (ranking.point_probabilities[points] / (totals[points] + 1e-30))[:, None]
    found: list[InterpolatedPose] = []
    for _ in range(MAX_CANDIDATES):
        if found and shares.sum() < _NEGLIGIBLE:
            break
        at_point = points == np.bincount(points, shares.sum(axis=1)).argmax()
        row, bearing = divmod(int((shares * at_point[:, None]).argmax()), len(BEARINGS_RAD))
        new = index.interpolate(match, row, bearing, apart_m)
        near = np.linalg.norm(poses[:, :2] - new.pose.xy, axis=1) < SAME_PLACE_SPACINGS * apart_m
        aside = np.abs(wrap_angle(BEARINGS_RAD - new.pose.yaw_rad)) > _SAME_HEADING_RAD
        own = (near | at_point)[:, None] & ~(aside & np.isfinite(poses[:, 2:3]))
        probability = float(shares[own].sum())
        shares[own] = 0
        for place, old in enumerate(found):
            if old.pose.is_near(new.pose, apart_m, _SAME_HEADING_RAD):
                found[place] = replace(old, probability=old.probability + probability)
                break
        else:
            found.append(replace(new, probability=probability))
    return sorted(found, key=lambda each: -each.probability)
