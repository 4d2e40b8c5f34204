"""Bundle adjustment: poses and calibrations, moved until the images agree with each other.

The labels hold the result in the map frame, and the user's calibration is a prior. Each track's
inverse range is solved in closed form and eliminated (variable projection, by a Schur complement).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from wivi.train.mapping.keyframes import (
    CORRECTION_SIZE,
    POSITION,
    RADIAL,
    ROTATION,
    TIME,
    Scene,
)
from wivi.train.mapping.tracks import MAX_INVERSE_RANGE, MIN_INVERSE_RANGE, Tracks

_SLIP_SIGMAS = 4.0
"""A label that the images contradict by more is a slip of SLAM, and loses its hold."""
_USUAL_INVERSE_RANGE, _INVERSE_RANGE_SIGMA = 0.3, 0.5
_SHARED_NOISE = 2.5
"""Widens the noise of a keypoint, which is counted again by every keyframe that saw it."""
_MAX_NOISE_RAD = 0.005
"""Larger residuals come from the poses, and do not make the keypoints count for less."""
_TRACKS_AT_ONCE = 80_000


@dataclass(frozen=True, eq=False)
class Priors:
    labels: np.ndarray
    """(samples, 5) x, y, yaw, roll and pitch."""
    label_sigma: np.ndarray
    """(5,)."""
    corrections: np.ndarray
    """(cameras, CORRECTION_SIZE) those that lead back to the user's calibration."""
    correction_sigma: np.ndarray


class Residuals:
    """How far each track's landmark lies from its neighbours' rays. Arrays are (A, K, M, ...)."""

    def __init__(self, scene: Scene, tracks: Tracks, noise_rad: float) -> None:
        self.rays = scene.rays_in_map(tracks.anchor, tracks.rays)[:, None]
        self.theirs = theirs = scene.rays_in_map(tracks.others, tracks.other_rays)
        baselines = scene.centres[tracks.anchor, None] - scene.centres[tracks.others]
        self.baselines = baselines.astype(np.float32)
        x, y, z = np.moveaxis(theirs, -1, 0)
        flat = np.sqrt(x * x + y * y) + 1e-9
        self.tangents = np.stack(
            [-y / flat, x / flat, 0 * x, -x * z / flat, -y * z / flat, flat], axis=-1
        ).reshape(*x.shape, 2, 3)
        """(..., 2, 3) two directions across each neighbour's ray."""
        at_infinity = np.einsum("akmij,amj->akmi", self.tangents, self.rays[:, 0])
        lever = (self.tangents.reshape(*x.shape[:2], -1, 3) @ self.baselines[..., None]).reshape(
            at_infinity.shape
        )
        squares, products = _sum2(lever * lever), _sum2(lever * at_infinity)
        along = np.einsum("akmi,ami->akm", theirs, self.rays[:, 0])
        ahead = (theirs @ self.baselines[..., None])[..., 0]
        angle = np.arccos(tracks.other_rays[..., 2].clip(-1, 1))
        self.zooms = np.stack([np.ones_like(angle), 2 * angle**2, 3 * angle**4], axis=-1)
        """(..., 3) how the radial correction magnifies the image at each neighbour's ray."""
        radial = scene.corrections[scene.camera[tracks.others], RADIAL].astype(np.float32)
        # Errors count at the image's own scale. Otherwise a narrower lens would always fit better.
        self.zoom = (1 + (self.zooms @ radial[..., None])[..., 0]).clip(0.3)
        self.sigma = min(noise_rad, _MAX_NOISE_RAD) * tracks.coarseness[:, None]
        self.pull = pull = (noise_rad * tracks.coarseness / _INVERSE_RANGE_SIGMA) ** 2
        weight = tracks.seen.astype(np.float32)
        for _ in range(2):
            free = pull * _USUAL_INVERSE_RANGE - (weight * products).sum(axis=1)
            free /= pull + (weight * squares).sum(axis=1)
            self.inverse_range = free.clip(MIN_INVERSE_RANGE, MAX_INVERSE_RANGE)[:, None]
            self.depth = (along + self.inverse_range * ahead).clip(0.2)
            self.errors = at_infinity + self.inverse_range[..., None] * lever
            self.errors /= self.depth[..., None]
            self.sizes = np.sqrt(_sum2(self.errors**2)) / (tracks.coarseness[:, None] * self.zoom)
            # Between Cauchy's loss and Geman and McClure's: wrong matches must lose all pull.
            weight = tracks.seen * (1 + (self.sizes / (2.5 * noise_rad)) ** 2) ** -1.5
        self.weight = weight.astype(np.float32)
        self.by_range = (lever - self.errors * ahead[..., None]) / self.depth[..., None]
        self.bounded = free != self.inverse_range[:, 0]
        """(A, M) whether the range is at one of its limits, and so does not move."""


