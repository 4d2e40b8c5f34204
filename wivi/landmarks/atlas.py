"""The survey's views and their landmarks in the map frame, as a model stores them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from wivi.landmarks.strip import Strip
from wivi.landmarks.views import ViewIndex

PICTURE_SCALE = 0.5
CACHED_PICTURES = 512
DESCRIPTOR_SCALE = 255.0
"""No part of a unit descriptor exceeds a half in practice, so this fits it in a signed byte."""


@dataclass(frozen=True, eq=False)
class Atlas:
    image: np.ndarray
    """(views,) which of the survey's images each view is, counted through all its samples."""
    centre: np.ndarray
    height_m: np.ndarray
    """Above the robot's base, as for landmarks."""
    floor_z: np.ndarray
    azimuth_rad: np.ndarray
    corner: np.ndarray
    """The bearing of the picture's top left pixel."""
    yaw_rad: np.ndarray
    sway: np.ndarray
    """(views, 2) roll and pitch of the base."""
    drift_variance: np.ndarray
    """(views, 3) of the base's x, y and yaw against the true map frame."""
    travelled_m: np.ndarray
    """How far the survey had come; tells its passes through one place apart."""
    picture_size: np.ndarray
    """Columns + i rows."""
    first_landmark: np.ndarray
    """(views + 1,) where each view's landmarks start in the next three."""
    landmark_xy: np.ndarray
    landmark_height_m: np.ndarray
    descriptors: np.ndarray
    """(landmarks, DESCRIPTOR_SIZE) int8."""
    first_byte: np.ndarray
    """(views + 1,) where each view's JPEG starts in `pictures`."""
    pictures: np.ndarray

    @cached_property
    def useful_views(self) -> np.ndarray:
        """Those that have landmarks."""
        return np.flatnonzero(np.diff(self.first_landmark))

    @cached_property
    def index(self) -> ViewIndex:
        return ViewIndex(self.centre, self.azimuth_rad, self.useful_views)

    def landmarks_of(self, views: np.ndarray) -> np.ndarray:
        first, counts = self.first_landmark[views], self.counts(views)
        return np.arange(counts.sum()) + np.repeat(first - counts.cumsum() + counts, counts)

    def counts(self, views: np.ndarray) -> np.ndarray:
        return self.first_landmark[views + 1] - self.first_landmark[views]

    def similarity(self, landmarks: np.ndarray, descriptors: np.ndarray) -> np.ndarray:
        """(landmarks, N) cosines with (N, DESCRIPTOR_SIZE) unit descriptors."""
        return self.descriptors[landmarks].astype(np.float32) @ (descriptors.T / DESCRIPTOR_SCALE)

    @cached_property
    def picture(self) -> Callable[[int], np.ndarray]:
        """From a view to what `picture_of` gave for its strip. Recent ones stay decoded."""
        jpegs = np.split(self.pictures, self.first_byte[1:-1])
        return lru_cache(CACHED_PICTURES)(lambda view: cv2.imdecode(jpegs[view], cv2.IMREAD_COLOR))


def picture_of(strip: Strip) -> np.ndarray:
    """A strip at PICTURE_SCALE."""
    return cv2.pyrDown(strip.rgb)
