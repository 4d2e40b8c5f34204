"""The poses and calibrations at which the survey's images agree, and the landmarks that result."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from wivi.features import thumbnails
from wivi.features.mercator import extent_of
from wivi.model.landmarks import LandmarkMap
from wivi.train.mapping.bundle_adjustment import Priors, Step, residual_sizes
from wivi.train.mapping.keyframes import POSITION, RADIAL, Scene
from wivi.train.mapping.label_noise import FIRST_SIGMA, label_sigma, remaining_variance
from wivi.train.mapping.sharing import shared_landmarks
from wivi.train.mapping.tracks import (
    Matches,
    Tracks,
    best_tracks,
    match_along_epipolar_lines,
    neighbours_of,
    triangulate,
    two_view_tracks,
)

_MAX_STEPS, _CONVERGED = 16, 0.97
"""Steps end when the residual falls by less than this factor."""
_TRACKS_PER_KEYFRAME = 30
_MIN_TOLERANCE_RAD, _MAX_TOLERANCE_RAD = 0.007, 0.04
_HELD_SIGMA = 1e-6
_LABEL_MARGIN = 1.4
"""The adjusted poses still lean towards the labels, whose errors so look smaller than they are."""
_NOISY_HEADING_RAD = 0.06
_MIN_PAIRS = 5
_CONFIRMING_STEPS = 3


@dataclass(frozen=True, eq=False)
class Reconstruction:
    scene: Scene
    labels: np.ndarray
    """(samples, 5)."""
    label_sigma: np.ndarray
    matches: list[Matches]
    noise_rad: float
    """The median distance of a distinct match from its epipolar line."""
    step: Step
    tracks: Tracks

    @classmethod
    def of(cls, scene: Scene, correction_sigma: np.ndarray) -> Reconstruction | None:
        """From a scene whose poses are the labels. None if the images have nothing in common.

        Matches between two views need no geometry, and remove most of the labels' noise. Then all
        keypoints can be matched along their epipolar lines, and checked in many views.
        """
        priors = Priors(scene.poses, FIRST_SIGMA, scene.corrections, correction_sigma)
        # The lens is held at first, or it would bend to explain the labels' noise.
        held = correction_sigma.copy()
        held[:, POSITION] = held[:, RADIAL] = _HELD_SIGMA
        for sigma in (held, correction_sigma):
            # Headings that were far off have paired the wrong keyframes.
            if priors.label_sigma[2] > _NOISY_HEADING_RAD:
                tracks = two_view_tracks(scene, neighbours_of(scene))
            if len(tracks) < _MIN_PAIRS:
                return None
            step, priors = _adjusted(scene, tracks, replace(priors, correction_sigma=sigma))
            scene = step.scene
        noise_rad = step.noise_rad
        tolerance_rad = _tolerance_rad(7 * noise_rad)
        matches = match_along_epipolar_lines(scene, neighbours_of(scene), tolerance_rad)
        triangulations = triangulate(scene, matches, tolerance_rad)
        tracks = best_tracks(scene, triangulations, _TRACKS_PER_KEYFRAME)
        if len(tracks) < _MIN_PAIRS:
            return None
        step, priors = _adjusted(scene, tracks, priors)
        for _ in range(_CONFIRMING_STEPS):
            # Automatic relevance determination: a correction that the survey cannot tell from
            # noise goes back to zero, so a good calibration is not made worse.
            sigma = np.abs(step.scene.corrections - priors.corrections).clip(
                _HELD_SIGMA, correction_sigma
            )
            priors = replace(priors, correction_sigma=sigma)
            step = Step(step.scene, tracks, priors, step.noise_rad)
        return cls(
            step.scene,
            priors.labels,
            priors.label_sigma / _LABEL_MARGIN,
            matches,
            noise_rad,
            step,
            tracks,
        )

    def errors_by_camera(self) -> np.ndarray:
        """(cameras,) median reprojection errors in radians; NaN for a camera with no tracks."""
        sizes = residual_sizes(self.scene, self.tracks, self.noise_rad)
        cameras = self.scene.camera[self.tracks.anchor]
        own = (sizes[cameras == camera] for camera in range(len(self.scene.cameras)))
        return np.array([np.nanmedian(each) if len(each) else np.nan for each in own])

    def landmark_map(self, base_z: np.ndarray) -> LandmarkMap:
        """`base_z` is (samples,)."""
        scene, keyframes = self.scene, self.scene.keyframes
        tolerance_rad = _tolerance_rad(4 * self.noise_rad)
        seen, landmarks = shared_landmarks(scene, self.matches, tolerance_rad)
        corners = np.array([extent_of(camera)[0] for camera in scene.cameras])[scene.camera]
        facing = np.array([np.mean(extent_of(c)[:2], axis=0)[0] for c in scene.cameras])
        corners[:, 0] += scene.azimuths_rad - facing[scene.camera]
        return LandmarkMap(
            sample=scene.sample.astype(np.int32),
            image=np.array([keyframe.image for keyframe in keyframes], np.int32),
            centre=scene.centres,
            base_z=base_z[scene.sample].astype(np.float32),
            azimuth_rad=scene.azimuths_rad.astype(np.float32),
            width_rad=scene.widths_rad.astype(np.float32),
            corner=corners.astype(np.float32),
            label_variance=remaining_variance(self.step, self.labels)[scene.sample].astype("f4"),
            first_byte=np.cumsum([0, *(len(keyframe.thumbnail) for keyframe in keyframes)]),
            thumbnails=np.frombuffer(b"".join(each.thumbnail for each in keyframes), np.uint8),
            thumbnail_scale=np.array(thumbnails.PIXELS_PER_RAD),
            first_sighting=np.cumsum([0, *map(len, seen)]),
            sightings=np.concatenate(seen),
            **landmarks,
        )


def _adjusted(scene: Scene, tracks: Tracks, priors: Priors) -> tuple[Step, Priors]:
    """Steps until the residual stops falling. Then the labels' noise is estimated anew."""
    noise_rad = float(np.nanmedian(residual_sizes(scene, tracks, 0.01)))
    for count in range(_MAX_STEPS):
        step = Step(scene, tracks, priors, max(noise_rad, 1e-4))
        converged = count > 0 and step.noise_rad > _CONVERGED * noise_rad
        scene, noise_rad = step.scene, step.noise_rad
        if converged:
            break
    tied = np.unique(scene.sample[tracks.anchor])
    sigma = label_sigma((scene.poses - priors.labels)[tied])
    return step, replace(priors, label_sigma=_LABEL_MARGIN * sigma)


def _tolerance_rad(wanted_rad: float) -> float:
    return float(np.clip(wanted_rad, _MIN_TOLERANCE_RAD, _MAX_TOLERANCE_RAD))
