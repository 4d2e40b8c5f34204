"""Trying the geometry on places that it was not built from, to learn how far to trust it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from wivi.geometry.camera import Camera
from wivi.geometry.pose import wrap_angle
from wivi.landmarks.reconstruction import Reconstruction
from wivi.locate.propose import DISTINCT_M
from wivi.locate.search import find_fits, views_near
from wivi.locate.sight import Sight
from wivi.locate.verdict import GeometryErrors
from wivi.progress import progress
from wivi.survey.points import held_out_folds, reference_points
from wivi.survey.sample import Survey

MOST_QUERIES = 80
MIN_PLACED = 0.5
MARGIN = 1.25
"""A held-out sample is scored against its adjusted stance, which shares its corners' noise."""
CHI2_MEDIAN = np.array([1.386, 0.455])
"""With two degrees of freedom, and with one."""


@dataclass(frozen=True)
class Trial:
    placed_share: float
    median_error_m: float = np.nan
    errors: GeometryErrors | None = None
    """None if too few were placed."""


def try_held_out(
    survey: Survey, reconstruction: Reconstruction, rig: Mapping[str, Camera]
) -> Trial:
    samples = reconstruction.each("sample")
    points = reference_points(survey.poses)[1][samples]
    held_out = held_out_folds(points, np.zeros_like(points)) == 0
    if held_out.all() or not len((atlas := reconstruction.atlas(~held_out)).useful_views):
        return Trial(0.0)
    queries = np.random.default_rng(0).permutation(np.unique(samples[held_out]))[:MOST_QUERIES]
    placed = []
    for index in progress(queries.tolist(), "Trying held-out places"):
        sample, stance = survey.samples[index], reconstruction.stances[index]
        sight = Sight.through(sample.observation.frames, rig)
        for fit in find_fits(sight, atlas, views_near(atlas, sight, [sample.pose]))[:1]:
            error = fit.stance[:2] - stance[:2]
            if np.hypot(*error) < DISTINCT_M:
                position = error @ np.linalg.solve(fit.covariance[:2, :2], error)
                yaw = wrap_angle(fit.stance[2] - stance[2]) ** 2 / fit.covariance[2, 2]
                off_m = fit.pose.distance_to(sample.pose)
                placed.append((position, yaw, fit.support, fit.support / len(sight), off_m))
    placed_share = len(placed) / len(queries)
    if placed_share < MIN_PLACED:
        return Trial(placed_share)
    *chi2, support, share, error_m = np.median(placed, axis=0).tolist()
    position_scale, yaw_scale = (MARGIN * np.sqrt(np.maximum(chi2 / CHI2_MEDIAN, 1))).tolist()
    return Trial(placed_share, error_m, GeometryErrors(support, share, position_scale, yaw_scale))