def residual_sizes(scene: Scene, tracks: Tracks, noise_rad: float) -> np.ndarray:
    """(A, K, M) radians at the full scale; NaN where a track was not seen."""
    sizes = [Residuals(scene, part, noise_rad).sizes for part in _chunks(tracks)]
    return np.where(tracks.seen, np.concatenate(sizes), np.nan)


class Step:
    """One reweighted Gauss-Newton step."""

    def __init__(self, scene: Scene, tracks: Tracks, priors: Priors, noise_rad: float) -> None:
        self._poses = poses = scene.poses.size
        by_pose, by_correction = _keyframe_derivatives(scene)
        size = poses + scene.corrections.size
        hessian, gradient, sizes = [], np.zeros(size), []
        for part in _chunks(tracks):
            residuals = Residuals(scene, part, noise_rad)
            sizes.append(residuals.sizes[part.seen])
            keyframes = np.column_stack([part.anchor, part.others])
            local = _local_equations(scene, part, residuals)
            block, slope = _assemble(scene, keyframes, *local, by_pose, by_correction)
            hessian.append(block)
            gradient += slope
        self.noise_rad = float(np.median(np.concatenate(sizes)))
        """The median residual before the step."""

        moved = scene.poses - priors.labels
        slip = ((moved / priors.label_sigma / _SLIP_SIGMAS) ** 2).sum(axis=1, keepdims=True)
        self._hold = (1 / priors.label_sigma**2 / (1 + slip)).ravel()
        prior = np.r_[self._hold, 1 / priors.correction_sigma.ravel() ** 2]
        gradient += prior * np.r_[moved.ravel(), (scene.corrections - priors.corrections).ravel()]
        total = (sum(hessian[1:], hessian[0]) + sparse.diags(prior)).tocsc()
        # The few corrections touch every pose, so they are eliminated last, as a dense block.
        self._factors = splu(total[:poses, :poses], "MMD_AT_PLUS_A", diag_pivot_thresh=0)
        coupling = total[:poses, poses:].toarray()
        self._follow = self._factors.solve(coupling)
        self.correction_covariance = np.linalg.inv(
            total[poses:, poses:].toarray() - coupling.T @ self._follow
        )
        step = self._solve(-gradient[:, None])[:, 0]
        self.scene = scene.moved(
            scene.poses + step[:poses].reshape(scene.poses.shape),
            scene.corrections + step[poses:].reshape(scene.corrections.shape),
        )

    def response(self, label_errors: np.ndarray) -> np.ndarray:
        """How (samples, 5, draws) errors in the labels would move the poses."""
        pull = self._hold[:, None] * label_errors.reshape(self._poses, -1)
        pull = np.pad(pull, [(0, len(self.correction_covariance)), (0, 0)])
        return self._solve(pull)[: self._poses].reshape(label_errors.shape)

    def _solve(self, right: np.ndarray) -> np.ndarray:
        for_poses = right[: self._poses]
        reduced = right[self._poses :] - self._follow.T @ for_poses
        corrections = self.correction_covariance @ reduced
        return np.vstack([self._factors.solve(for_poses) - self._follow @ corrections, corrections])


