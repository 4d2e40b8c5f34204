"""What every variant is trained on and scored against."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from wivi.errors import WiviError
from wivi.estimate import Estimate, Status
from wivi.evaluate.outcomes import Outcome, Query
from wivi.evaluate.scores import Scores, score
from wivi.geometry.pose import Pose
from wivi.papers.published import without_heading
from wivi.papers.shared_cnn import SharedCnn
from wivi.papers.signals import Signals
from wivi.signals.observation import Observation
from wivi.survey.points import reference_points
from wivi.survey.sample import Sample, Survey
from wivi.train.settings import TrainSettings

Variant = Callable[[int], np.ndarray | None]
"""From a query's index to its (3,) position; None when it lacks the variant's signals."""


@dataclass(frozen=True)
class Row:
    label: str
    scores: Scores
    remark: str = ""
    """For the table's last column."""


@dataclass(frozen=True)
class Table:
    name: str
    """Names the plot's file."""
    title: str
    rows: Sequence[Row]
    remarks: str = ""
    """The heading of the last column, if there is one."""


@dataclass(frozen=True, eq=False)
class Features:
    """A frozen backbone's features, each (samples, 1, cameras, width)."""

    survey: np.ndarray
    queries: np.ndarray
    query_cpu_s: float


class Bench:
    def __init__(self, survey: Survey, queries: Iterable[Query], settings: TrainSettings) -> None:
        self.survey = survey = survey.in_building_frame()
        self.settings = settings
        tests = [Sample(_compressed(seen), truth) for seen, truth in queries if truth is not None]
        if not tests:
            raise WiviError("No query has a true pose to score against.")
        self.queries = [test.observation for test in tests]
        self.truths = [test.pose for test in tests]
        self.signals = Signals.of(survey).among(self.queries)
        if self.signals == Signals():
            raise WiviError(
                "The queries share no camera, CSI link or access point with the survey."
            )
        self.points, self.point = reference_points(survey.poses, settings.grid_m)
        self.notes = [f"{len(survey.samples)} survey samples and {len(tests)} queries."]
        """Sentences that the tables should not be read without."""
        self._features: dict[str, Features] = {}

    def features(self, cnn: SharedCnn) -> Features:
        """Each image goes through each backbone once, whatever the number of variants."""
        if cnn.name not in self._features:
            survey = cnn.survey_features(self.survey)
            start_s = time.process_time()
            queries = cnn.features(self.queries, len(self.queries))
            cpu_s = (time.process_time() - start_s) / len(queries)
            self._features[cnn.name] = Features(survey, queries, cpu_s)
            self.notes.append(
                f"The backbone, {cnn.name}, was frozen. The papers train theirs end to end."
            )
        return self._features[cnn.name]

    def score(self, variant: Variant, spent_cpu_s: float = 0.0) -> Scores:
        """`spent_cpu_s` is what each query's cached features took."""
        outcomes, layout = [], self.survey.layout
        for index, truth in enumerate(self.truths):
            start_s = time.process_time()
            xyz = variant(index)
            cpu_s = time.process_time() - start_s + spent_cpu_s
            if xyz is None:
                estimate = Estimate(Status.LOST)
            else:
                best = without_heading(xyz, np.eye(2).tolist())
                estimate = Estimate(Status.OK, (replace(best, pose=layout.to_floor(best.pose)),))
            outcomes.append(Outcome(estimate, truth, cpu_s=cpu_s))
        points = [layout.to_floor(Pose(x, y)).xy for x, y, _ in self.points.tolist()]
        return score(outcomes, np.array(points))


def _compressed(observation: Observation) -> Observation:
    """The queries are read many times, and a bag's raw images would not fit in memory."""
    frames = [replace(frame, image=frame.compressed()) for frame in observation.frames]
    return replace(observation, frames=frames)
