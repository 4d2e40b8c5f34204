"""Self-calibration and mapping, from a survey to its landmarks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from wivi.locate.refinement import NoiseModel
from wivi.model.landmarks import LandmarkMap
from wivi.model.manifest import Calibration
from wivi.progress import progress
from wivi.survey.sample import Survey
from wivi.train.images import SurveyImage
from wivi.train.mapping.calibration import (
    MEASURED_SIGMA,
    UNKNOWN_SIGMA,
    change_in_words,
    coarse_corrections,
    corrected,
    guessed_camera,
)
from wivi.train.mapping.keyframes import CORRECTION_SIZE, RADIAL, ROTATION, TIME, Keyframe, Scene
from wivi.train.mapping.reconstruction import Reconstruction

_ROUNDS = 3
_SMALL_RAD = 0.03
"""After a larger correction the keypoints are found again, through the corrected camera."""
_IMAGES_TO_CALIBRATE = 1200
_KNOWN = 1e-3
"""The share of its prior that a calibration keeps once it has been estimated."""
_SIGMAS = 1.5
"""From the typical size of a residual to a standard deviation that also covers a later day."""


@dataclass(frozen=True, eq=False)
class Mapped:
    map: LandmarkMap
    poses: np.ndarray
    """(samples, 4) x, y, yaw and z, as the images have corrected them."""
    noise: NoiseModel
    calibrations: tuple[Calibration, ...]
    notes: list[str]
    """What was found of the cameras and the labels, for people."""


def map_survey(
    survey: Survey,
    labels: np.ndarray,
    images: Sequence[SurveyImage],
    known: Sequence[Calibration] = (),
) -> Mapped | None:
    """None if the images cannot support geometry. `labels` is (samples, 4) x, y, yaw and z.

    The cameras are calibrated unless they are `known`.
    """
    headed = [i for i, image in enumerate(images) if np.isfinite(labels[image.sample, 2])]
    if not headed:
        return None
    mapper = _Mapper(survey, labels, images)
    found, cameras = mapper.through(headed, known) if known else mapper.calibrated(headed)
    if not found or not (landmark_map := found.landmark_map(labels[:, 3])).counts.any():
        return None
    poses = labels.copy()
    poses[:, :3] += found.scene.poses[:, :3] - found.labels[:, :3]
    noise = NoiseModel(_SIGMAS * found.noise_rad, _SIGMAS * float(found.label_sigma[3]))
    return Mapped(landmark_map, poses, noise, tuple(cameras), list(_notes(found, cameras)))


class _Mapper:
    def __init__(self, survey: Survey, labels: np.ndarray, images: Sequence[SurveyImage]) -> None:
        self._survey, self._labels, self._images = survey, labels, images
        sizes = {(image.camera, image.calibration): image.size for image in images}
        self._cameras = [
            Calibration(name, given, given or guessed_camera(size))
            for (name, given), size in sizes.items()
        ]
        numbers = {key: number for number, key in enumerate(sizes)}
        self._camera = np.array([numbers[image.camera, image.calibration] for image in images])
        self._sample = np.array([image.sample for image in images])

    def calibrated(self, images: list[int]) -> tuple[Reconstruction | None, list[Calibration]]:
        """The reconstruction of some images, if they allow one, and the cameras that it finds."""
        cameras, some = self._cameras, self._for_calibration(np.array(images))
        guessed = np.array([camera.given is None for camera in cameras])
        sigma = np.where(guessed[:, None], UNKNOWN_SIGMA, MEASURED_SIGMA)
        for attempt in range(_ROUNDS):
            scene = self._scene(some, cameras)
            if attempt == 0:
                scene = scene.moved(scene.poses, coarse_corrections(scene, guessed))
                if _is_large(scene.corrections):
                    cameras = _corrected(cameras, scene.corrections)
                    scene = self._scene(some, cameras)
            if (reconstruction := Reconstruction.of(scene, sigma)) is None:
                return None, cameras
            cameras = _corrected(cameras, reconstruction.scene.corrections)
            if not _is_large(reconstruction.scene.corrections):
                break
        if len(some) < len(images):
            reconstruction = Reconstruction.of(self._scene(images, cameras), _KNOWN * sigma)
        return reconstruction, cameras

    def through(
        self, images: list[int], known: Sequence[Calibration]
    ) -> tuple[Reconstruction | None, list[Calibration]]:
        """Like `calibrated`, for cameras that are `known`. Only their clocks may have changed."""
        found = {(camera.name, camera.given): replace(camera, late_s=0.0) for camera in known}
        cameras = [found[camera.name, camera.given] for camera in self._cameras]
        sigma = np.tile(_KNOWN * MEASURED_SIGMA, (len(cameras), 1))
        sigma[:, TIME] = MEASURED_SIGMA[TIME]
        scene = self._scene(images, cameras)
        corrections = scene.corrections.copy()
        corrections[:, TIME] = coarse_corrections(scene, np.zeros(len(cameras), bool))[:, TIME]
        return Reconstruction.of(scene.moved(scene.poses, corrections), sigma), cameras

    def _for_calibration(self, images: np.ndarray) -> list[int]:
        """For each camera, its images of one part of the building."""
        chosen = []
        for own in (images[self._camera[images] == c] for c in np.unique(self._camera[images])):
            xy = self._labels[self._sample[own], :2]
            distances_m = np.linalg.norm(xy - xy[len(xy) // 2], axis=1)
            most = len(own) if len(own) <= _IMAGES_TO_CALIBRATE else _IMAGES_TO_CALIBRATE // 2
            chosen += own[np.argsort(distances_m)[:most]].tolist()
        return sorted(chosen)

    def _scene(self, images: Sequence[int], cameras: Sequence[Calibration]) -> Scene:
        keyframes = []
        for index, own in groupby(progress(images, "Finding keypoints"), self._sample.item):
            sample = self._survey.samples[index]
            frames = {frame.camera: frame for frame in sample.observation.frames}
            for image in own:
                frame, camera = frames[self._images[image].camera], int(self._camera[image])
                keyframes.append(
                    Keyframe.of(index, image, sample, frame, camera, cameras[camera].found)
                )
        corrections = np.zeros((len(cameras), CORRECTION_SIZE))
        corrections[:, TIME] = [camera.late_s for camera in cameras]
        labels = np.pad(np.nan_to_num(self._labels[:, :3]), [(0, 0), (0, 2)])
        return Scene(keyframes, [camera.found for camera in cameras], labels, corrections)


def _notes(reconstruction: Reconstruction, cameras: Sequence[Calibration]) -> Iterator[str]:
    for camera, error_rad in zip(cameras, reconstruction.errors_by_camera(), strict=True):
        if np.isnan(error_rad):
            yield f"The images of camera '{camera.name}' match no others, so it has no landmarks."
            continue
        error_px = error_rad * camera.found.intrinsics[0]
        change = change_in_words(camera.name, camera.given, camera.found, camera.late_s)
        yield f"{change} Its median reprojection error is {error_px:.2f} px."
    position_m, _, heading_rad, *_ = reconstruction.label_sigma
    yield (
        f"The labels differ from what the images show by about {100 * position_m:.1f} cm and "
        f"{np.degrees(heading_rad):.1f}°."
    )


def _corrected(cameras: Sequence[Calibration], corrections: np.ndarray) -> list[Calibration]:
    return [
        Calibration(old.name, old.given, corrected(old.found, change), float(change[TIME]))
        for old, change in zip(cameras, corrections, strict=True)
    ]


def _is_large(corrections: np.ndarray) -> bool:
    at_edge_rad = corrections[:, RADIAL] @ 0.6 ** np.array([1, 3, 5])
    return max(np.abs(corrections[:, ROTATION]).max(), np.abs(at_edge_rad).max()) > _SMALL_RAD
