"""Training the places stage."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace

import numpy as np

from wivi.errors import WiviError
from wivi.geometry.pose import Pose
from wivi.model.writer import ModelWriter
from wivi.places.appearance import Look
from wivi.places.appearance_fit import ImageSurvey
from wivi.places.candidates import (
    SAME_PLACE_SPACINGS,
    look_candidates,
    look_spacing_m,
)
from wivi.places.fusion import Fusion
from wivi.places.place_errors import PlaceErrors
from wivi.places.ranker import Ranker
from wivi.places.stage import SURE_OF_LOOK
from wivi.progress import progress
from wivi.retrieval.areas import Areas
from wivi.survey.points import reference_points, spacing_m, survey_days
from wivi.survey.sample import Survey
from wivi.train.layout import Layout
from wivi.train.settings import TrainSettings
from wivi.train.wifi.radio_map import WifiSurvey, fit_radio_map

_IMAGE_QUERIES = 140

Query = tuple[int, np.ndarray | None, Look, np.ndarray]
"""A sample, its held-out WiFi, its images, and the rings that are hidden from it."""


def fit_places(survey: Survey, settings: TrainSettings, model: ModelWriter) -> None:
    """Writes `points` and what `Places` reads, and notes the errors on held-out samples."""
    radio, images, times = WifiSurvey(), ImageSurvey(survey.samples, settings), []
    for index, sample in enumerate(progress(survey.samples, "Describing places")):
        radio.add(index, sample)
        images.add(index, sample)
        times.append((sample.observation.stamp_s, sample.visit))
    points, point = reference_points(survey.poses, settings.grid_m)
    layout = Layout(points, survey.poses, point, survey_days(*np.transpose(times)))
    random = np.random.default_rng(settings.seed)
    order = random.permutation(len(point))

    wifi, held_out_wifi = fit_radio_map(radio, layout, survey.occupancy_at, model)
    cells = wifi.cells if wifi else None
    gallery = images.fit(layout, model)
    if not (wifi or gallery):
        raise WiviError(
            "The survey has no usable signal: no WiFi, and no image that shows anything."
        )
    areas = Areas.around(points) if wifi and wifi.rssi else None
    ranker = Ranker(points, cells, gallery, areas, Fusion.independent(), settings.method == "jvwl")
    if len(points) > 1:
        model.note(f"{len(points)} reference points, about {spacing_m(points):.2f} m apart.")
    else:
        advice = "Choose a finer --grid." if settings.grid_m else "Survey more of the floor."
        model.note(f"There is only one reference point. {advice}", logging.WARNING)

    errors = PlaceErrors()
    if queries := list(_image_queries(order, images, held_out_wifi, layout, random)):
        ranker = replace(ranker, fusion=_fit_fusion(queries, ranker, layout))
        errors = _calibrate_look(errors, queries, ranker, layout, model)

    model.arrays("points", xyz=points)
    model.arrays("fusion", **asdict(ranker.fusion))
    if areas:
        model.arrays("areas", **asdict(areas))
    model.details["place_calibration"] = asdict(errors)


def _image_queries(
    order: np.ndarray,
    images: ImageSurvey,
    wifi: Mapping[int, np.ndarray],
    layout: Layout,
    random: np.random.Generator,
) -> Iterator[Query]:
    """Each sample as if its stay had not been surveyed, and as if its whole place had not.

    Real queries lie between the two. WiFi and cameras drop out at random, as they do on a robot.
    """
    reach_m = SAME_PLACE_SPACINGS * look_spacing_m(layout.points)
    for sample in order[np.isin(order, images.samples)][:_IMAGE_QUERIES]:
        place = [layout.same_place(sample)] if layout.surrounded(sample, reach_m) else []
        for held_out in (layout.same_stay(sample), *place):
            if not (hidden := held_out[images.samples]).all():
                look = images.look(sample, random if random.random() < 0.25 else None)
                yield sample, wifi.get(sample) if random.random() < 0.7 else None, look, hidden


def _fit_fusion(queries: list[Query], ranker: Ranker, layout: Layout) -> Fusion:
    evidence, right = [], []
    reach_m = SAME_PLACE_SPACINGS * look_spacing_m(layout.points)
    for sample, wifi, look, hidden in queries:
        evidence.append(ranker.evidence(wifi, ranker.match(wifi, look, hidden)))
        right.append(
            np.linalg.norm(layout.points[:, :2] - layout.poses[sample, :2], axis=1) < reach_m
        )
    wifi, looks = np.swapaxes(evidence, 0, 1)
    return Fusion.fit(wifi, looks, np.array(right), interact=not ranker.by_areas)


def _calibrate_look(
    errors: PlaceErrors,
    queries: list[Query],
    ranker: Ranker,
    layout: Layout,
    model: ModelWriter,
) -> PlaceErrors:
    answers, apart_m = [], look_spacing_m(layout.points)
    for sample, wifi, look, hidden in queries:
        belief = ranker.rank(wifi, look, hidden)
        assert belief and ranker.gallery
        answers.append(
            (look_candidates(belief, ranker.gallery, apart_m)[0], Pose(*layout.poses[sample]))
        )
    _note_errors(
        "Places, with signals dropped at random",
        [fit.pose.distance_to(truth) for fit, truth in answers],
        model,
    )
    return errors.with_look([a for a in answers if a[0].probability >= SURE_OF_LOOK])


def _note_errors(source: str, errors_m: list[float], model: ModelWriter) -> None:
    if errors_m:
        model.note(
            f"{source}, on held-out samples: median error {np.median(errors_m):.2f} m, "
            f"mean {np.mean(errors_m):.2f} m."
        )
