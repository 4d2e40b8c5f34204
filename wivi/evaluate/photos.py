"""Survey photographs for a report. They come from the database, since a model holds none."""

from dataclasses import dataclass

import cv2
import numpy as np

from wivi.geometry.pose import Pose, wrap_angle
from wivi.model.manifest import Manifest
from wivi.signals.frame import Frame
from wivi.survey.sample import Survey

WIDTH_PX = 240
_JPEG_QUALITY = 70
_METRES_PER_RAD = 1.0
_MAX_SAMPLES_READ = 20
"""A sample may lack a camera, so several are tried."""


@dataclass(frozen=True)
class Photo:
    jpeg: bytes
    camera: str
    pose: Pose


def thumbnail(frame: Frame) -> bytes:
    """A small JPEG."""
    pixels = frame.rgb()
    height = max(round(WIDTH_PX * pixels.shape[0] / pixels.shape[1]), 1)
    small = cv2.resize(pixels, (WIDTH_PX, height), interpolation=cv2.INTER_AREA)[..., ::-1]
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()


class SurveyPhotos:
    def __init__(self, survey: Survey, manifest: Manifest) -> None:
        self._survey, self._rig = survey, manifest.cameras
        unchanged = bool(manifest.fingerprint) and survey.fingerprint == manifest.fingerprint
        self.has_models_indices = unchanged and len(survey.samples) == manifest.samples
        """Whether the survey is the one that the model was trained on, with no sample left out."""

    def matched(self, sample: int, camera: str) -> Photo | None:
        """One of `Estimate.matches`. None if the survey has changed since training."""
        return self._photo(sample, camera) if self.has_models_indices else None

    def nearest(self, pose: Pose, camera: str) -> Photo | None:
        """The closest view to the camera's at this pose; on a calibrated rig, from any camera."""
        if camera not in self._rig or not len(self._survey.samples):
            return None
        mounts_rad = {camera: 0.0}
        if pose.has_heading and (own := self._rig[camera]):
            mounts_rad = {name: c.rpy[2] - own.rpy[2] for name, c in self._rig.items() if c}
        floors = self._survey.floors
        samples = np.flatnonzero((floors == pose.floor) | (floors == "") | (not pose.floor))
        poses = self._survey.poses[samples]
        turns_rad = wrap_angle(poses[:, 2:3] + list(mounts_rad.values()) - pose.yaw_rad)
        costs = _METRES_PER_RAD * np.nan_to_num(np.abs(turns_rad))
        costs += np.linalg.norm(poses[:, :2] - pose.xy, axis=1, keepdims=True)
        for flat in np.argsort(costs, axis=None, kind="stable")[:_MAX_SAMPLES_READ].tolist():
            row, column = divmod(flat, len(mounts_rad))
            if photo := self._photo(int(samples[row]), list(mounts_rad)[column]):
                return photo
        return None

    def _photo(self, index: int, camera: str) -> Photo | None:
        sample = self._survey.samples[index]
        frame = next((one for one in sample.observation.frames if one.camera == camera), None)
        return Photo(thumbnail(frame), camera, sample.pose) if frame else None
