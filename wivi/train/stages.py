"""Training the default methods, one stage after the other."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, replace

import numpy as np

from wivi.errors import WiviError
from wivi.locate.interpolation import InterpolationNoise
from wivi.locate.pipeline import StagedLocalizer
from wivi.model.writer import ModelWriter
from wivi.progress import progress
from wivi.retrieval.areas import Areas
from wivi.retrieval.fusion import Fusion
from wivi.retrieval.ranking import Ranker
from wivi.retrieval.whitening import Whitening
from wivi.survey.points import reference_points, spacing_m, survey_days
from wivi.survey.sample import Survey
from wivi.train.aliases import find_aliases
from wivi.train.images import ImageSurvey
from wivi.train.layout import Layout
from wivi.train.mapping.mapping import map_survey
from wivi.train.refresh import Refresh, sample_key
from wivi.train.retrieval import RetrievalFit
from wivi.train.settings import TrainSettings
from wivi.train.trial import HeldOutTrial
from wivi.train.wifi.radio_map import WifiSurvey, fit_radio_map


def fit(survey: Survey, settings: TrainSettings, model: ModelWriter) -> None:
    radio, times, keys, cameras = WifiSurvey(), [], [], set()
    for index, sample in enumerate(progress(survey.samples, "Reading the survey")):
        radio.add(index, sample)
        times.append((sample.observation.stamp_s, sample.visit))
        keys.append(sample_key(sample))
        cameras.update((frame.camera, frame.calibration) for frame in sample.observation.frames)
    points, point = reference_points(survey.poses, settings.grid_m)
    layout = Layout(points, survey.poses, point, survey_days(*np.transpose(times)))
    model.arrays("points", xyz=points)
    _note_points(points, settings, model)

    wifi, held_out_wifi = fit_radio_map(radio, layout, survey.occupancy_at, model)
    areas = Areas.around(points) if wifi and wifi.rssi else None
    if areas:
        model.arrays("areas", **asdict(areas))
    cells, by_areas = wifi.cells.points if wifi else None, settings.method == "jvwl"
    ranker = Ranker(points, cells, None, areas, Fusion.independent(), by_areas)
    model.arrays("fusion", **asdict(ranker.fusion))
    model.details["interpolation"] = asdict(InterpolationNoise())

    stages = _ImageStages(survey, layout, ranker, held_out_wifi, settings, model)
    refresh = Refresh.of(settings.previous, survey, np.array(keys, np.uint64), cameras)
    if not (refresh and stages.fit_changes(refresh)) and not stages.fit_all() and not wifi:
        raise WiviError(
            "The survey has no usable signal: no WiFi, and no image that shows anything."
        )
    if "landmarks.npz" in model.parts:
        model.arrays("samples", keys=np.array(keys, np.uint64))


class _ImageStages:
    def __init__(
        self,
        survey: Survey,
        layout: Layout,
        ranker: Ranker,
        held_out_wifi: Mapping[int, np.ndarray],
        settings: TrainSettings,
        model: ModelWriter,
    ) -> None:
        self._survey, self._layout, self._ranker, self._wifi = survey, layout, ranker, held_out_wifi
        self._settings, self._model = settings, model
        self._random = np.random.default_rng(settings.seed)

    def fit_all(self) -> bool:
        """False if no image shows anything."""
        survey, model, everything = self._survey, self._model, np.arange(len(self._layout.point))
        model.calibrations = ()
        images = self._described(everything, None)
        mapped = map_survey(survey, survey.poses, images.images, model) if images.images else None
        layout = replace(self._layout, poses=mapped.poses) if mapped else self._layout
        trial = HeldOutTrial(survey, layout, self._wifi, self._random, everything)
        if images.images:
            retrieval = RetrievalFit(images, layout, model.calibrations)
            retrieval.write(model)
            ranker = replace(self._ranker, index=retrieval.index)
            fusion, noise = retrieval.fit(ranker, self._wifi, self._random)
            model.arrays("fusion", **asdict(fusion))
            model.details["interpolation"] = asdict(noise)
        if mapped:
            model.arrays("landmarks", **mapped.map.arrays())
            model.arrays("aliases", here=np.empty((0, 3)), there=np.empty((0, 3)))
            model.details["noise"] = asdict(mapped.noise)
            draft = self._draft()
            trial.calibrate(
                draft, find_aliases(draft, survey, layout.poses, everything, model), model
            )
        trial.report(self._draft(), model)
        return bool(images.images)

    def fit_changes(self, refresh: Refresh) -> bool:
        """Maps only the changed part again. False if that part cannot be mapped by itself."""
        model, stale = self._model, refresh.stale
        model.calibrations = refresh.previous.manifest.calibrations
        images = self._described(stale, Whitening(**refresh.previous.arrays("whitening")))
        if not images.images or not (
            mapped := map_survey(self._survey, refresh.poses, images.images, model)
        ):
            return False
        layout = replace(self._layout, poses=mapped.poses)
        RetrievalFit(images, layout, model.calibrations).write(model)
        refresh.merge(mapped.map, layout, model)
        find_aliases(self._draft(), self._survey, layout.poses, stale, model)
        HeldOutTrial(self._survey, layout, self._wifi, self._random, stale).report(
            self._draft(), model
        )
        refresh.merge_trial(model)
        model.note(f"The images of {len(stale)} samples were mapped again, and the rest were kept.")
        return True

    def _described(self, samples: np.ndarray, whitening: Whitening | None) -> ImageSurvey:
        images = ImageSurvey(self._survey.samples, self._settings, whitening)
        for index in progress(samples.tolist(), "Describing places"):
            images.add(index, self._survey.samples[index])
        return images

    def _draft(self) -> StagedLocalizer:
        return StagedLocalizer(self._model.draft(str(self._settings.method)))


def _note_points(points: np.ndarray, settings: TrainSettings, model: ModelWriter) -> None:
    if len(points) > 1:
        model.note(f"{len(points)} reference points, about {spacing_m(points):.2f} m apart.")
    else:
        advice = "Choose a finer --grid." if settings.grid_m else "Survey more of the floor."
        model.note(f"There is only one reference point. {advice}", logging.WARNING)
