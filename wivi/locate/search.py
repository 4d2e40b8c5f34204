"""Which of the survey's views to match a query with, and the distinct poses that they give."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from wivi.geometry.pose import Pose, wrap_angle
from wivi.landmarks.atlas import Atlas
from wivi.locate.propose import DISTINCT_M, DISTINCT_RAD, propose
from wivi.locate.sight import Sight
from wivi.locate.verify import Fit, verify

SHORTLIST = 96
CROWD_M, CROWD_RAD = 1.0, 0.8
MOST_PROPOSALS = MOST_RIVALS = 6
RIVAL_MERIT = 0.55
DOUBT_WEIGHT, MAX_DOUBT = 0.2, 6.0
"""An unlikely place loses at most about one standard deviation of similarity."""


def likely_views(atlas: Atlas, similarity: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Views, best first, by (survey images,) similarities and (views,) probabilities.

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
    return views[np.tril(crowded).sum(axis=1) <= 2]


def views_near(atlas: Atlas, sight: Sight, expected: Sequence[Pose]) -> list[np.ndarray]:
    """For each strip, the views around the poses."""
    cameras = (sight.cameras_at(pose.vector) for pose in expected)
    return list(np.hstack([atlas.index.nearest(*placed, 3) for placed in cameras]))


def find_fits(
    sight: Sight, atlas: Atlas, views: Sequence[np.ndarray], known: Sequence[Fit] = ()
) -> list[Fit]:
    """The fits that matching each strip with its `views` gives, together with the known ones."""
    return verified(sight, atlas, propose(sight, atlas, views, MOST_PROPOSALS), known)


def verified(
    sight: Sight, atlas: Atlas, stances: Iterable[np.ndarray], known: Sequence[Fit] = ()
) -> list[Fit]:
    """Distinct fits that rival the best one, which is first."""
    fits = list(known)

    def enough() -> float:
        return RIVAL_MERIT * max((fit.merit for fit in fits), default=0)

    def is_new(stance: np.ndarray) -> bool:
        return not any(same_place(stance, fit.stance) for fit in fits)

    for stance in filter(is_new, stances):
        if (fit := verify(sight, atlas, stance, enough())) and is_new(fit.stance):
            fits.append(fit)
    fits.sort(key=lambda fit: -fit.merit)
    return [fit for fit in fits[:MOST_RIVALS] if fit.merit >= enough()]


def same_place(stance: np.ndarray, other: np.ndarray) -> bool:
    x, y, turn = (stance - other)[:3].tolist()
    return math.hypot(x, y) < DISTINCT_M and abs(wrap_angle(turn)) < DISTINCT_RAD
