"""How uncertain a pose from landmarks is."""

import numpy as np

from wivi.locate.candidates import MIN_INLIERS, PoseCandidate
from wivi.locate.refinement import INLIER_SIGMAS, ROBUST_SIGMAS, NoiseModel, products_of

_OBJECT_RADIUS_M, _OBJECT_SHIFT_M, _OBJECT_TURN_RAD = 1.0, 0.15, 0.1
"""The size of a piece of furniture, and the standard deviations of its motion since the survey."""


def pose_covariance(candidate: PoseCandidate, noise: NoiseModel) -> np.ndarray:
    """(3, 3) against the landmarks. The error of the survey's labels is not included.

    The object with the central inliers may have been moved. That changes nothing where other
    inliers fix the pose too. A pose that rests on the object alone is only as sure as its place.
    """
    pose, xy = candidate.pose, candidate.inliers.points[:, :2]
    centre = xy[np.hypot(*(xy - np.sort(xy, axis=0)[len(xy) // 2]).T).argmin()]
    on_object = np.hypot(*(xy - centre).T) < _OBJECT_RADIUS_M
    of_object = products_of(candidate.rows * on_object, ROBUST_SIGMAS)[:5, :5]
    of_others = candidate.information - of_object

    # The pose that fits the object moves with it, as if the two were rigidly joined.
    x, y = pose[:2] - centre
    turn = _OBJECT_TURN_RAD * np.array([-y, x, 1, 0, 0])
    motion = np.outer(turn, turn) + np.diag([1, 1, 0, 0, 0]) * _OBJECT_SHIFT_M**2
    of_object = np.linalg.solve(np.eye(5) + of_object @ (motion / noise.scales), of_object)
    covariance = (np.linalg.inv(of_others + of_object) * noise.scales)[:3, :3]

    if np.count_nonzero(np.bincount(candidate.inliers.view) >= MIN_INLIERS) < 2:
        # More tilt than the base ever had means a knock, which may have turned the camera too.
        excess = pose[3:] @ pose[3:] - (INLIER_SIGMAS * noise.tilt_rad) ** 2
        covariance[2, 2] += max(excess, 0)
    return (covariance + covariance.T) / 2
