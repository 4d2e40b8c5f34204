"""Which of the survey's views to match a query with, and the distinct poses that they give."""

from collections.abc import Sequence

import numpy as np

from wivi.geometry.pose import Pose
from wivi.landmarks.atlas import Atlas
from wivi.locate.propose import DISTINCT_M, DISTINCT_RAD, propose
from wivi.locate.sight import Sight
from wivi.locate.verify import Fit, verify

VIEWS_PER_CAMERA = 8
SHORTLIST = 64
CROWD_M, CROWD_RAD = 1.0, 0.8
MOST_PROPOSALS = 6
MIN_SUPPORT = 15
RIVAL_SUPPORT = 0.55
DOUBT_WEIGHT, MAX_DOUBT = 0.2, 6.0
"""An unlikely place loses at most about one standard deviation of similarity."""


def likely_views(atlas: Atlas, similarity: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The views most like an image, by (survey images,) similarities and (views,) probabilities.

    No more than two come from one spot. Otherwise a well-surveyed place would crowd out its twin,
    and a rival that is never examined is a wrong pose given with confidence.
    """
    doubt = np.minimum(-np.log(probabilities / (probabilities.max() + 1e-12) + 1e-12), MAX_DOUBT)
    scores = (DOUBT_WEIGHT * similarity.std() * doubt - similarity[atlas.image])[atlas.useful_views]
    top = np.argpartition(scores, min(SHORTLIST, len(scores) - 1))[:SHORTLIST]
    views = atlas.useful_views[top[np.argsort(scores[top])]]
    centres, facing = atlas.centre[views], np.exp(1j * atlas.azimuth_rad[views])
    crowded = (np.abs(centres[:, None] - centres) < CROWD_M) & (
        np.abs(facing[:, None] - facing) < CROWD_RAD
    )
    return views[np.tril(crowded).sum(axis=1) <= 2][:VIEWS_PER_CAMERA]


def views_near(atlas: Atlas, sight: Sight, expected: Sequence[Pose]) -> list[np.ndarray]:
    """For each strip, the views around the poses."""
    cameras = (sight.cameras_at(pose.vector) for pose in expected)
    return list(np.hstack([atlas.index.nearest(*placed, 3) for placed in cameras]))


def find_fits(sight: Sight, atlas: Atlas, views: Sequence[np.ndarray]) -> list[Fit]:
    """Distinct verified poses that rival the best supported one, which is first."""
    fits: list[Fit] = []
    enough: float = MIN_SUPPORT
    for stance in propose(sight, atlas, views, MOST_PROPOSALS):
        fit = verify(sight, atlas, stance, enough)
        if fit and not any(_same(fit, other) for other in fits):
            fits.append(fit)
            enough = max(enough, RIVAL_SUPPORT * fit.support)
    return sorted((fit for fit in fits if fit.support >= enough), key=lambda fit: -fit.support)


def _same(fit: Fit, other: Fit) -> bool:
    near = fit.pose.distance_to(other.pose) < DISTINCT_M
    return near and abs(fit.pose.turn_to(other.pose)) < DISTINCT_RAD
