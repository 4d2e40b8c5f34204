"""A route and how far it has got. It is kept in the database, so a survey can resume."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from itertools import compress

import numpy as np
from scipy.spatial import KDTree

from wivi.survey.database import SurveyDatabase
from wivi.survey.records import Label, State
from wivi.surveyor.plan.route import Route

GOAL_TOLERANCE_M = 0.6
"""A sample this near to a stop was taken at that stop."""


@dataclass
class Itinerary:
    name: str
    stops: list[list[float]]
    legs_m: list[float]
    spacing_m: float
    after_visit_id: int
    """The surveys after this one hold the route's samples."""
    todo: list[int]
    """Indices of stops, in driving order."""
    unreachable: list[int] = field(default_factory=list)
    is_second_round: bool = False
    floor: str = ""

    @classmethod
    def of(
        cls, name: str, floor: str, route: Route, spacing_m: float, database: SurveyDatabase
    ) -> Itinerary:
        after = max((visit.id for visit in database.visits()), default=0)
        stops, todo = route.stops.tolist(), list(range(len(route.stops)))
        return cls(name, stops, route.legs_m.tolist(), spacing_m, after, todo, floor=floor)

    @classmethod
    def load(cls, name: str, floor: str, database: SurveyDatabase) -> Itinerary | None:
        note = database.note(note_key(f"route of {name}", floor))
        return cls(**note) if note else None

    def save(self, database: SurveyDatabase) -> None:
        database.set_note(note_key(f"route of {self.name}", self.floor), asdict(self))

    def forget(self, database: SurveyDatabase) -> None:
        database.set_note(note_key(f"route of {self.name}", self.floor), None)

    def xy(self, stops: list[int]) -> np.ndarray:
        """(N, 2) positions of N stops."""
        return np.array([self.stops[stop] for stop in stops]).reshape(-1, 2)

    @property
    def remainder(self) -> Route:
        return Route(self.xy(self.todo), np.array(self.legs_m)[self.todo])

    def new_labels(self, database: SurveyDatabase) -> list[Label]:
        labels = floor_labels(database, self.floor)
        return [label for label in labels if label.visit_id > self.after_visit_id]

    def outcome(self, database: SurveyDatabase) -> tuple[list[int], list[int]]:
        """Of the stops that were reached, those with a sample to train on, and those without."""
        reached = sorted(set(range(len(self.stops))) - {*self.todo, *self.unreachable})
        samples = KDTree(positions(self.new_labels(database)))
        is_sampled = samples.query(self.xy(reached))[0] <= GOAL_TOLERANCE_M
        return list(compress(reached, is_sampled)), list(compress(reached, ~is_sampled))


def note_key(name: str, floor: str) -> str:
    """The key under which the database keeps one floor's note."""
    return f"{name} on floor {floor}" if floor else name


def floor_labels(database: SurveyDatabase, floor: str) -> list[Label]:
    """The samples in use on one floor."""
    return [label for label in database.labels(State.ACTIVE) if label.pose.floor == floor]


def positions(labels: Sequence[Label]) -> np.ndarray:
    """(N, 2) x and y."""
    return np.reshape([label.pose.xy for label in labels], (-1, 2))
