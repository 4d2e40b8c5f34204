"""The survey's images as keypoints, and where each was taken from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from wivi.features.keypoints import Keypoints, pyramid
from wivi.features.mercator import extent_of, rays_of
from wivi.features.thumbnails import thumbnail
from wivi.geometry.camera import Camera
from wivi.model.landmarks import quantised
from wivi.signals.frame import Frame
from wivi.survey.sample import Sample, offset_along

ROTATION, POSITION, RADIAL, TIME = slice(0, 3), slice(3, 6), slice(6, 9), 9
CORRECTION_SIZE = 10
"""A camera's correction: a rotation vector and a shift in the base's frame; the coefficients of
a, a^3 and a^5 that are added to a ray's angle a from the axis; and seconds added to its stamps."""


@dataclass(frozen=True, eq=False)
class Keyframe:
    sample: int
    image: int
    """Its index among the survey's images."""
    camera: int
    """Which of the survey's distinct cameras."""
    rays: np.ndarray
    """(N, 3) float32 unit vectors in the optical frame."""
    descriptors: np.ndarray
    """(N, DESCRIPTOR_SIZE) int8."""
    pixel_rad: np.ndarray
    contrast: np.ndarray
    trajectory: np.ndarray
    """(M, 4) seconds from the image's stamp, and x, y and yaw as seen from the sample's pose."""
    thumbnail: bytes

    @classmethod
    def of(
        cls, index: int, image: int, sample: Sample, frame: Frame, camera: int, calibration: Camera
    ) -> Keyframe:
        grey = frame.grey()
        calibration = calibration.fitted((grey.shape[1], grey.shape[0]))
        levels = pyramid(grey, calibration)
        found = Keypoints.join([level.keypoints for level in levels])
        rays = rays_of(found.bearings) @ calibration.base_from_optical[:3, :3]
        return cls(
            index,
            image,
            camera,
            rays.astype(np.float32),
            quantised(found.descriptors),
            found.pixel_rad,
            found.contrast,
            sample.trajectory_of(frame),
            thumbnail(levels[-1].image),
        )


@dataclass(frozen=True, eq=False)
class Scene:
    """Keyframes, with the poses of their samples and the corrections of their cameras."""

    keyframes: Sequence[Keyframe]
    cameras: Sequence[Camera]
    """The calibrations through which the keypoints were found."""
    poses: np.ndarray
    """(samples, 5) x, y, yaw, roll and pitch of the base."""
    corrections: np.ndarray
    """(cameras, CORRECTION_SIZE)."""

    @cached_property
    def sample(self) -> np.ndarray:
        """(keyframes,), as are the first axes of the properties below."""
        return np.array([keyframe.sample for keyframe in self.keyframes], int)

    @cached_property
    def camera(self) -> np.ndarray:
        return np.array([keyframe.camera for keyframe in self.keyframes], int)

    @cached_property
    def offsets(self) -> np.ndarray:
        """(3,) each: x, y and yaw of the base at capture, seen from the sample's pose."""
        return self._offsets(0.0)

    @cached_property
    def velocities(self) -> np.ndarray:
        """(3,) each: the derivatives of `offsets` by time."""
        return (self._offsets(0.05) - self._offsets(-0.05)) / 0.1

    @cached_property
    def map_from_base(self) -> np.ndarray:
        """(3, 3) each, at capture."""
        angles = self.poses[self.sample, 2:] + self.offsets[:, 2:] * (1, 0, 0)
        return Rotation.from_euler("ZYX", angles[:, [0, 2, 1]]).as_matrix()

    @cached_property
    def rotations(self) -> np.ndarray:
        """(3, 3) each, from the optical frame to the map."""
        mounts = np.array([camera.base_from_optical[:3, :3] for camera in self.cameras])
        mounts = Rotation.from_rotvec(self.corrections[:, ROTATION]).as_matrix() @ mounts
        return self.map_from_base @ mounts[self.camera]

    @cached_property
    def arms(self) -> np.ndarray:
        """(3,) each, from the base at capture to the camera, along the map's axes."""
        mounts = np.array([camera.xyz for camera in self.cameras]) + self.corrections[:, POSITION]
        return np.einsum("nij,nj->ni", self.map_from_base, mounts[self.camera])

    @cached_property
    def centres(self) -> np.ndarray:
        """(3,) each, in the map; z is the height above the floor."""
        return self.arms + self.in_map(self.offsets) + self.poses[self.sample, :3] * (1, 1, 0)

    @cached_property
    def azimuths_rad(self) -> np.ndarray:
        return np.arctan2(self.rotations[:, 1, 2], self.rotations[:, 0, 2])

    @cached_property
    def widths_rad(self) -> np.ndarray:
        """The horizontal field of view."""
        widths = [(extent_of(camera)[0] - extent_of(camera)[1])[0] for camera in self.cameras]
        return np.array(widths)[self.camera]

    def in_map(self, steps: np.ndarray) -> np.ndarray:
        """The x and y of (keyframes, 3) steps from the samples' poses, along the map's axes."""
        cos, sin = np.cos(self.poses[self.sample, 2]), np.sin(self.poses[self.sample, 2])
        x, y = steps[:, 0], steps[:, 1]
        return np.column_stack([cos * x - sin * y, sin * x + cos * y, np.zeros_like(x)])

    def rays_in_map(self, keyframes: np.ndarray, rays: np.ndarray) -> np.ndarray:
        """Corrects (..., N, 3) optical rays of (...,) keyframes, and turns them into the map."""
        radial = self.corrections[self.camera[keyframes], RADIAL].astype(np.float32)
        if radial.any():
            rays = bent(rays, radial[..., None, :])
        return rays @ self.rotations[keyframes].astype(np.float32).swapaxes(-1, -2)

    def moved(self, poses: np.ndarray, corrections: np.ndarray) -> Scene:
        scene = replace(self, poses=poses, corrections=corrections)
        kept = ["sample", "camera"]
        if np.array_equal(corrections[:, TIME], self.corrections[:, TIME]):
            kept += ["offsets", "velocities"]
        vars(scene).update({name: vars(self)[name] for name in kept if name in vars(self)})
        return scene

    def _offsets(self, later_s: float) -> np.ndarray:
        late_s = self.corrections[:, TIME] + later_s
        return np.array([offset_along(k.trajectory, late_s[k.camera]) for k in self.keyframes])


def bent(rays: np.ndarray, radial: np.ndarray) -> np.ndarray:
    """(..., 3) unit rays in the optical frame, after the (..., 3) radial part of a correction."""
    sine = np.hypot(rays[..., 0], rays[..., 1]) + 1e-9
    angle = np.arctan2(sine, rays[..., 2])
    square = angle * angle
    angle = angle * (1 + radial[..., 0] + square * (radial[..., 1] + square * radial[..., 2]))
    scale = np.sin(angle) / sine
    return np.stack([rays[..., 0] * scale, rays[..., 1] * scale, np.cos(angle)], axis=-1)
