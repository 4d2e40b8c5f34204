"""How well the localizer does in each area of the building, and which areas are stale."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import median

import numpy as np

from wivi.geometry.pose import Pose
from wivi.survey.database import SurveyDatabase
from wivi.surveyor.itinerary import floor_labels, note_key

AREA_M = 1.5
"""Areas are the squares of a grid in the map frame."""
DAY_S = 86_400.0

_LISTED_AREAS = 40
_KEPT_FIXES, _ENOUGH_FIXES, _ENOUGH_LOST = 40, 4, 3
_USUAL_ERRORS = 3.0
_RINGS = [
    [(i, j) for i, j in product(range(-2, 3), repeat=2) if i * i + j * j == squared]
    for squared in (1, 2, 4, 5, 8)
]
"""The steps to the areas around one, by their distance."""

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
    """The share of fixes that were lost, or ambiguous for another reason than a look-alike."""
    age_days: float | None
    """The age of the newest sample that is trained on."""
    stale: str
    """Why the area needs a new survey; empty if it does not."""

    @property
    def xy(self) -> np.ndarray:
        return (np.array(self.square) + 0.5) * AREA_M

    @property
    def figures(self) -> tuple[str, str, str]:
        """The error, the share of lost answers and the age, as text."""
        return (
            "-" if self.error_m is None else f"{self.error_m:.2f} m",
            "-" if self.lost_share is None else f"{self.lost_share:.0%}",
            "-" if self.age_days is None else f"{self.age_days:.0f} d",
        )


class Health:
    """The latest fixes in each area of one floor. It is kept in the database."""

    def __init__(
        self, database: SurveyDatabase, limits: StaleLimits | None = None, floor: str = ""
    ) -> None:
        self._database, self.floor, self._key = database, floor, note_key("health", floor)
        note = database.note(self._key) or {
            "errors_m": [],
            "renewed": [],
            "limits": {},
            "model_id": "",
        }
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
        """These areas have new samples, so they are not stale while they wait for a new model."""
        self._renewed.update(squares)

    def clear_renewed(self) -> None:
        """Forgets the fixes in the renewed areas, once the new samples have been trained on."""
        for square in self._renewed:
            self._errors_m.pop(square, None)
        self._renewed.clear()

    def follow_model(self, model_id: str) -> None:
        if model_id != self._model_id:
            self._model_id = model_id
            self.clear_renewed()

    def is_failing(self, slam: Pose) -> bool:
        """Whether the model is known to do badly there."""
        return bool(_fault_at(square_of(slam.x, slam.y), self._faults()))

    def areas(self) -> list[AreaHealth]:
        """Each area that has fixes, or samples that are trained on."""
        now_s = time.time()
        ages_days: dict[Square, float] = {}
        for label in floor_labels(self._database, self.floor):
            square, age_days = square_of(label.pose.x, label.pose.y), (now_s - label.date_s) / DAY_S
            ages_days[square] = min(max(age_days, 0.0), ages_days.get(square, math.inf))
        faults, areas = self._faults(), []
        for square in sorted({*ages_days, *self._errors_m}):
            errors_m = self._errors_m.get(square, [])
            is_old = ages_days.get(square, 0.0) > self.limits.age_days
            stale = _fault_at(square, faults) or ("old data" if is_old else "")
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
            self._database.set_note(self._key, note)
            self._saved = note

    def _faults(self) -> dict[Square, str]:
        """What is wrong, if anything, in each area that has enough fixes to tell."""
        medians_m = {square: _median(errors_m) for square, errors_m in self._errors_m.items()}
        # The usual error includes SLAM's own, and it is metres with WiFi alone.
        limit_m = max(self.limits.error_m, _USUAL_ERRORS * (_median([*medians_m.values()]) or 0.0))
        faults = {}
        for square, errors_m in self._errors_m.items():
            lost = errors_m.count(None)
            if lost >= _ENOUGH_LOST and lost > self.limits.lost_share * len(errors_m):
                faults[square] = "often lost"
            elif len(errors_m) - lost >= _ENOUGH_FIXES:
                faults[square] = "large error" if (medians_m[square] or 0.0) > limit_m else ""
        # A change fades towards its edge, so beside a failing area half the share is enough.
        edge = [square for square, fault in faults.items() if fault]
        for column, row in edge:
            for square in ((column + i, row + j) for i, j in _RINGS[0]):
                share = _lost_share(self._errors_m.get(square, [])) or 0.0
                if not faults.get(square) and share > self.limits.lost_share / 2:
                    faults[square] = "often lost"
                    edge.append(square)
        return faults


def health_lines(database: SurveyDatabase) -> list[str]:
    """For each floor on which the surveyor has seen fixes, a table with the stale areas first."""
    lines = []
    for floor in sorted({label.pose.floor for label in database.labels()}) or [""]:
        areas = Health(database, floor=floor).areas()
        if not any(area.fixes for area in areas):
            continue
        areas.sort(key=lambda area: (not area.stale, -(area.lost_share or 0), -(area.error_m or 0)))
        stale = sum(bool(area.stale) for area in areas)
        listed, where = max(stale, _LISTED_AREAS), f" on floor {floor}" if floor else ""
        lines += [
            f"Areas of {AREA_M:g} x {AREA_M:g} m{where}: {len(areas)}, of which {stale} are stale",
            _row("x", "y", "fixes", "error", "lost", "age", "stale"),
            *(
                _row(*(f"{m:.2f}" for m in area.xy), area.fixes, *area.figures, area.stale)
                for area in areas[:listed]
            ),
        ]
        lines += [f"  and {len(areas) - listed} more areas with better results"] * (
            len(areas) > listed
        )
    return lines


def _row(*cells: object) -> str:
    return ("".join(f"{cell:>9}" for cell in cells[:-1]) + f"  {cells[-1]}").rstrip()


def _fault_at(square: Square, faults: dict[Square, str]) -> str:
    """A robot at work seldom enters a corner, so such an area is judged by its neighbours."""
    if square in faults:
        return faults[square]
    for ring in _RINGS:
        around = [faults.get((square[0] + column, square[1] + row)) for column, row in ring]
        if known := [fault for fault in around if fault is not None]:
            return "near stale areas" if known.count("") < len(known) / 2 else ""
    return ""


def _median(errors_m: Sequence[float | None]) -> float | None:
    known = [error_m for error_m in errors_m if error_m is not None]
    return median(known) if known else None


def _lost_share(errors_m: Sequence[float | None]) -> float | None:
    return errors_m.count(None) / len(errors_m) if errors_m else None