def _local_equations(
    scene: Scene, tracks: Tracks, residuals: Residuals
) -> tuple[np.ndarray, np.ndarray]:
    """Each anchor's Hessian and gradient, over nine unknowns for it and for each neighbour.

    They are the camera's rotation and its centre, in the map, and its radial correction.
    """
    anchors, count, _ = tracks.seen.shape
    scale = (np.sqrt(residuals.weight) / (_SHARED_NOISE * residuals.sigma * residuals.zoom))[
        ..., None
    ]
    theirs = residuals.tangents * scale[..., None]
    own = theirs / residuals.depth[..., None, None]
    outward, powers = _radial_derivatives(scene, tracks.anchor, tracks.rays)
    their_outward, their_powers = _radial_derivatives(scene, tracks.others, tracks.other_rays)
    rows = np.empty((*theirs.shape[:-1], 19), np.float32)
    rows[..., 0:3] = np.cross(residuals.rays[..., None, :], own)
    rows[..., 3:6] = own * residuals.inverse_range[..., None, None]
    rows[..., 6:9] = (
        np.einsum("akmij,amj->akmi", own, outward)[..., None] * powers[:, None, :, None]
    )
    rows[..., 0, 9:12], rows[..., 1, 9:12] = -theirs[..., 1, :], theirs[..., 0, :]
    rows[..., 12:15] = -rows[..., 3:6]
    along = np.einsum("akmij,akmj->akmi", theirs, their_outward)
    rows[..., 15:18] = -along[..., None] * their_powers[..., None, :]
    rows[..., 18] = residuals.errors * scale
    rows[..., 15:18] -= rows[..., 18:] * (residuals.zooms / residuals.zoom[..., None])[..., None, :]
    flat = rows.reshape(anchors, count, -1, 19)
    products = (flat.swapaxes(2, 3) @ flat).astype(float)

    by_range = residuals.by_range * scale
    coupled = np.einsum("akmi,akmij->amkj", by_range, rows)
    stiffness = _sum2(by_range**2).sum(axis=1)
    stiffness += residuals.pull / (_SHARED_NOISE * residuals.sigma[:, 0]) ** 2
    shared = coupled.sum(axis=2)
    coupling = np.concatenate(
        [shared[..., :9], coupled[..., 9:18].reshape(*shared.shape[:2], -1), shared[..., 18:]], -1
    ) * (~residuals.bounded / np.sqrt(stiffness))[..., None].astype(float)
    total = -coupling.swapaxes(1, 2) @ coupling
    for k in range(count):
        at = np.r_[:9, 9 * k + 9 : 9 * k + 18, -1]
        total[:, at[:, None], at] += products[:, k]
    return total[:, :-1, :-1], total[:, :-1, -1]


