"""Training the default methods, one stage after the other."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, replace

import numpy as np

from wivi.errors import WiviError
from wivi.geometry.camera import Camera
from wivi.locate.interpolation import InterpolationNoise
from wivi.locate.pipeline import StagedLocalizer
from wivi.locate.search import SAME_M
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
from wivi.train.look_alike_odds import aliased_share, caution_nats
from wivi.train.mapping.mapping import Mapped, map_survey
from wivi.train.refresh import Refresh, sample_key
from wivi.train.retrieval import RetrievalFit
from wivi.train.settings import TrainSettings
from wivi.train.slips import mended_labels
from wivi.train.trial import HeldOutTrial
from wivi.train.wifi.radio_map import WifiSurvey, fit_radio_map

_NO_HEADING = (
    "The cameras are calibrated, but their samples have no yaw, so poses are interpolated. "
    "Landmarks need the robot's heading."
)
_NO_GEOMETRY = (
    "The survey gives no landmarks, so poses are interpolated. Landmarks need clear images of "
    "the same things from several nearby spots."
)


def fit(survey: Survey, settings: TrainSettings, model: ModelWriter) -> None:
    keys, cameras = [], set[tuple[str, Camera | None]]()
    for sample in survey.samples:
        keys.append(sample_key(sample))
        cameras.update((frame.camera, frame.calibration) for frame in sample.observation.frames)
    refresh = Refresh.of(settings.previous, survey, np.array(keys, np.uint64), cameras)
    if not (refresh and _fit_changes(survey, refresh, settings, model)):
        _fit_all(survey, settings, model)
    if "landmarks.npz" in model.parts:
        model.arrays("samples", keys=np.array(keys, np.uint64))


def _fit_all(survey: Survey, settings: TrainSettings, model: ModelWriter) -> None:
    everything, random = np.arange(len(survey.poses)), np.random.default_rng(settings.seed)
    images = _described(survey, everything, settings, None)
    survey, mapped = _mapped(survey, images, model)
    layout, ranker, wifi = _fit_places(survey, settings, model)
    if not images.images and ranker.point_of_cell is None:
        raise WiviError(
            "The survey has no usable signal: no WiFi, and no image that shows anything."
        )
    layout = replace(layout, poses=mapped.poses) if mapped else layout
    if images.images:
        retrieval = RetrievalFit(images, layout, model.calibrations)
        retrieval.write(model)
        fusion, noise = retrieval.fit(replace(ranker, index=retrieval.index), wifi, random)
        model.arrays("fusion", **asdict(fusion))
        model.details["interpolation"] = asdict(noise)
    trial = HeldOutTrial(survey, layout, wifi, random, everything)
    if mapped:
        model.arrays("landmarks", **mapped.map.arrays())
        model.arrays("aliases", here=np.empty((0, 3)), there=np.empty((0, 3)))
        model.details["noise"] = asdict(mapped.noise)
        draft = _draft(model, settings)
        negatives, look_alikes = find_aliases(draft, survey, layout.poses, everything, model)
        aliased = aliased_share(look_alikes, trial.calibrate(draft, negatives, model))
        model.details["caution_nats"] = caution_nats(
            survey, mapped.map, bool(draft.radio), aliased, model.details["unsolved_share"]
        )
    trial.report(_draft(model, settings), model)


def _fit_changes(
    survey: Survey, refresh: Refresh, settings: TrainSettings, model: ModelWriter
) -> bool:
    """Maps only the changed part again. False if that part cannot be mapped by itself."""
    stale, previous = refresh.stale, refresh.previous
    images = _described(survey, stale, settings, Whitening(**previous.arrays("whitening")))
    known = previous.manifest.calibrations
    if not images.images or not (mapped := map_survey(survey, refresh.poses, images.images, known)):
        return False
    model.calibrations = known
    # Labels that the previous training moved, after a slip of SLAM, stay where it put them.
    slipped = np.linalg.norm((refresh.poses - survey.poses)[:, :2], axis=1) > SAME_M
    survey = survey.relabelled(np.where(slipped[:, None], refresh.poses, survey.poses))
    layout, _, wifi = _fit_places(survey, settings, model)
    layout, random = replace(layout, poses=mapped.poses), np.random.default_rng(settings.seed)
    RetrievalFit(images, layout, known).write(model)
    refresh.merge(mapped.map, layout, model)
    find_aliases(_draft(model, settings), survey, layout.poses, stale, model)
    model.note(f"The images of {len(stale)} samples were mapped again, and the rest were kept.")
    HeldOutTrial(survey, layout, wifi, random, stale).report(_draft(model, settings), model)
    refresh.merge_trial(model)
    return True


def _described(
    survey: Survey, samples: np.ndarray, settings: TrainSettings, whitening: Whitening | None
) -> ImageSurvey:
    images = ImageSurvey(survey.samples, settings, whitening)
    for index in progress(samples.tolist(), "Describing places"):
        images.add(index, survey.samples[index])
    return images


def _mapped(
    survey: Survey, images: ImageSurvey, model: ModelWriter
) -> tuple[Survey, Mapped | None]:
    """The survey with any slipped labels mended, and its landmarks. Notes what was found."""
    if not any(np.isfinite(survey.poses[image.sample, 2]) for image in images.images):
        if any(image.calibration for image in images.images):
            model.note(_NO_HEADING, logging.WARNING)
        return survey, None
    mapped = map_survey(survey, survey.poses, images.images)
    if mapped and (labels := mended_labels(survey, mapped)) is not None:
        moved_m = np.linalg.norm(labels[:, :2] - survey.poses[:, :2], axis=1)
        model.note(
            f"The images contradict the labels of {np.count_nonzero(moved_m)} samples, as after a "
            f"slip of SLAM. Those were moved by up to {moved_m.max():.1f} m, to where they fit.",
            logging.WARNING,
        )
        survey = survey.relabelled(labels)
        mapped = map_survey(survey, labels, images.images)
    if mapped is None:
        model.note(_NO_GEOMETRY, logging.WARNING)
        return survey, None
    model.calibrations = mapped.calibrations
    for sentence in mapped.notes:
        model.note(sentence)
    return survey, mapped


def _fit_places(
    survey: Survey, settings: TrainSettings, model: ModelWriter
) -> tuple[Layout, Ranker, Mapping[int, np.ndarray]]:
    """The reference points and the WiFi maps. Also gives each sample's held-out log ratios."""
    radio, times = WifiSurvey(), []
    for index, sample in enumerate(progress(survey.samples, "Reading the WiFi")):
        radio.add(index, sample)
        times.append((sample.observation.stamp_s, sample.visit))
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
    return layout, ranker, held_out_wifi


def _draft(model: ModelWriter, settings: TrainSettings) -> StagedLocalizer:
    return StagedLocalizer(model.draft(str(settings.method)))


def _note_points(points: np.ndarray, settings: TrainSettings, model: ModelWriter) -> None:
    if len(points) > 1:
        model.note(f"{len(points)} reference points, about {spacing_m(points):.2f} m apart.")
    else:
        advice = "Choose a finer --grid." if settings.grid_m else "Survey more of the floor."
        model.note(f"There is only one reference point. {advice}", logging.WARNING)
