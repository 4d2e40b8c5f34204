"""What is kept of each survey image."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from wivi.geometry.camera import Camera
from wivi.landmarks.atlas import picture_of
from wivi.landmarks.corners import Corners, find_corners
from wivi.landmarks.strip import unwarp
from wivi.survey.sample import Sample

JPEG_QUALITY = 85


@dataclass(frozen=True, eq=False)
class Shot:
    image: int
    """Counted through all of the survey's samples."""
    sample: int
    camera: str
    centre: complex
    height_m: float
    azimuth_rad: float
    corner: complex
    corners: Corners
    jpeg: np.ndarray
    picture_size: complex


def take_shots(samples: Iterable[Sample], rig: Mapping[str, Camera]) -> list[Shot]:
    """The images of the rig's cameras, in samples that have a heading."""
    frames = (
        (index, frame, sample.pose.has_heading)
        for index, sample in enumerate(samples)
        for frame in sample.observation.frames
    )
    shots = []
    for image, (sample, frame, has_heading) in enumerate(frames):
        if has_heading and frame.camera in rig:
            strip = unwarp(frame, frame.calibration or rig[frame.camera])
            picture = picture_of(strip)
            jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
            place = strip.centre, strip.height_m, strip.azimuth_rad, strip.corner
            seen = find_corners(strip), jpeg, complex(*picture.shape[1::-1])
            shots.append(Shot(image, sample, frame.camera, *place, *seen))
    return shots
