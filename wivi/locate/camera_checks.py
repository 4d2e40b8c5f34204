"""How each camera agrees with a pose that the whole rig has given."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from wivi.estimate import CameraCheck
from wivi.features.rig import RigFeatures
from wivi.locate.candidates import MIN_INLIERS, planar
from wivi.locate.refinement import (
    INLIER_SIGMAS,
    Matches,
    in_base,
    products_of,
    stepped,
)
from wivi.locate.search import Examined, Landmarks

_WIDE_RAD = 0.25
"""The largest turn of a camera on its mount that is found."""
_SUSPECT_SHARE = 0.5
"""Of the best camera's share of confirmed landmarks."""
_BY_TURN = [3, 4, 2]
"""The pose's roll, pitch and yaw, which are turns about the base's x, y and z."""


def check_cameras(
    features: RigFeatures, landmarks: Landmarks, examined: Examined, with_poses: bool
) -> tuple[dict[str, CameraCheck], dict[str, str]]:
    """The checks, and a sentence on each camera that fits only after a turn on its mount."""
    candidate, counts, noise = examined.candidate, examined.verification.counts, landmarks.noise
    checks, faults = {}, {}
    shares = examined.verification.shares
    for index, view in enumerate(features.views):
        name, own = view.frame.camera, np.flatnonzero(candidate.inliers.view == index)
        expected, confirmed = counts[index].round().astype(int).tolist()
        checks[name] = CameraCheck(expected, confirmed)
        if shares[index] < _SUSPECT_SHARE * shares.max():
            wide = candidate.projection.matches(features, [index], _WIDE_RAD)
            turn_rad = _turn_that_fits(wide, candidate.pose, 2 * (len(own) + MIN_INLIERS))
            if turn_rad is not None:
                checks[name] = CameraCheck(expected, confirmed, turn_rad)
                turn_deg = math.degrees(np.linalg.norm(turn_rad))
                faults[name] = f"Camera '{name}' seems turned by {turn_deg:.1f}° on its mount."
                continue
        if with_poses and len(own) >= MIN_INLIERS:
            products = products_of(candidate.rows.take(own, 2), INLIER_SIGMAS)
            turning = np.linalg.inv(products[np.ix_(_BY_TURN, _BY_TURN)] + np.eye(3))
            covariance = np.linalg.inv(products[:5, :5] + noise.prior) * noise.scales
            checks[name] = CameraCheck(
                expected,
                confirmed,
                -turning @ products[_BY_TURN, 5],
                planar(stepped(candidate.pose, products, noise)),
                covariance[:3, :3],
            )
    return checks, faults


def _turn_that_fits(matches: Matches, pose: np.ndarray, enough: int) -> np.ndarray | None:
    """The rotation vector that takes `enough` rays onto their landmarks."""
    if len(matches) < enough:
        return None
    wanted = in_base(matches.points, pose) - matches.centres
    wanted /= np.linalg.norm(wanted, axis=1, keepdims=True)
    pairs = np.random.default_rng(0).integers(len(matches), size=(48, 2))

    def frames(rays: np.ndarray) -> np.ndarray:
        first, normal = rays[pairs[:, 0]], np.cross(rays[pairs[:, 0]], rays[pairs[:, 1]])
        normal /= np.linalg.norm(normal, axis=1, keepdims=True) + 1e-9
        return np.stack([first, normal, np.cross(first, normal)], axis=1)

    turned = matches.rays @ (frames(matches.rays).swapaxes(1, 2) @ frames(wanted))
    agree = np.linalg.norm(turned - wanted, axis=2) < INLIER_SIGMAS * matches.sigma_rad
    best = agree[agree.sum(axis=1).argmax()]
    if len(np.unique(matches.keypoint[best])) < enough:
        return None
    return Rotation.align_vectors(wanted[best], matches.rays[best])[0].as_rotvec()
