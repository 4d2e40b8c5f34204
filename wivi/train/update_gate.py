"""The tests that a new survey and a new model must pass in an update.

Scores on a survey's own labels cannot show that those labels are wrong. So the old model first
checks the labels, and the two models are then compared both in and outside the surveyed area.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.spatial import KDTree
from scipy.special import stdtrit

from wivi.estimate import Estimate, Hypothesis, Status, sigma_m
from wivi.locate.localizer import Localizer
from wivi.survey.database import SurveyDatabase
from wivi.survey.records import Label
from wivi.survey.slam import disagrees

MAX_QUERIES = 60
"""The most samples in one test, so that the gate's time does not grow with the building."""
LOST_ERROR_M = 15.0
"""The error that a lost answer counts as. No answer counts as more."""

_PLACE_M = 0.3
_HELD_OUT_SHARE, _MIN_PLACES = 0.15, 3
_UNTOUCHED_M = 3.0
_PRECISE_M = 0.2
_CONFIDENCE = 0.9
_MIN_CONTRADICTIONS = 3
_OFFSET = 0.25, 0.1
"""Metres and radians by which a survey's labels may be offset from the fixes."""
_WRONG = 0.5, 0.5
"""Metres and radians beyond which an answer counts as wrong when two models are compared."""


def recognises(model: Localizer, database: SurveyDatabase, trained_on: Sequence[Label]) -> bool:
    """Whether the model places at least half of these samples at their labels."""
    labels = _spread(trained_on, MAX_QUERIES // 3)
    placed = sum(
        estimate.status is not Status.LOST
        and any(not disagrees(one, label.pose, _OFFSET[0], math.inf) for one in estimate.hypotheses)
        for label, estimate in zip(labels, _locate(model, database, labels), strict=True)
    )
    return 2 * placed >= len(labels)


def contradiction(model: Localizer, database: SurveyDatabase, survey: Sequence[Label]) -> str:
    """Why the model shows one new survey's labels to be wrong; empty if it does not.

    A model that is lost says nothing against a survey, so it cannot block its own repair.
    """
    floors = model.manifest.floors.names
    labels = _spread([label for label in survey if label.pose.floor in floors], MAX_QUERIES)
    fixes = [
        (label, estimate.hypotheses[0])
        for label, estimate in zip(labels, _locate(model, database, labels), strict=True)
        if estimate.status is Status.OK
    ]
    confirmed = [pair for pair in fixes if not disagrees(pair[1], pair[0].pose, *_OFFSET)]
    # Odometry may show that a fix is what is wrong. Such a fix says nothing about the labels.
    checked = [
        p
        for p in fixes
        if not disagrees(p[1], p[0].pose, *_OFFSET) or not _odometry_supports(*p, confirmed)
    ]
    is_off = np.array([disagrees(fix, label.pose, *_OFFSET) for label, fix in checked], bool)
    is_far = np.array([disagrees(fix, label.pose) for label, fix in checked], bool)
    # Only precise fixes can show a stretch of wrong labels: WiFi alone is also confidently wrong
    # around an access point that was moved. A fix with no such neighbour is noise.
    in_stretch = is_far & np.array([_is_precise(fix) for _, fix in checked], bool)
    in_stretch &= np.roll(in_stretch, 1) | np.roll(in_stretch, -1)
    most = max(len(fixes) / 2, len(labels) / 4)
    for is_wrong, limit in (
        (is_off & _has_common_offset(checked), most),
        (is_far, most),
        (in_stretch, len(labels) / 10),
    ):
        if (count := is_wrong.sum()) >= _MIN_CONTRADICTIONS and count > limit:
            offset = _offset_in_words(list(compress(checked, is_wrong)))
            return f"the model confidently places {count} of {len(labels)} tested samples {offset}"
    return ""


@dataclass(frozen=True, eq=False)
class Scores:
    """How one model did on some samples. Each array has one entry for each sample."""

    errors_m: np.ndarray
    sure_and_wrong: np.ndarray
    places: np.ndarray

    @classmethod
    def of(cls, model: Localizer, database: SurveyDatabase, labels: Sequence[Label]) -> "Scores":
        errors_m, wrong = np.full(len(labels), LOST_ERROR_M), np.zeros(len(labels), bool)
        for index, estimate in enumerate(_locate(model, database, labels)):
            if estimate.status is not Status.LOST and estimate.hypotheses:
                best, truth = estimate.hypotheses[0], labels[index].pose
                errors_m[index] = min(best.pose.distance_to(truth), LOST_ERROR_M)
                wrong[index] = estimate.status is Status.OK and disagrees(best, truth, *_WRONG)
        return cls(errors_m, wrong, _places(labels))

    def is_worse_than(self, old: "Scores", factor: float, margin_m: float) -> bool:
        """Whether the errors exceed `factor * old + margin_m` by more than chance explains, or
        the answers are sure and wrong at two or more further places.

        It is a paired t-test over places, because the samples of one place are not independent.
        """
        excess_m = self.errors_m - factor * old.errors_m - margin_m
        excess_m = np.bincount(self.places, excess_m) / np.bincount(self.places)
        chance_m = 0.0
        if freedom := len(excess_m) - 1:
            chance_m = stdtrit(freedom, _CONFIDENCE) * excess_m.std() / math.sqrt(freedom)
        wrong, was_wrong = (len(set(self.places[one.sure_and_wrong])) for one in (self, old))
        return bool(excess_m.mean() > chance_m) or wrong - was_wrong >= 2

    def __str__(self) -> str:
        return f"{self.errors_m.mean():.3f} m with {self.sure_and_wrong.sum()} sure and wrong"


class Gate:
    """Scores the old model at once, so that it need not stay in memory during training."""

    def __init__(
        self,
        old: Localizer,
        database: SurveyDatabase,
        labels: Sequence[Label],
        known_visit_ids: Collection[int],
    ) -> None:
        new = [label for label in labels if label.visit_id not in known_visit_ids]
        known = [label for label in labels if label.visit_id in known_visit_ids]
        tests = held_out(new)
        test_ids = {label.id for label in tests}
        self.training = [label for label in labels if label.id not in test_ids]
        """The samples to train the new model on."""
        self._database = database
        untouched = _away_from(known, new) or ([] if tests else known)
        # Both models were trained on the samples of the untouched areas. Small errors there say
        # little, so that test has the wider limits.
        groups = (
            ("held-out new samples", _spread(tests, MAX_QUERIES), (1.1, 0.01)),
            ("samples of untouched areas", _spread(untouched, MAX_QUERIES), (2, 0.05)),
        )
        self._tests = [
            (name, queries, limits, Scores.of(old, database, queries))
            for name, queries, limits in groups
            if queries
        ]

    def judge(self, new: Localizer) -> tuple[bool, list[str]]:
        """Whether the new model passes every test, and a sentence on each."""
        passed, figures = True, []
        for name, queries, limits, old in self._tests:
            scores = Scores.of(new, self._database, queries)
            passed &= not scores.is_worse_than(old, *limits)
            figures.append(f"On {len(queries)} {name}, its mean error is {scores}; it was {old}.")
        return passed, figures


def held_out(labels: Sequence[Label]) -> list[Label]:
    """The samples of some whole places, because those taken at one spot are nearly the same.

    There are none if the samples come from too few places to spare any.
    """
    places = _places(labels)
    if (total := len(set(places))) <= 2 * _MIN_PLACES:
        return []
    count = int(np.clip(_HELD_OUT_SHARE * total, _MIN_PLACES, MAX_QUERIES))
    chosen = np.random.default_rng(0).choice(total, count, replace=False)
    return [labels[index] for index in np.flatnonzero(np.isin(places, chosen)).tolist()]


def _places(labels: Sequence[Label]) -> np.ndarray:
    """(labels,) numbers from 0, which are equal for the samples of one small square."""
    numbers: dict[tuple[object, ...], int] = {}
    squares = ((label.pose.floor, *(label.pose.xy // _PLACE_M)) for label in labels)
    return np.array([numbers.setdefault(square, len(numbers)) for square in squares], int)


def _away_from(known: Sequence[Label], new: Sequence[Label]) -> list[Label]:
    """The known samples that are far from every new one."""
    away = []
    for floor in dict.fromkeys(label.pose.floor for label in known):
        here = [label for label in known if label.pose.floor == floor]
        new_xy = np.reshape([label.pose.xy for label in new if label.pose.floor == floor], (-1, 2))
        distances_m = KDTree(new_xy).query([label.pose.xy for label in here])[0]
        away += [here[index] for index in np.flatnonzero(distances_m > _UNTOUCHED_M)]
    return away


def _spread(labels: Sequence[Label], count: int) -> Sequence[Label]:
    """At most `count` of them, evenly spaced."""
    indices = np.linspace(0, len(labels) - 1, min(count, len(labels))).round().astype(int)
    return [labels[index] for index in indices]


def _locate(model: Localizer, database: SurveyDatabase, labels: Sequence[Label]) -> list[Estimate]:
    return [model.locate(sample.observation) for sample in database.survey(labels).samples]


def _has_common_offset(pairs: Sequence[tuple[Label, Hypothesis]]) -> bool:
    """Whether the labels are off in one direction. Labels that lag the images only scatter."""
    if not pairs:
        return False
    shift_m = np.median([label.pose.xy - fix.pose.xy for label, fix in pairs], axis=0)
    turn_rad = np.median(np.nan_to_num([fix.pose.turn_to(label.pose) for label, fix in pairs]))
    return bool(np.linalg.norm(shift_m) > _OFFSET[0] or abs(turn_rad) > _OFFSET[1])


def _is_precise(fix: Hypothesis) -> bool:
    return sigma_m(fix.covariance) < _PRECISE_M and fix.pose.has_heading


def _odometry_supports(
    label: Label, fix: Hypothesis, confirmed: Sequence[tuple[Label, Hypothesis]]
) -> bool:
    """Whether odometry, from the nearest confirmed sample, leads nearer to the label than to the
    fix. The model is then what is wrong, as in an area that now looks like another."""
    if not confirmed:
        return False
    anchor, anchor_fix = min(confirmed, key=lambda pair: abs(pair[0].stamp_s - label.stamp_s))
    if not (anchor.odometry and label.odometry and anchor.pose.has_heading):
        return False
    start = anchor_fix.pose if _is_precise(anchor_fix) else anchor.pose
    reckoned = start @ anchor.odometry.inverse() @ label.odometry
    return reckoned.distance_to(label.pose) < reckoned.distance_to(fix.pose) / 2


def _offset_in_words(pairs: Sequence[tuple[Label, Hypothesis]]) -> str:
    distance_m = np.median([fix.pose.distance_to(label.pose) for label, fix in pairs])
    if math.isinf(distance_m):
        return "on another floor"
    turn_deg = math.degrees(np.median([abs(fix.pose.turn_to(label.pose)) for label, fix in pairs]))
    turn = f" and {turn_deg:.0f}°" if math.isfinite(turn_deg) else ""
    return f"about {distance_m:.2f} m{turn} from their labels"
