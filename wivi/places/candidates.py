"""The distinct poses that a belief holds. Look-alike places are kept apart, never averaged."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from wivi.geometry.pose import Pose, wrap_angle
from wivi.places.belief import Belief
from wivi.places.fusion import look_evidence
from wivi.places.gallery import Blend, Gallery
from wivi.places.ring import BEARINGS_RAD
from wivi.survey.points import spacing_m as points_spacing_m
from wivi.wifi.cells import Cells

MAX_CANDIDATES = 4
SAME_PLACE_SPACINGS = 1.6
_SAME_HEADING_RAD = math.radians(35)
_NEGLIGIBLE = 0.002


@dataclass(frozen=True, eq=False)
class Hill:
    """A place that WiFi finds likely."""

    pose: Pose
    spread: np.ndarray
    """(2, 2) covariance, before calibration."""
    probability: float


def wifi_candidates(log_likelihood: np.ndarray, cells: Cells, points: np.ndarray) -> list[Hill]:
    probabilities = softmax(log_likelihood.astype(float))
    hills: list[Hill] = []
    for hill in cells.hills(probabilities)[:MAX_CANDIDATES]:
        xy, mass = cells.xy[hill], probabilities[hill].sum()
        weights = probabilities[hill] / mass
        centre = weights @ xy
        for _ in range(12):  # Weiszfeld's steps to the median, which has the least mean error.
            pull = weights / (np.linalg.norm(xy - centre, axis=1) + 0.1 * cells.step_m)
            centre = pull @ xy / pull.sum()
        spread = (weights * (xy - centre).T) @ (xy - centre) + np.eye(2) * cells.step_m**2 / 12
        z = float(weights @ points[cells.points[hill], 2])
        if mass > _NEGLIGIBLE or not hills:
            hills.append(
                Hill(Pose(float(centre[0]), float(centre[1]), math.nan, z), spread, float(mass))
            )
    return hills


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