def _assemble(
    scene: Scene,
    keyframes: np.ndarray,
    hessians: np.ndarray,
    gradients: np.ndarray,
    by_pose: np.ndarray,
    by_correction: np.ndarray,
) -> tuple[sparse.csr_array, np.ndarray]:
    """Turns the equations over (A, K + 1) keyframes into equations over poses and corrections."""
    anchors, count = keyframes.shape
    poses, corrections, own = scene.poses.size, scene.corrections.size, 5 * count
    chain = np.zeros((anchors, count, 9, own + corrections))
    for k, chosen in enumerate(keyframes.T):
        chain[:, k, :, 5 * k : 5 * k + 5] = by_pose[chosen]
        columns = own + CORRECTION_SIZE * scene.camera[chosen, None] + np.arange(CORRECTION_SIZE)
        chain[np.arange(anchors)[:, None], k, :, columns] = by_correction[chosen].swapaxes(1, 2)
    chain = chain.reshape(anchors, 9 * count, -1)
    blocks, slopes = chain.swapaxes(1, 2) @ hessians @ chain, (gradients[:, None] @ chain)[:, 0]

    samples, samples_in_all = scene.sample[keyframes], len(scene.poses)
    pairs = (samples[:, :, None] * samples_in_all + samples[:, None]).ravel()
    pairs, pair = np.unique(pairs, return_inverse=True)
    by_pair = blocks[:, :own, :own].reshape(anchors, count, 5, count, 5).swapaxes(2, 3)
    summed = (_summing(pair, len(pairs)) @ by_pair.reshape(-1, 25)).reshape(-1, 5, 5)
    starts = np.searchsorted(pairs // samples_in_all, np.arange(samples_in_all + 1))
    among_poses = sparse.bsr_array((summed, pairs % samples_in_all, starts), (poses, poses))
    to_poses = _summing((5 * samples[..., None] + np.arange(5)).ravel(), poses)
    coupling = sparse.csr_array(to_poses @ blocks[:, :own, own:].reshape(-1, corrections))
    among_corrections = sparse.csr_array(blocks[:, own:, own:].sum(axis=0))
    hessian = sparse.bmat([[among_poses, coupling], [coupling.T, among_corrections]], "csr")
    return hessian, np.r_[to_poses @ slopes[:, :own].ravel(), slopes[:, own:].sum(axis=0)]


def _keyframe_derivatives(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """Of each keyframe's nine unknowns: (keyframes, 9, 5) by its pose, and by its correction."""
    base, up = scene.map_from_base, np.array([0.0, 0.0, 1.0])
    by_pose = np.zeros((len(base), 9, 5))
    by_pose[:, 3, 0] = by_pose[:, 4, 1] = by_pose[:, 2, 2] = 1
    by_pose[:, :3, 3:] = base[:, :, :2]
    by_pose[:, 3:6, 2:] = np.cross(by_pose[:, :3, 2:], scene.arms[..., None], axis=1)
    by_pose[:, 3:6, 2] += np.cross(up, scene.in_map(scene.offsets))
    by_correction = np.zeros((len(base), 9, CORRECTION_SIZE))
    by_correction[:, :3, ROTATION] = by_correction[:, 3:6, POSITION] = base
    by_correction[:, 6:, RADIAL] = np.eye(3)
    by_correction[:, :3, TIME] = turning = scene.velocities[:, 2:] * up
    by_correction[:, 3:6, TIME] = scene.in_map(scene.velocities) + np.cross(turning, scene.arms)
    return by_pose, by_correction


def _radial_derivatives(
    scene: Scene, keyframes: np.ndarray, rays: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For (..., N, 3) optical rays: the direction away from the axis, in the map; a, a^3, a^5."""
    x, y, z = np.moveaxis(rays, -1, 0)
    sine = np.sqrt(x * x + y * y) + 1e-9
    angle = np.arctan2(sine, z)
    outward = np.stack([x * z / sine, y * z / sine, -sine], axis=-1)
    cube = angle * angle * angle
    turned = outward @ scene.rotations[keyframes].astype(np.float32).swapaxes(-1, -2)
    return turned, np.stack([angle, cube, cube * angle * angle], axis=-1)


def _chunks(tracks: Tracks) -> list[Tracks]:
    size = max(_TRACKS_AT_ONCE // tracks.seen[0].size, 1)
    return [tracks[start : start + size] for start in range(0, len(tracks), size)]


def _summing(groups: np.ndarray, count: int) -> sparse.csr_array:
    """(count, N): adds up the rows of each group."""
    entries = np.ones(len(groups)), (groups, np.arange(len(groups)))
    return sparse.csr_array(entries, (count, len(groups)))


def _sum2(values: np.ndarray) -> np.ndarray:
    return values[..., 0] + values[..., 1]
