"""Scores over all queries, whatever their status."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import compress
from statistics import NormalDist
from typing import Any

import numpy as np

from wivi.errors import WiviError
from wivi.estimate import Hypothesis, Status
from wivi.evaluate.outcomes import Outcome
from wivi.geometry.pose import Pose

WRONG_M, WRONG_DEG, WRONG_LEVEL = 0.5, 5.0, 0.999
"""The limits that `is_wrong` applies."""
_WRONG_SIGMAS = NormalDist().inv_cdf((1 + WRONG_LEVEL) / 2)
WRONG_FLOOR_M = 15.0
"""What an answer on the wrong floor adds to its error."""
WITHIN_M = (0.05, 0.1, 0.25, 0.5, 1.0, 2.0)


@dataclass(frozen=True)
class Summary:
    """Of any errors or times, in their own unit."""

    mean: float
    std: float
    median: float
    p75: float
    p90: float
    p95: float
    p99: float
    max: float

    @classmethod
    def of(cls, values: Sequence[float] | np.ndarray) -> Summary:
        percentiles = np.percentile(values, [50, 75, 90, 95, 99, 100]).tolist()
        return cls(float(np.mean(values)), float(np.std(values)), *percentiles)


@dataclass(frozen=True, eq=False)
class Scores:
    """Each array has one entry per query that has a true pose. Shares run from 0 to 1."""

    outcomes: Sequence[Outcome]
    errors_m: np.ndarray
    """The horizontal distance, plus WRONG_FLOOR_M on the wrong floor."""
    heading_errors_deg: np.ndarray
    """Empty unless both the truth and the method have headings. A missing heading counts as 180."""
    ellipse_levels: np.ndarray
    """The probability of the smallest ellipse of the answer's covariance that holds the truth."""
    wrong: np.ndarray
    """Whether there is no answer, or it `is_wrong`."""
    on_right_floor: np.ndarray | None
    """None unless both the truths and the answers name floors."""

    @property
    def error_m(self) -> Summary:
        return Summary.of(self.errors_m)

    @property
    def heading_error_deg(self) -> Summary | None:
        return Summary.of(self.heading_errors_deg) if len(self.heading_errors_deg) else None

    @property
    def wall_ms(self) -> Summary:
        return Summary.of([1e3 * outcome.wall_s for outcome in self.outcomes])

    @property
    def cpu_ms(self) -> Summary:
        return Summary.of([1e3 * outcome.cpu_s for outcome in self.outcomes])

    @property
    def unanswered(self) -> int:
        return sum(outcome.estimate.pose is None for outcome in self.outcomes)

    @property
    def ok_and_wrong(self) -> float:
        """The share of all queries that are sure and wrong: `ok`, and `is_wrong`."""
        return float(np.mean(self.having(Status.OK) & self.wrong))

    @property
    def right_floor(self) -> float | None:
        return None if self.on_right_floor is None else float(np.mean(self.on_right_floor))

    def part(self, chosen: np.ndarray) -> Scores:
        """The scores of the queries in a (queries,) mask."""
        headings = [bool(o.truth and o.truth.has_heading) for o in self.outcomes]
        turns_deg = self.heading_errors_deg
        return Scores(
            list(compress(self.outcomes, chosen)),
            self.errors_m[chosen],
            turns_deg[chosen[headings]] if len(turns_deg) else turns_deg,
            self.ellipse_levels[chosen],
            self.wrong[chosen],
            None if self.on_right_floor is None else self.on_right_floor[chosen],
        )

    def having(self, status: Status) -> np.ndarray:
        """(queries,) bool."""
        return np.array([outcome.estimate.status is status for outcome in self.outcomes])

    def share(self, status: Status) -> float:
        return float(np.mean(self.having(status)))

    def within(self, distance_m: float) -> float:
        return float(np.mean(self.errors_m <= distance_m))

    def coverage(self, level: float = 0.95) -> float | None:
        """The share of `ok` answers whose ellipse of this probability holds the truth."""
        levels = self.ellipse_levels[self.having(Status.OK)]
        return float(np.mean(levels <= level)) if len(levels) else None

    def to_dict(self) -> dict[str, Any]:
        """What `wivi evaluate --json` prints."""
        heading = self.heading_error_deg
        shares = np.linspace(0, 1, 101).round(2)
        return {
            "queries": len(self.outcomes),
            "unanswered": self.unanswered,
            "error_m": asdict(self.error_m),
            "within_m": {f"{distance_m:g}": self.within(distance_m) for distance_m in WITHIN_M},
            "heading_error_deg": asdict(heading) if heading else None,
            "right_floor": self.right_floor,
            "status": {status.value: self.share(status) for status in Status},
            "ok_and_wrong": self.ok_and_wrong,
            "coverage_95": self.coverage(),
            "wall_ms": asdict(self.wall_ms),
            "cpu_ms": asdict(self.cpu_ms),
            "cdf": {
                "share": shares.tolist(),
                "error_m": np.quantile(self.errors_m, shares).tolist(),
            },
        }


