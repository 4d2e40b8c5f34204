"""Training a model's successor, which takes its place only if it is no worse."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from wivi.errors import WiviError
from wivi.estimate import Status
from wivi.evaluate.outcomes import answer
from wivi.evaluate.scores import WRONG_M, score
from wivi.methods import load_model
from wivi.model.manifest import FILE_NAME, Manifest
from wivi.survey.database import SurveyDatabase
from wivi.survey.records import Label, State
from wivi.survey.sample import Survey
from wivi.surveyor.swap import sole_updater, swap_in
from wivi.train.settings import TrainSettings
from wivi.train.training import train

CANDIDATE = "candidate"
"""The folder, inside a model's, of its successor while that is on trial."""

_PLACE_M = 0.3
_HELD_OUT_SHARE, _MOST_PLACES, _FEWEST_PLACES = 0.15, 60, 3
_MOST_QUERIES = 200
_EQUAL_M = 0.01


@dataclass(frozen=True)
class Update:
    swapped: bool
    message: str


@dataclass(frozen=True)
class Trial:
    """How a model did on the held-out samples."""

    mean_error_m: float
    sure_and_wrong: int
    """Answers that were `ok`, far off, and outside their own 99% ellipse."""

    def is_no_worse_than(self, other: "Trial") -> bool:
        return (
            self.mean_error_m <= other.mean_error_m + _EQUAL_M
            and self.sure_and_wrong <= other.sure_and_wrong
        )

    def __str__(self) -> str:
        return f"a mean error of {self.mean_error_m:.3f} m, {self.sure_and_wrong} sure and wrong"


def update_model(database: SurveyDatabase, folder: Path, settings: TrainSettings) -> Update:
    """Trains the first model, or a successor by the same method unless `settings` name another."""
    labels = database.labels(State.ACTIVE)
    if not (folder / FILE_NAME).is_file():
        train(database.survey(labels), folder, settings)
        return Update(True, f"Trained a first model on {len(labels)} samples.")
    with sole_updater(folder):
        current = Manifest.read(folder)
        recent = [label for label in labels if label.visit_id > current.newest_visit]
        if not recent:
            return Update(False, "The model is up to date: no survey is newer than it.")
        tests = held_out(recent)
        test_ids = {label.id for label in tests}
        survey = database.survey([label for label in labels if label.id not in test_ids])
        settings = replace(
            settings,
            method=settings.method or current.method,
            grid_m=settings.grid_m or current.grid_m,
        )
        candidate = folder / CANDIDATE
        try:
            train(survey, candidate, settings)
            queries = database.survey(tests[:: 1 + len(tests) // _MOST_QUERIES])
            old, new = (trial(model, queries, settings.threads) for model in (folder, candidate))
            if swapped := new.is_no_worse_than(old):
                swap_in(candidate, folder)
        finally:
            shutil.rmtree(candidate, ignore_errors=True)
    verdict = "Swapped the new model in" if swapped else "Kept the old model"
    figures = f"the new one has {new}; the old one {old}"
    return Update(swapped, f"{verdict}. On {len(queries.samples)} recent samples {figures}.")


def held_out(recent: Sequence[Label]) -> list[Label]:
    """The samples of some whole places, since those taken at one spot are nearly the same.

    The place of the newest sample is never among them, so the new model is as recent as the data.
    """
    squares = np.floor([label.pose.xy / _PLACE_M for label in recent])
    place = np.unique(squares, axis=0, return_inverse=True)[1].ravel()
    others = np.setdiff1d(place, place[-1])
    if len(others) < 2 * _FEWEST_PLACES:
        raise WiviError(
            f"The new samples come from only {len(others) + 1} places, too few to test a new "
            "model on. Collect more, or train without a test by `wivi train`."
        )
    count = int(np.clip(_HELD_OUT_SHARE * len(others), _FEWEST_PLACES, _MOST_PLACES))
    chosen = np.isin(place, np.random.default_rng(0).choice(others, count, replace=False))
    return [label for label, is_chosen in zip(recent, chosen, strict=True) if is_chosen]


def trial(folder: Path, queries: Survey, threads: int) -> Trial:
    localizer = load_model(folder, threads)
    pairs = ((sample.observation, sample.pose) for sample in queries.samples)
    scores = score(list(answer(localizer.locate, pairs)), localizer.points)
    wrong = (scores.errors_m > WRONG_M) & (scores.ellipse_levels > 0.99)
    return Trial(scores.error_m.mean, int(np.sum(wrong & scores.having(Status.OK))))
