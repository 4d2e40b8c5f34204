"""A route and how far it has got. It is kept in the database, so a survey outlives a kill."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from itertools import compress

import numpy as np
from scipy.spatial import KDTree

from wivi.survey.database import SurveyDatabase
from wivi.survey.records import Label, State
from wivi.surveyor.plan.route import Route

_GOAL_TOLERANCE_M = 0.6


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

    @classmethod
    def of(cls, name: str, route: Route, spacing_m: float, database: SurveyDatabase) -> Itinerary:
        after = max((visit.id for visit in database.visits()), default=0)
        todo = list(range(len(route.stops)))
        return cls(name, route.stops.tolist(), route.legs_m.tolist(), spacing_m, after, todo)

    @classmethod
    def load(cls, name: str, database: SurveyDatabase) -> Itinerary | None:
        note = database.note(f"route of {name}")
        return cls(**note) if note else None

    def save(self, database: SurveyDatabase) -> None:
        database.set_note(f"route of {self.name}", asdict(self))

    def forget(self, database: SurveyDatabase) -> None:
        database.set_note(f"route of {self.name}", None)

    def xy(self, stops: list[int]) -> np.ndarray:
        """(N, 2) positions of N stops."""
        return np.array([self.stops[stop] for stop in stops]).reshape(-1, 2)

    @property
    def remainder(self) -> Route:
        return Route(self.xy(self.todo), np.array(self.legs_m)[self.todo])

    def new_labels(self, database: SurveyDatabase) -> list[Label]:
        labels = database.labels(State.ACTIVE)
        return [label for label in labels if label.visit_id > self.after_visit_id]

    def outcome(self, database: SurveyDatabase) -> tuple[list[int], list[int]]:
        """Of the stops that were reached, those with a sample to train on, and those without."""
        reached = sorted(set(range(len(self.stops))) - {*self.todo, *self.unreachable})
        samples = np.reshape([label.pose.xy for label in self.new_labels(database)], (-1, 2))
        is_sampled = KDTree(samples).query(self.xy(reached))[0] <= _GOAL_TOLERANCE_M
        return list(compress(reached, is_sampled)), list(compress(reached, ~is_sampled))
