import math
from dataclasses import replace

from wivi.model.folder import Model
from wivi.model.writer import ModelWriter
from wivi.places.stage import Places
from wivi.survey.sample import Survey
from wivi.train.geometry import fit_geometry


def fitted(survey, folder, change):
    samples = [
        replace(
            s, observation=replace(s.observation, frames=list(map(change, s.observation.frames)))
        )
        for s in survey.samples
    ]
    model = ModelWriter()
    fit_geometry(Survey(samples), Places(Model(folder)), model)
    return model


def test_training_reports_each_cameras_error(sim_localizer):
    reports = [note for note in sim_localizer.manifest.notes if "reprojection error" in note]
    assert [note.split("'")[1] for note in reports] == list(sim_localizer.manifest.cameras)


def test_a_camera_mounted_askew_is_named_and_left_out(sim_survey, sim_model):
    def turn_left_camera(frame):
        roll, pitch, yaw = frame.calibration.rpy
        askew = replace(frame.calibration, rpy=(roll, pitch, yaw + 0.1))
        return replace(frame, calibration=askew) if frame.camera == "left" else frame

    model = fitted(sim_survey, sim_model, turn_left_camera)
    assert model.details["geometry"]["misfit_cameras"] == ["left"]
    assert "camera 'left' does not fit" in model.notes[0]


def test_uncalibrated_cameras_give_no_landmarks(sim_survey, sim_model):
    assert not fitted(sim_survey, sim_model, lambda frame: replace(frame, calibration=None)).parts


def test_a_calibration_that_is_useless_without_headings_is_reported(sim_survey, sim_model):
    samples = [replace(s, pose=replace(s.pose, yaw_rad=math.nan)) for s in sim_survey.samples]
    assert "no yaw" in fitted(Survey(samples), sim_model, lambda frame: frame).notes[0]
