"""Training a published method's networks and writing them to the model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from wivi.errors import WiviError
from wivi.model.writer import ModelWriter
from wivi.papers.export import to_onnx
from wivi.papers.loop import Examples, Head, Schedule, train, train_new
from wivi.papers.shared_cnn import SharedCnn
from wivi.survey.points import held_out_folds, reference_points, survey_days
from wivi.survey.sample import Sample, Survey
from wivi.train.settings import TrainSettings

END_TO_END = Schedule(epochs=2, rate=1e-4, batch=8)


def survey_folds(survey: Survey, usable: np.ndarray, signal: str) -> np.ndarray:
    """(usable,) folds for the samples with these indices. They do not depend on the grid."""
    stamps_s, visits = np.array([(s.observation.stamp_s, s.visit) for s in survey.samples])[
        usable
    ].T
    places = reference_points(survey.poses[usable])[1]
    if not places.any():
        raise WiviError(f"All the survey's {signal} come from one place. Survey at least two.")
    return held_out_folds(places, survey_days(stamps_s, visits))


def head_schedule(default: Schedule, settings: TrainSettings, has_images: bool) -> Schedule:
    """`settings.epochs` counts the passes of the last stage, which may be this one."""
    is_last = settings.freeze_backbone or not has_images
    return replace(default, epochs=settings.epochs) if is_last and settings.epochs else default


def fit_networks(
    build: Callable[[], Head],
    examples: Examples,
    schedule: Schedule,
    cnn: SharedCnn | None,
    sample_of: Callable[[int], Sample],
    settings: TrainSettings,
    model: ModelWriter,
) -> None:
    """Trains the head on frozen features, then everything end to end. Writes `head` and `cnn`.

    The first stage costs next to nothing, and spares the CNN the gradients of a random head.
    """
    head = train_new(build, examples, schedule, settings.seed, "Training")
    if cnn is not None:
        if settings.freeze_backbone:
            model.note(f"The backbone, {cnn.name}, was frozen. The paper trains it end to end.")
        else:
            tuning = replace(END_TO_END, epochs=settings.epochs or END_TO_END.epochs)
            train(head, examples, tuning, settings.seed, "Training end to end", (cnn, sample_of))
            model.note(
                f"The backbone, {cnn.name}, was trained end to end (epochs: {tuning.epochs})."
            )
        model.network("cnn", cnn.onnx())
        model.details["width"] = cnn.width
    model.network("head", head_onnx(head, examples))


def head_onnx(head: Head, examples: Examples) -> bytes:
    """For one query at a time."""
    example = {name: x.cpu() for name, x in examples.batch(head.inputs, np.array([0])).items()}
    return to_onnx(head.cpu(), example, ["output"])
