"""Training the default methods, one stage after the other."""

import logging
from dataclasses import asdict, fields, replace

import numpy as np

from wivi.errors import WiviError
from wivi.locate.interpolation import InterpolationNoise
from wivi.locate.pipeline import StagedLocalizer
from wivi.model.landmarks import LandmarkMap
from wivi.model.writer import ModelWriter
from wivi.progress import progress
from wivi.retrieval.areas import Areas
from wivi.retrieval.fusion import Fusion
from wivi.retrieval.ranking import Ranker
from wivi.survey.points import reference_points, spacing_m, survey_days
from wivi.survey.sample import Survey
from wivi.train.aliases import find_aliases
from wivi.train.images import ImageSurvey
from wivi.train.layout import Layout
from wivi.train.mapping.mapping import map_survey
from wivi.train.retrieval import RetrievalFit
from wivi.train.settings import TrainSettings
from wivi.train.trial import try_held_out
from wivi.train.wifi.radio_map import WifiSurvey, fit_radio_map


def fit(survey: Survey, settings: TrainSettings, model: ModelWriter) -> None:
    radio, images, times = WifiSurvey(), ImageSurvey(survey.samples, settings), []
    for index, sample in enumerate(progress(survey.samples, "Describing places")):
        radio.add(index, sample)
        images.add(index, sample)
        times.append((sample.observation.stamp_s, sample.visit))
    points, point = reference_points(survey.poses, settings.grid_m)
    layout = Layout(points, survey.poses, point, survey_days(*np.transpose(times)))
    model.arrays("points", xyz=points)
    _note_points(points, settings, model)

    wifi, held_out_wifi = fit_radio_map(radio, layout, survey.occupancy_at, model)
    if not (wifi or images.images):
        raise WiviError(
            "The survey has no usable signal: no WiFi, and no image that shows anything."
        )
    areas = Areas.around(points) if wifi and wifi.rssi else None
    if areas:
        model.arrays("areas", **asdict(areas))
    fusion, noise, poses = Fusion.independent(), InterpolationNoise(), survey.poses
    random = np.random.default_rng(settings.seed)
    mapped = map_survey(survey, images.images, model) if images.images else None
    if images.images:
        poses = mapped.poses if mapped else poses
        retrieval = RetrievalFit(images, replace(layout, poses=poses), model.calibrations)
        retrieval.write(model)
        cells, by_areas = wifi.cells.points if wifi else None, settings.method == "jvwl"
        ranker = Ranker(points, cells, retrieval.index, areas, fusion, by_areas)
        fusion, noise = retrieval.fit(ranker, held_out_wifi, random)
    model.arrays("fusion", **asdict(fusion))
    model.details["interpolation"] = asdict(noise)

    if mapped:
        model.arrays(
            "landmarks", **{f.name: getattr(mapped.map, f.name) for f in fields(LandmarkMap)}
        )
        model.arrays("aliases", here=np.empty((0, 3)), there=np.empty((0, 3)))
        model.details["noise"] = asdict(mapped.noise)
    localizer = StagedLocalizer(model.draft(str(settings.method)))
    if mapped:
        find_aliases(localizer, survey, poses, model)
    try_held_out(localizer, survey, replace(layout, poses=poses), held_out_wifi, random, model)


def _note_points(points: np.ndarray, settings: TrainSettings, model: ModelWriter) -> None:
    if len(points) > 1:
        model.note(f"{len(points)} reference points, about {spacing_m(points):.2f} m apart.")
    else:
        advice = "Choose a finer --grid." if settings.grid_m else "Survey more of the floor."
        model.note(f"There is only one reference point. {advice}", logging.WARNING)
