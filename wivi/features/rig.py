"""What the whole rig sees in one query."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wivi.errors import WiviError
from wivi.features.keypoints import Keypoints, Level, pyramid
from wivi.features.mercator import rays_of
from wivi.geometry.camera import Camera
from wivi.signals.frame import Frame, FrameError


@dataclass(frozen=True, eq=False)
class View:
    """One camera's image. Its bearings and rays are in the frame of the base at its capture."""

    frame: Frame
    calibration: Camera
    levels: list[Level]
    keypoints: Keypoints
    rays: np.ndarray
    """(keypoints, 3) float32 unit vectors."""

    @classmethod
    def of(cls, frame: Frame, calibration: Camera) -> View:
        grey = frame.grey()
        try:
            calibration = calibration.fitted((grey.shape[1], grey.shape[0]))
        except WiviError as error:
            raise FrameError(f"Camera '{frame.camera}': {error}", frame.camera) from error
        return cls._with(frame, calibration, pyramid(grey, calibration))

    @property
    def richness(self) -> float:
        """How much there is to recognise in the image."""
        return float(np.sqrt(self.keypoints.contrast).sum())

    def with_more_scales(self) -> View:
        """Adds the levels between the octaves, for a survey that stood nearer or farther."""
        between = pyramid(self.frame.grey(), self.calibration, between=True)
        return self._with(self.frame, self.calibration, self.levels + between)

    @classmethod
    def _with(cls, frame: Frame, calibration: Camera, levels: list[Level]) -> View:
        keypoints = Keypoints.join([level.keypoints for level in levels])
        rays = rays_of(keypoints.bearings).astype(np.float32)
        return cls(frame, calibration, levels, keypoints, rays)


class RigFeatures:
    """The keypoints of all views, end to end, in the frame of the base at the query's stamp."""

    def __init__(self, views: Sequence[View]) -> None:
        self.views = views
        offsets = np.array([view.frame.offset.matrix for view in views])
        self.turns = offsets[:, :3, :3]
        """(views, 3, 3) from the base at each capture."""
        mounts = np.array([view.calibration.base_from_optical for view in views])
        placed = offsets @ mounts
        self.centres = placed[:, :3, 3] - offsets[:, :3, 3] * (0, 0, 1)
        """(views, 3)."""
        self.azimuths_rad = np.arctan2(placed[:, 1, 2], placed[:, 0, 2])
        counts = [len(view.rays) for view in views]
        self.first = np.cumsum([0, *counts])
        """(views + 1,) where each view's keypoints start."""
        self.view = np.repeat(np.arange(len(views)), counts)
        pairs = zip(views, self.turns, strict=True)
        self.rays = np.concatenate([view.rays @ turn.T for view, turn in pairs])
        self.pixel_rad = np.concatenate([view.keypoints.pixel_rad for view in views])

    def __len__(self) -> int:
        return len(self.rays)
