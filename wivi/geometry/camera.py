"""A calibrated camera and its place on the robot."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any

import cv2
import numpy as np
from transforms3d.euler import euler2mat, mat2euler

from wivi.errors import WiviError

# The optical frame has z forward and y down; the link has x forward and z up (REP 103).
LINK_FROM_OPTICAL = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])

DISTORTION_LENGTHS = (0, 4, 5, 8, 12, 14)

_UNDISTORT_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 0.01)


@dataclass(frozen=True)
class Camera:
    """One entry of rig.yaml. `xyz` and `rpy` place the camera's link on the robot's base."""

    size: tuple[int, int]
    """Width and height in pixels."""
    intrinsics: tuple[float, float, float, float]
    """fx, fy, cx, cy."""
    distortion: tuple[float, ...] = ()
    """OpenCV's coefficients: as many as one of DISTORTION_LENGTHS, or the 4 of a fisheye."""
    xyz: tuple[float, float, float] = (0.0, 0.0, 0.0)
    rpy: tuple[float, float, float] = (0.0, 0.0, 0.0)
    fisheye: bool = False
    """Whether the lens is `equidistant`, rather than `plumb_bob` or `rational_polynomial`."""

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Camera:
        """Reverses `dataclasses.asdict` after a trip through JSON."""
        values: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()
        }
        return cls(**values)

    @cached_property
    def matrix(self) -> np.ndarray:
        """(3, 3) camera matrix, K."""
        fx, fy, cx, cy = self.intrinsics
        return np.array([[fx, 0.0, cx], [0.0, fy, cy], [0.0, 0.0, 1.0]])

    @cached_property
    def base_from_optical(self) -> np.ndarray:
        """(4, 4) transform."""
        transform = np.eye(4)
        transform[:3, :3] = euler2mat(*self.rpy) @ LINK_FROM_OPTICAL
        transform[:3, 3] = self.xyz
        return transform

    def resized(self, size: tuple[int, int]) -> Camera:
        """The same camera, for its images scaled to `size`."""
        sx, sy = size[0] / self.size[0], size[1] / self.size[1]
        fx, fy, cx, cy = self.intrinsics
        intrinsics = (fx * sx, fy * sy, (cx + 0.5) * sx - 0.5, (cy + 0.5) * sy - 0.5)
        return replace(self, size=size, intrinsics=intrinsics)

    def checked(self) -> Camera:
        """Itself. Raises WiviError if no real camera on a robot has these values."""
        (fx, fy, cx, cy), (width, height) = self.intrinsics, self.size
        if not 1 <= min(self.size) <= max(self.size) <= 100_000:
            raise WiviError(f"its size is {width:g} x {height:g} pixels, which cannot be.")
        if not (width / 10 <= fx <= 50 * width and fx / 4 <= fy <= 4 * fx):
            raise WiviError(
                f"its focal lengths are {fx:g} and {fy:g}, which no lens has at width {width}. "
                "They are in pixels, and usually between half and twice the width."
            )
        if not (abs(cx - width / 2) <= 2 * width and abs(cy - height / 2) <= 2 * height):
            raise WiviError(f"its principal point, ({cx:g}, {cy:g}), is far outside the image.")
        if not np.linalg.norm(self.xyz) <= 20:
            raise WiviError(f"its place on the robot is {self.xyz}. Give it in metres.")
        return self

    def is_close(self, other: Camera) -> bool:
        """Whether the two differ only by rounding, or by the size of their images."""
        if self == other or math.dist(self.xyz, other.xyz) > 1e-3:
            return self == other
        scaled = other.resized(self.size).intrinsics
        lenses = zip_longest(self.distortion, other.distortion, fillvalue=0.0)
        return (
            self.fisheye == other.fisheye
            and math.dist(self.intrinsics, scaled) < 0.05
            and all(abs(ours - theirs) < 1e-4 for ours, theirs in lenses)
            and np.abs(self.base_from_optical - other.base_from_optical).max() < 1e-3
        )

    def turned(self, rotation_rad: np.ndarray) -> Camera:
        """The same camera after a turn on its mount, by a rotation vector in the base's frame."""
        turn = cv2.Rodrigues(np.asarray(rotation_rad, float))[0]
        roll, pitch, yaw = mat2euler(turn @ euler2mat(*self.rpy))
        return replace(self, rpy=(roll, pitch, yaw))

    def fitted(self, size: tuple[int, int]) -> Camera:
        """The calibration for images of this size. They may have been scaled, but not cropped."""
        if abs(size[0] * self.size[1] / (size[1] * self.size[0]) - 1) > 0.01:
            raise WiviError(
                "its images are {} x {}, but it was calibrated at {} x {}, another shape. ".format(
                    *size, *self.size
                )
                + "Correct its camera_info, or a rig.yaml among the recording's files."
            )
        return self.checked() if size == self.size else self.checked().resized(size)

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """(N, 2) pixels to (N, 3) unit directions in the optical frame."""
        pixels = np.asarray(pixels, float).reshape(-1, 2)
        if len(pixels) and self.fisheye:
            plane = cv2.fisheye.undistortPoints(pixels[:, None], self.matrix, self._coefficients)
        elif len(pixels) and any(self.distortion):
            plane = cv2.undistortImagePoints(
                pixels[:, None], self.matrix, self._coefficients, None, _UNDISTORT_UNTIL
            )
            plane = (plane - self.intrinsics[2:]) / self.intrinsics[:2]
        else:
            plane = (pixels - self.intrinsics[2:]) / self.intrinsics[:2]
        rays = np.column_stack([plane.reshape(-1, 2), np.ones(len(pixels))])
        return rays / np.linalg.norm(rays, axis=1, keepdims=True)

    def project(self, points: np.ndarray) -> np.ndarray:
        """(N, 3) points in front of the camera, in the optical frame, to (N, 2) pixels."""
        if not len(points) or not (self.fisheye or any(self.distortion)):
            return points[:, :2] / points[:, 2:] * self.intrinsics[:2] + self.intrinsics[2:]
        project = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        still = np.zeros(3)
        points = np.ascontiguousarray(points, float)[:, None]
        return project(points, still, still, self.matrix, self._coefficients)[0].reshape(-1, 2)

    @cached_property
    def _coefficients(self) -> np.ndarray:
        return np.array(self.distortion or (0.0,) * 4, float)
