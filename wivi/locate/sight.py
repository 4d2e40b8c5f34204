"""What the whole rig sees in one query."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from wivi.geometry.camera import Camera
from wivi.landmarks.bearings import sway_of
from wivi.landmarks.corners import find_corners
from wivi.landmarks.strip import Strip, unwarp
from wivi.signals.frame import Frame


class Sight:
    """The corners of all cameras, end to end, in the frame of the robot's base."""

    def __init__(self, strips: Sequence[Strip]) -> None:
        found = [find_corners(strip) for strip in strips]
        counts = [len(corners.bearings) for corners in found]
        self.strips = strips
        self.corners_of = np.split(np.arange(sum(counts)), np.cumsum(counts)[:-1])
        """For each strip, the indices of its corners."""
        self.strip = np.repeat(np.arange(len(strips)), counts)
        """For each corner, its strip."""
        self.bearings = np.concatenate([corners.bearings for corners in found])
        self.descriptors = np.concatenate([corners.descriptors for corners in found])
        self.sway = sway_of(self.bearings)
        self.centres = np.array([strip.centre for strip in strips])
        self.heights_m = np.array([strip.height_m for strip in strips])
        self.azimuths_rad = np.array([strip.azimuth_rad for strip in strips])

    @classmethod
    def through(cls, frames: Iterable[Frame], rig: Mapping[str, Camera]) -> "Sight":
        """Of the rig's cameras alone, each through its frame's calibration or else the rig's."""
        return cls([unwarp(f, f.calibration or rig[f.camera]) for f in frames if f.camera in rig])

    def __len__(self) -> int:
        return len(self.bearings)

    def richest(self, count: int) -> set[str]:
        """The cameras that have the most corners."""
        order = np.argsort([-len(corners) for corners in self.corners_of], kind="stable")
        return {self.strips[index].camera for index in order[:count]}

    def cameras_at(self, stance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(strips,) centres and azimuths in the map frame."""
        x, y, yaw = stance[:3]
        return x + 1j * y + np.exp(1j * yaw) * self.centres, yaw + self.azimuths_rad
