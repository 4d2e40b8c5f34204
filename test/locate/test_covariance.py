import numpy as np
import pytest

from wivi.estimate import sigma_m
from wivi.locate.candidates import PoseCandidate
from wivi.locate.covariance import pose_covariance
from wivi.locate.refinement import ROBUST_SIGMAS, Matches, NoiseModel, products_of

NOISE = NoiseModel()
RANDOM = np.random.default_rng(0)
CABINET = RANDOM.uniform((2.0, -0.4, 0.1), (2.4, 0.4, 1.1), (60, 3))
WALLS = RANDOM.uniform((3.5, -3.0, 0.1), (6.0, 3.0, 2.5), (30, 3))


def candidate_from(points):
    centres, index, pose = (
        np.tile([0, 0, 0.7], (len(points), 1)),
        np.arange(len(points)),
        np.zeros(5),
    )
    rays = (points - centres) / np.linalg.norm(points - centres, axis=1, keepdims=True)
    inliers = Matches(index, 0 * index, rays, centres, points, np.full(len(points), 0.003))
    rows = inliers.linearised(pose)
    information = products_of(rows, ROBUST_SIGMAS)[:5, :5] + NOISE.prior
    return PoseCandidate(pose, information, inliers, rows, None)


def test_a_pose_from_one_piece_of_furniture_allows_for_its_having_moved():
    covariance = pose_covariance(candidate_from(CABINET), NOISE)
    assert 0.15 < sigma_m(covariance) < 0.4
    assert covariance[2, 2] ** 0.5 == pytest.approx(0.1, rel=0.2)


def test_a_pose_that_the_walls_confirm_stays_precise():
    covariance = pose_covariance(candidate_from(np.vstack([CABINET, WALLS])), NOISE)
    assert sigma_m(covariance) < 0.04
    assert covariance[2, 2] ** 0.5 < 0.01
