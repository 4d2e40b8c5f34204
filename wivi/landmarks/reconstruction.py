"""From the survey's shots and labels to its atlas."""

import numpy as np

from wivi.landmarks.adjust import Step
from wivi.landmarks.atlas import DESCRIPTOR_SCALE, Atlas
from wivi.landmarks.bearings import in_map
from wivi.landmarks.corners import MAX_CORNERS
from wivi.landmarks.drift import drift_variance
from wivi.landmarks.shots import Shot
from wivi.landmarks.sightings import Sightings
from wivi.landmarks.triangulate import Tracks, triangulate
from wivi.landmarks.views import ViewIndex, Viewpoints

ROUNDS_RAD = (0.06, 0.02)
"""Matching tolerates the labels' noise at first, and less once the stances are adjusted."""
STEPS_PER_ROUND = 4
CORNERS_TO_ADJUST = 40
FINAL_TOLERANCE_RAD = 0.008


class Reconstruction:
    """The stances at which the shots agree with each other and with (samples, 4) poses."""

    def __init__(self, shots: list[Shot], poses: np.ndarray) -> None:
        self.shots, self._floor_z = shots, poses[:, 3]
        self._viewpoints = Viewpoints(*map(self.each, ["sample", "centre", "height_m"]))
        labels = self.stances = np.pad(np.nan_to_num(poses[:, :3]), [(0, 0), (0, 2)])
        self._all = np.ones(len(shots), bool)
        step = None
        for tolerance_rad in ROUNDS_RAD:
            tracks = self._tracks(self._all, tolerance_rad, CORNERS_TO_ADJUST)
            for _ in range(STEPS_PER_ROUND if len(tracks) else 0):
                step = Step(self._viewpoints, tracks, self.stances, labels)
                self.stances, tracks = step.stances, step.tracks
        self._drift = drift_variance(step, labels) if step else np.zeros((len(labels), 3))

    def each(self, name: str) -> np.ndarray:
        """(shots,) values of one of Shot's fields."""
        return np.array([getattr(shot, name) for shot in self.shots])

    def sightings(self) -> Sightings:
        """Matched loosely, so that their errors show a calibration that does not fit."""
        tracks = self._tracks(self._all, ROUNDS_RAD[0], CORNERS_TO_ADJUST)
        return Sightings(self._viewpoints, tracks, self.stances)

    def atlas(self, among: np.ndarray | None = None) -> Atlas:
        """With landmarks from the shots in a (shots,) mask, or from all."""
        viewpoints = self._viewpoints
        tracks = self._tracks(
            self._all if among is None else among, FINAL_TOLERANCE_RAD, MAX_CORNERS
        )
        centres, stances = viewpoints.placed(self.stances)
        bearings = in_map(tracks.bearing, stances[tracks.view])
        across = np.exp(1j * bearings.real) / tracks.inverse_range
        up = np.sinh(bearings.imag) / tracks.inverse_range
        first = np.searchsorted(tracks.view, np.arange(len(self.shots) + 1))
        descriptors = [
            np.rint(shot.corners.descriptors[own] * DESCRIPTOR_SCALE)
            .clip(-127, 127)
            .astype(np.int8)
            for shot, own in zip(self.shots, np.split(tracks.corner, first[1:-1]), strict=True)
        ]
        return Atlas(
            image=self.each("image"),
            centre=centres,
            height_m=viewpoints.height_m,
            floor_z=self._floor_z[viewpoints.sample],
            azimuth_rad=stances[:, 2] + self.each("azimuth_rad"),
            corner=stances[:, 2] + self.each("corner"),
            yaw_rad=stances[:, 2],
            sway=stances[:, 3:],
            drift_variance=self._drift[viewpoints.sample],
            travelled_m=np.cumsum(np.hypot(*np.diff(stances[:, :2], axis=0, prepend=0).T)),
            picture_size=self.each("picture_size"),
            first_landmark=first,
            landmark_xy=centres[tracks.view] + across,
            landmark_height_m=(viewpoints.height_m[tracks.view] + up).astype(np.float32),
            descriptors=np.concatenate(descriptors),
            first_byte=np.cumsum([0, *(shot.jpeg.size for shot in self.shots)]),
            pictures=np.concatenate([shot.jpeg.ravel() for shot in self.shots]),
        )

    def _tracks(self, among: np.ndarray, tolerance_rad: float, most: int) -> Tracks:
        centres, stances = self._viewpoints.placed(self.stances)
        index = ViewIndex(centres, stances[:, 2] + self.each("azimuth_rad"), np.flatnonzero(among))
        corners = [shot.corners for shot in self.shots]
        return triangulate(
            self._viewpoints, corners, index.neighbours(), self.stances, tolerance_rad, most
        )