def score(outcomes: Sequence[Outcome], points: np.ndarray) -> Scores:
    """Scores the outcomes that have a true pose. `points` is `Localizer.points`.

    A query with no answer is charged the distance to the farthest point, so silence never pays.
    Floors are compared only if both the truths and the answers name them.
    """
    pairs = [(outcome, outcome.truth) for outcome in outcomes if outcome.truth is not None]
    if not pairs:
        raise WiviError(
            "No query has a true pose to score against. A table needs columns x and y, and a bag "
            "needs the transform from the map to the robot. `wivi locate` needs neither."
        )
    has_floors = any(truth.floor for _, truth in pairs) and any(o.estimate.floor for o, _ in pairs)
    errors_m, turns_rad, levels, right_floors, wrong = [], [], [], [], []
    for outcome, truth in pairs:
        best = next(iter(outcome.estimate.hypotheses), None)
        if best is None:
            error_m = float(np.linalg.norm(points[:, :2] - truth.xy, axis=1).max())
            right_floor, level = not has_floors, 1.0
        else:
            truth = truth if has_floors else replace(truth, floor=best.pose.floor)
            error_m = math.dist(truth.xy, best.pose.xy)
            right_floor, level = truth.floor == best.pose.floor, _ellipse_level(best, truth)
        errors_m.append(error_m + (0 if right_floor else WRONG_FLOOR_M))
        levels.append(level)
        right_floors.append(right_floor)
        wrong.append(best is None or is_wrong(best, truth))
        if truth.has_heading:
            turns_rad.append(abs(best.pose.turn_to(truth)) if best else math.nan)
    turns_deg = np.degrees([] if np.isnan(turns_rad).all() else turns_rad)
    return Scores(
        outcomes=[outcome for outcome, _ in pairs],
        errors_m=np.array(errors_m),
        heading_errors_deg=np.nan_to_num(turns_deg, nan=180),
        ellipse_levels=np.array(levels),
        wrong=np.array(wrong),
        on_right_floor=np.array(right_floors) if has_floors else None,
    )


def is_wrong(hypothesis: Hypothesis, truth: Pose) -> bool:
    """Whether it is on another floor, or both far off and outside its own 99.9% bound.

    The position and the heading are judged separately. An unknown heading is never wrong.
    """
    pose = hypothesis.pose
    if pose.distance_to(truth) > WRONG_M and _ellipse_level(hypothesis, truth) > WRONG_LEVEL:
        return True
    bound_rad = _WRONG_SIGMAS * math.sqrt(hypothesis.covariance[2, 2])
    return abs(pose.turn_to(truth)) > max(math.radians(WRONG_DEG), bound_rad)


def _ellipse_level(hypothesis: Hypothesis, truth: Pose) -> float:
    if hypothesis.pose.floor != truth.floor:
        return 1.0
    miss = truth.xy - hypothesis.pose.xy
    squared = miss @ np.linalg.solve(hypothesis.covariance[:2, :2] + 1e-12 * np.eye(2), miss)
    return -math.expm1(-squared / 2)  # Chi-squared, with two degrees of freedom.
