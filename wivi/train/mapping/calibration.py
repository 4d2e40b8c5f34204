"""A first calibration from the motion of the images, and cameras from their corrections."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from wivi.geometry.camera import Camera
from wivi.train.mapping.bundle_adjustment import residual_sizes
from wivi.train.mapping.keyframes import POSITION, RADIAL, ROTATION, TIME, Scene, bent
from wivi.train.mapping.tracks import Tracks, neighbours_of, two_view_tracks

MEASURED_SIGMA = np.array([0.05] * 3 + [0.03, 0.03, 0.02] + [0.05, 0.05, 0.02, 0.05])
"""Of the correction of a camera that the user has calibrated, or measured with a ruler."""
UNKNOWN_SIGMA = np.array([0.2] * 3 + [0.3, 0.3, 0.1] + [0.2, 0.1, 0.05, 0.05])
_USUAL_HEIGHT_M, _USUAL_FOCAL_WIDTHS = 0.75, 0.65
_PAIRS, _TOLERANCE_RAD = 120, 0.03
_FITS, _CLEARLY_BETTER = 0.55, 1.25
"""The share of matches that a good calibration explains, and the gain that replaces the user's."""
_LATE_S = np.arange(-0.2, 1.11, 0.05)


def guessed_camera(size: tuple[int, int]) -> Camera:
    """A level, forward camera with an ordinary lens."""
    focal = _USUAL_FOCAL_WIDTHS * max(size)
    intrinsics = focal, focal, (size[0] - 1) / 2, (size[1] - 1) / 2
    return Camera(size, intrinsics, xyz=(0.0, 0.0, _USUAL_HEIGHT_M))


