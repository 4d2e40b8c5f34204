"""Thumbnails of the survey's images, so that a report can show what a query was taken for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import numpy as np

from wivi.geometry.pose import Pose, wrap_angle
from wivi.model.folder import Model
from wivi.signals.frame import Frame

if TYPE_CHECKING:
    from wivi.model.writer import ModelWriter
    from wivi.survey.sample import Survey

WIDTH_PX = 160
_JPEG_QUALITY = 60
_METRES_PER_RAD = 1.0


@dataclass(frozen=True)
class Photo:
    jpeg: bytes
    sample: int
    camera: str
    pose: Pose


def thumbnail(frame: Frame) -> bytes:
    """A JPEG of about 3 kB."""
    pixels = frame.rgb()
    height = max(round(WIDTH_PX * pixels.shape[0] / pixels.shape[1]), 1)
    small = cv2.resize(pixels, (WIDTH_PX, height), interpolation=cv2.INTER_AREA)[..., ::-1]
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()


def write_album(survey: Survey, model: ModelWriter) -> None:
    photos = [
        (index, frame.camera, thumbnail(frame))
        for index, sample in enumerate(survey.samples)
        for frame in sample.observation.frames
    ]
    if photos:
        samples, cameras, jpegs = zip(*photos, strict=True)
        model.arrays(
            "album",
            samples=samples,
            cameras=cameras,
            poses=survey.poses[list(samples)],
            bounds=np.cumsum([0, *map(len, jpegs)]),
            jpegs=np.frombuffer(b"".join(jpegs), np.uint8),
        )


class Album:
    """Empty for a model whose survey had no images."""

    def __init__(self, model: Model) -> None:
        self._arrays = model.arrays("album") if "album" in model else {}
        self._rig = model.manifest.cameras

    def photo(self, sample: int, camera: str) -> Photo | None:
        """One of `Estimate.matches`."""
        if not self._arrays:
            return None
        found = (self._arrays["samples"] == sample) & (self._arrays["cameras"] == camera)
        return self._photo(int(found.argmax())) if found.any() else None

    def nearest(self, pose: Pose, camera: str) -> Photo | None:
        """The closest view to the camera's at this pose; on a calibrated rig, from any camera."""
        if camera not in self._rig or not self._arrays:
            return None
        names, poses = self._arrays["cameras"], self._arrays["poses"]
        turns_rad = poses[:, 2] - pose.yaw_rad
        usable = names == camera
        if pose.has_heading and (own := self._rig[camera]):
            for name, other in self._rig.items():
                if other:
                    turns_rad[names == name] += other.rpy[2] - own.rpy[2]
                    usable |= names == name
        costs = _METRES_PER_RAD * np.nan_to_num(np.abs(wrap_angle(turns_rad)))
        costs += np.linalg.norm(poses[:, :2] - pose.xy, axis=1)
        return self._photo(int(np.where(usable, costs, np.inf).argmin()))

    def _photo(self, index: int) -> Photo:
        arrays = self._arrays
        start, end = arrays["bounds"][index : index + 2]
        return Photo(
            arrays["jpegs"][start:end].tobytes(),
            int(arrays["samples"][index]),
            str(arrays["cameras"][index]),
            Pose(*arrays["poses"][index].tolist()),
        )
