"""Training the pose stage: landmarks from the cameras whose calibration fits the survey."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, fields

import numpy as np

from wivi.geometry.camera import Camera
from wivi.landmarks.reconstruction import Reconstruction
from wivi.landmarks.shots import Shot, take_shots
from wivi.landmarks.strip import PIXELS_PER_RAD
from wivi.model.writer import ModelWriter
from wivi.places.stage import Places
from wivi.progress import progress
from wivi.survey.sample import Survey
from wivi.train.trial import MIN_PLACED, try_held_out
from wivi.train.twins import find_twins

MAX_ERROR_RAD = 3.5 / PIXELS_PER_RAD
MAX_ERROR_RATIO = 1.4
"""Over the best camera's error. It applies only above half of MAX_ERROR_RAD."""
MIN_SIGHTINGS = 50
TWIN_SUPPORT = 0.5
"""Of the usual support."""


def fit_geometry(survey: Survey, places: Places, model: ModelWriter) -> None:
    rig = {
        frame.camera: frame.calibration
        for sample in survey.samples
        for frame in sample.observation.frames
        if frame.calibration and sample.pose.has_heading
    }
    if not rig:
        if any(frame.calibration for s in survey.samples for frame in s.observation.frames):
            model.note(
                "The cameras are calibrated, but their samples have no yaw, so poses are "
                "interpolated. Landmarks need the robot's heading.",
                logging.WARNING,
            )
        return
    shots = take_shots(progress(survey.samples, "Finding corners"), rig)
    reconstruction = _reconstruct(shots, survey, rig, model)
    if reconstruction is None:
        model.note(
            "No camera's calibration fits, so poses are interpolated. The survey may also be to "
            "blame: landmarks need clear images from several nearby spots, each with its yaw.",
            logging.WARNING,
        )
        return
    fitting = {shot.camera for shot in reconstruction.shots}
    misfits = sorted(rig.keys() - fitting)
    rig = {name: rig[name] for name in fitting}
    trial = try_held_out(survey, reconstruction, rig)
    if trial.errors is None:
        model.note(
            f"Landmarks placed {trial.placed_share:.0%} of the held-out samples, under "
            f"{MIN_PLACED:.0%}, so poses are interpolated. Survey more densely, in better light.",
            logging.WARNING,
        )
        return
    atlas = reconstruction.atlas()
    model.note(
        f"{len(atlas.descriptors):,} landmarks placed {trial.placed_share:.0%} of the held-out "
        f"samples, a median of {trial.median_error_m:.3f} m from their labels."
    )
    enough = TWIN_SUPPORT * trial.errors.usual_support
    twins = find_twins(survey, reconstruction, atlas, places, rig, enough)
    model.arrays("atlas", **{field.name: getattr(atlas, field.name) for field in fields(atlas)})
    model.arrays("twins", **asdict(twins))
    model.details["geometry"] = {
        "calibration": asdict(trial.errors),
        "misfit_cameras": misfits,
    }


def _reconstruct(
    shots: list[Shot], survey: Survey, rig: Mapping[str, Camera], model: ModelWriter
) -> Reconstruction | None:
    """A wrong calibration also spoils the others' errors, so only the worst camera goes at once."""
    while shots:
        reconstruction = Reconstruction(shots, survey.poses)
        errors_rad = _errors_by_camera(reconstruction)
        error_px = {name: error * rig[name].intrinsics[0] for name, error in errors_rad.items()}
        worst = max(errors_rad, key=errors_rad.__getitem__)
        limit_rad = np.clip(
            MAX_ERROR_RATIO * min(errors_rad.values()), MAX_ERROR_RAD / 2, MAX_ERROR_RAD
        )
        if errors_rad[worst] <= limit_rad:
            for name, error in error_px.items():
                model.note(f"Camera '{name}': median reprojection error {error:.2f} px.")
            return reconstruction
        symptom = (
            f"its median reprojection error is {error_px[worst]:.1f} px"
            if np.isfinite(error_px[worst])
            else "next to none of its corners are found again in other images"
        )
        model.note(
            f"The calibration of camera '{worst}' does not fit the survey: {symptom}. "
            "Check its intrinsics and its mounting. Poses are solved without it.",
            logging.WARNING,
        )
        shots = [shot for shot in shots if shot.camera != worst]
    return None


def _errors_by_camera(reconstruction: Reconstruction) -> dict[str, float]:
    """The median, in radians, over the sightings of each camera's landmarks."""
    sightings, cameras = reconstruction.sightings(), reconstruction.each("camera")
    errors = {}
    for name in dict.fromkeys(cameras.tolist()):
        own = np.abs(sightings.error[(cameras == name)[sightings.own]])
        errors[name] = float(np.median(own)) if len(own) >= MIN_SIGHTINGS else np.inf
    return errors