def coarse_corrections(scene: Scene, guessed: np.ndarray) -> np.ndarray:
    """(cameras, CORRECTION_SIZE) from a grid search, for errors beyond a bundle adjustment's reach.

    Each camera's images must move as the labels say that the robot did. `guessed` (cameras,) says
    which cameras came with no calibration.
    """
    corrections = scene.corrections.copy()
    neighbours = neighbours_of(scene, same_camera=True)
    for camera in range(len(scene.cameras)):
        own = np.flatnonzero(scene.camera == camera)
        asked = set(own[:: max(len(own) // _PAIRS, 1)].tolist())
        some = [row if k in asked else row[:0] for k, row in enumerate(neighbours)]
        if len(tracks := two_view_tracks(scene, some, count=2)):
            corrections[camera] = _Search(scene, tracks, camera).best(bool(guessed[camera]))
    return corrections


class _Search:
    def __init__(self, scene: Scene, tracks: Tracks, camera: int) -> None:
        used, pairs = np.unique(np.c_[tracks.anchor, tracks.others], return_inverse=True)
        pairs = pairs.reshape(-1, 2)
        self._tracks = replace(tracks, anchor=pairs[:, 0], others=pairs[:, 1:])
        self._scene = replace(scene, keyframes=[scene.keyframes[k] for k in used])
        self._camera = camera
        self._side = scene.cameras[camera].base_from_optical[:3, 0]

    def best(self, guessed: bool) -> np.ndarray:
        given = best = np.array([0.0, 0.0, 0.0, self._scene.corrections[self._camera, TIME]])
        moving = self._scene.velocities.any()
        if moving:
            best = self._better(best, ([0, 0, 0, late_s] for late_s in _LATE_S), _CLEARLY_BETTER)
        if guessed or self._score(best) < _FITS:
            given = best
            yaws, zooms = np.arange(0, math.tau, math.tau / 16), (-0.4, -0.2, 0, 0.25, 0.6)
            best = self._better(
                best, ([y, 0, z, best[3]] for y, z in itertools.product(yaws, zooms))
            )
            for size, axis in itertools.product((1, 0.3), (1, 0, 2, 3) if moving else (1, 0, 2)):
                steps = size * np.outer(np.arange(-5, 6), np.diag([0.06, 0.12, 0.05, 0.1])[axis])
                best = self._better(best, best + steps)
            if not guessed:  # Noisy labels fit no calibration, and leave the user's alone.
                fits = self._score(best) >= _FITS
                best = self._better(given, [best], _CLEARLY_BETTER) if fits else given
        return self._correction(best)

    def _better(self, values: np.ndarray, others: Iterable, margin: float = 1.0) -> np.ndarray:
        best = max(map(np.array, others), key=self._score)
        return best if self._score(best) > margin * self._score(values) else values

    def _score(self, values: np.ndarray) -> float:
        corrections = self._scene.corrections.copy()
        corrections[self._camera] = self._correction(values)
        self._scene = scene = self._scene.moved(self._scene.poses, corrections)
        sizes = residual_sizes(scene, self._tracks, _TOLERANCE_RAD / 10)
        return float(np.nanmean(1 / (1 + (sizes / _TOLERANCE_RAD) ** 2)))

    def _correction(self, values: np.ndarray) -> np.ndarray:
        """From a yaw, a pitch, a change of the field of view and a time."""
        yaw, pitch, zoom, late_s = values
        turn = Rotation.from_rotvec([0, 0, yaw]) * Rotation.from_rotvec(pitch * self._side)
        return np.r_[turn.as_rotvec(), 0, 0, 0, zoom, 0, 0, late_s]


def corrected(camera: Camera, correction: np.ndarray) -> Camera:
    """The camera whose rays are the corrected ones."""
    turned = camera.turned(correction[ROTATION])
    turned = replace(turned, xyz=tuple((camera.xyz + correction[POSITION]).tolist()))
    if not correction[RADIAL].any():
        return turned
    pixels = np.stack(np.meshgrid(*np.linspace(0, np.array(camera.size) - 1, 15).T), axis=-1)
    pixels = pixels.reshape(-1, 2)
    rays = bent(camera.rays(pixels), correction[RADIAL])
    pixels, rays = pixels[rays[:, 2] > 0.1], rays[rays[:, 2] > 0.1]

    def with_lens(values: np.ndarray, fisheye: bool) -> Camera:
        same = fisheye == camera.fisheye
        distortion = np.zeros(4 if fisheye else max(5, len(camera.distortion) * same))
        if same:
            distortion[: len(camera.distortion)] = camera.distortion
        distortion[[0, 1, 2] if fisheye else [0, 1, 4]] += values[1:]
        fx, fy, cx, cy = camera.intrinsics
        intrinsics = float(fx * values[0]), float(fy * values[0]), cx, cy
        return replace(
            turned, intrinsics=intrinsics, distortion=tuple(distortion.tolist()), fisheye=fisheye
        )

    def fitted(fisheye: bool) -> tuple[float, Camera]:
        def errors_px(values: np.ndarray) -> np.ndarray:
            return np.r_[(with_lens(values, fisheye).project(rays) - pixels).ravel(), values[1:]]

        fit = least_squares(errors_px, [1 / (1 + correction[RADIAL][0]), 0, 0, 0])
        return math.sqrt(2 * fit.cost / len(rays)), with_lens(fit.x, fisheye)

    error_px, lens = fitted(camera.fisheye)
    # A polynomial on the image plane cannot follow a very wide lens.
    return lens if error_px < 0.5 else min((error_px, lens), fitted(True), key=lambda f: f[0])[1]


def change_in_words(name: str, given: Camera | None, found: Camera, late_s: float) -> str:
    """What training made of one camera, in degrees, centimetres and milliseconds."""
    late = [f"its images are stamped {1e3 * late_s:.0f} ms early"] if abs(late_s) > 0.005 else []
    if given is None:
        _, pitch_deg, yaw_deg = np.degrees(found.rpy)
        left, right = found.rays(np.array([[0, 0.5], [1, 0.5]]) * found.size)
        view = f"a field of view of {math.degrees(math.acos(left @ right)):.0f}°"
        parts = [f"a yaw of {yaw_deg:.1f}°", f"a pitch of {pitch_deg:.1f}°", view, *late]
        return f"Camera '{name}' had no calibration. The survey gives {'; '.join(parts)}."
    turn = found.base_from_optical[:3, :3] @ given.base_from_optical[:3, :3].T
    turn_deg = math.degrees(np.linalg.norm(cv2.Rodrigues(turn)[0]))
    shift_cm = 100 * math.dist(given.xyz, found.xyz)
    zoom = found.intrinsics[0] / given.intrinsics[0] - 1
    k1 = (*found.distortion, 0.0)[0] - (*given.distortion, 0.0)[0]
    parts = [f"it is turned by {turn_deg:.1f}°"] if turn_deg >= 0.1 else []
    parts += [f"it is moved by {shift_cm:.1f} cm"] if shift_cm >= 0.5 else []
    parts += [f"its focal length differs by {zoom:+.1%}"] if abs(zoom) >= 0.003 else []
    parts += [f"its first radial coefficient differs by {k1:+.3f}"] if abs(k1) >= 0.01 else []
    if not parts + late:
        return f"Camera '{name}': the survey confirms its calibration."
    return f"Camera '{name}' was corrected: {'; '.join(parts + late)}."
