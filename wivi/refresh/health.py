"""How well the localizer does in each area of the building, and which areas are stale."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from wivi.geometry.pose import Pose
from wivi.survey.database import SurveyDatabase
from wivi.survey.records import State

AREA_M = 1.5
"""Areas are the squares of a grid in the map frame."""
DAY_S = 86_400.0

_NOTE = "health"
_KEPT_FIXES, _ENOUGH_FIXES = 40, 4
_USUAL_ERRORS = 3.0

Square = tuple[int, int]


def square_of(x: float, y: float) -> Square:
    return math.floor(x / AREA_M), math.floor(y / AREA_M)


@dataclass(frozen=True)
class StaleLimits:
    lost_share: float = 0.25
    error_m: float = 0.15
    """An error counts only if it is also three times the building's median."""
    age_days: float = 180.0


@dataclass(frozen=True)
class AreaHealth:
    square: Square
    fixes: int
    error_m: float | None
    """The median distance from the `ok` fixes to the SLAM pose."""
    lost_share: float | None
    """Of fixes that were lost or ambiguous."""
    age_days: float | None
    """Of the newest sample that is trained on."""
    stale: str
    """Why the area needs a new survey; empty if it does not."""

    @property
    def xy(self) -> np.ndarray:
        return (np.array(self.square) + 0.5) * AREA_M


class Health:
    """The latest fixes in each area. It is kept in the database."""

    def __init__(self, database: SurveyDatabase, limits: StaleLimits | None = None) -> None:
        self._database = database
        note = database.note(_NOTE) or {"errors_m": [], "renewed": [], "limits": {}, "model_id": ""}
        self.limits = limits or StaleLimits(**note["limits"])
        self._model_id: str = note["model_id"]
        self._errors_m: dict[Square, list[float | None]] = {
            (column, row): errors_m for column, row, errors_m in note["errors_m"]
        }
        self._renewed: set[Square] = {(column, row) for column, row in note["renewed"]}
        self._saved = note

    def record(self, slam: Pose, error_m: float | None) -> None:
        """One fix, by where SLAM has the robot. An error of None is a lost answer."""
        errors_m = self._errors_m.setdefault(square_of(slam.x, slam.y), [])
        errors_m.append(None if error_m is None else round(error_m, 3))
        del errors_m[:-_KEPT_FIXES]

    def renew(self, squares: Iterable[Square]) -> None:
        """These have new samples. The model in use still fails there, which is no longer news."""
        self._renewed.update(squares)

    def start_afresh(self) -> None:
        """Forgets the fixes in the renewed areas, once the new samples have been trained on."""
        for square in self._renewed:
            self._errors_m.pop(square, None)
        self._renewed.clear()

    def follow_model(self, model_id: str) -> None:
        if model_id != self._model_id:
            self._model_id = model_id
            self.start_afresh()

    def is_failing(self, slam: Pose) -> bool:
        """Whether the model is known to do badly there."""
        return bool(self._fault(square_of(slam.x, slam.y), self._usual_error_m()))

    def areas(self) -> list[AreaHealth]:
        """Each area that has fixes, or samples that are trained on."""
        now_s = time.time()
        ages_days: dict[Square, float] = {}
        for label in self._database.labels(State.ACTIVE):
            square, age_days = square_of(label.pose.x, label.pose.y), (now_s - label.date_s) / DAY_S
            ages_days[square] = min(max(age_days, 0.0), ages_days.get(square, math.inf))
        usual_m, areas = self._usual_error_m(), []
        for square in sorted({*ages_days, *self._errors_m}):
            errors_m = self._errors_m.get(square, [])
            is_old = ages_days.get(square, 0.0) > self.limits.age_days
            stale = self._fault(square, usual_m) or ("old data" if is_old else "")
            stale = "" if square in self._renewed else stale
            figures = _median(errors_m), _lost_share(errors_m), ages_days.get(square)
            areas.append(AreaHealth(square, len(errors_m), *figures, stale))
        return areas

    def save(self) -> None:
        note = {
            "errors_m": [[*square, list(errors_m)] for square, errors_m in self._errors_m.items()],
            "renewed": sorted(map(list, self._renewed)),
            "limits": vars(self.limits),
            "model_id": self._model_id,
        }
        if note != self._saved:
            self._database.set_note(_NOTE, note)
            self._saved = note

    def _fault(self, square: Square, usual_m: float) -> str:
        errors_m = self._errors_m.get(square, [])
        if len(errors_m) < _ENOUGH_FIXES:
            return ""
        if (_lost_share(errors_m) or 0.0) > self.limits.lost_share:
            return "often lost"
        is_large = (_median(errors_m) or 0.0) > max(self.limits.error_m, _USUAL_ERRORS * usual_m)
        return "large error" if is_large else ""

    def _usual_error_m(self) -> float:
        """It holds SLAM's own error, and the limits of the signals: metres, with WiFi alone."""
        return _median([_median(errors_m) for errors_m in self._errors_m.values()]) or 0.0


def _median(errors_m: Sequence[float | None]) -> float | None:
    known = [error_m for error_m in errors_m if error_m is not None]
    return median(known) if known else None


def _lost_share(errors_m: Sequence[float | None]) -> float | None:
    return errors_m.count(None) / len(errors_m) if errors_m else None
