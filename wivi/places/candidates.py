"""The distinct poses that a belief holds. Look-alike places are kept apart, never averaged."""

import math
from dataclasses import replace

import numpy as np

from wivi.geometry.pose import wrap_angle
from wivi.places.belief import Belief
from wivi.places.fusion import look_evidence
from wivi.places.gallery import Blend, Gallery
from wivi.places.ring import BEARINGS_RAD
from wivi.survey.points import spacing_m as points_spacing_m

MAX_CANDIDATES = 4
SAME_PLACE_SPACINGS = 1.6
_SAME_HEADING_RAD = math.radians(35)
_NEGLIGIBLE = 0.002


def look_spacing_m(points: np.ndarray) -> float:
    """The spacing of the points, but no less than the step over which a view visibly changes."""
    return max(points_spacing_m(points), 0.6)


def look_candidates(belief: Belief, gallery: Gallery, spacing_m: float) -> list[Blend]:
    """Likeliest first. One spot seen at two headings makes two candidates."""
    match = belief.match
    assert match
    points, poses = gallery.points[match.rings], gallery.poses[match.rings]
    # Each point's probability is shared among its rings and their headings.
    shares = np.exp(look_evidence(match.scores)[..., 1])
    totals = np.bincount(points, shares.sum(axis=1))
    shares *= (belief.point_probabilities[points] / (totals[points] + 1e-30))[:, None]
    fits: list[Blend] = []
    for _ in range(MAX_CANDIDATES):
        if fits and shares.sum() < _NEGLIGIBLE:
            break
        at_point = points == np.bincount(points, shares.sum(axis=1)).argmax()
        row, bearing = divmod(int((shares * at_point[:, None]).argmax()), len(BEARINGS_RAD))
        fit = gallery.fit(match, row, bearing, spacing_m)
        near = np.linalg.norm(poses[:, :2] - fit.pose.xy, axis=1) < SAME_PLACE_SPACINGS * spacing_m
        aside = np.abs(wrap_angle(BEARINGS_RAD - fit.pose.yaw_rad)) > _SAME_HEADING_RAD
        own = (near | at_point)[:, None] & ~(aside & np.isfinite(poses[:, 2:3]))
        probability = float(shares[own].sum())
        shares[own] = 0
        same = next((i for i, other in enumerate(fits) if _same(fit, other, spacing_m)), None)
        if same is None:
            fits.append(replace(fit, probability=probability))
        else:
            fits[same] = replace(fits[same], probability=fits[same].probability + probability)
    return sorted(fits, key=lambda fit: -fit.probability)


def _same(a: Blend, b: Blend, spacing_m: float) -> bool:
    turned = abs(a.pose.turn_to(b.pose)) > _SAME_HEADING_RAD  # False without headings.
    return a.pose.distance_to(b.pose) < spacing_m and not turned
