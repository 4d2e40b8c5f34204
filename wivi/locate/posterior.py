"""From the evidence for each candidate to probabilities, and from those to a status.

The candidates compete with the hypothesis that the robot is at none of them. The localizer and
the tracker both end in `status_of`, and nothing else decides a status.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
from scipy.special import softmax

from wivi.estimate import Hypothesis, Status, sigma_m

UNSURVEYED = 0.01
"""The prior odds of being at an unsurveyed place that has the structure of a surveyed one."""
SURE, SURE_IF_COARSE = 0.98, 0.85
"""The probability that an `ok` hypothesis needs. A rough position with no heading needs less."""
COARSE_M = 0.25
LOOK_ALIKE_INSTEAD = 0.1
"""The chance that a search which misses the true pose finds a look-alike of it."""
_NEARBY = 0.12
"""The share of look-alikes that lie so near the place that their WiFi is the same."""

Value = TypeVar("Value", float, np.ndarray)


def missed_weight(geometry: Value) -> Value:
    """How well "the search missed the true pose" explains a best candidate with this geometry."""
    return 1 + LOOK_ALIKE_INSTEAD * np.exp(geometry)


def weigh(candidates: Sequence[Hypothesis], unplaced: float = 0.0) -> tuple[Hypothesis, ...]:
    """The candidates with their probabilities, likeliest first.

    An unsurveyed look-alike explains the geometry as well as the best candidate does, so only
    appearance and WiFi count against it. `unplaced` is the prior chance of being within the survey
    but at no candidate. It is 0 where WiFi's modes cover that case.
    """
    geometry = max([0.0, *(candidate.evidence.geometry for candidate in candidates)])
    elsewhere = math.log(UNSURVEYED * math.exp(geometry) + unplaced * missed_weight(geometry))
    if (
        candidates
        and (best := max(candidates, key=lambda each: each.evidence.total)).from_landmarks
    ):
        elsewhere += math.log1p(_NEARBY * math.expm1(max(best.evidence.wifi, 0)))
    shares = softmax([*(candidate.evidence.total for candidate in candidates), elsewhere])[:-1]
    order = np.argsort(-shares, kind="stable")
    return tuple(replace(candidates[i], probability=float(shares[i])) for i in order)


def status_of(hypotheses: Sequence[Hypothesis]) -> tuple[Status, str]:
    """The status of weighed hypotheses, likeliest first, and its reason as a sentence."""
    if not hypotheses:
        return Status.LOST, "There is no usable signal."
    best, *others = hypotheses
    rivals = sum(other.probability for other in others)
    elsewhere = 1 - best.probability - rivals
    coarse = sigma_m(best.covariance) > COARSE_M and not best.pose.has_heading
    if best.probability >= (SURE_IF_COARSE if coarse else SURE):
        heading = "" if best.pose.has_heading else " The heading is unknown."
        return (
            Status.OK,
            f"One pose fits, to about {max(sigma_m(best.covariance), 0.01):.2f} m.{heading}",
        )
    if rivals >= elsewhere:
        return Status.AMBIGUOUS, f"{_rival(best, others[0])} fits too."
    evidence = best.evidence
    if evidence.wifi < min(evidence.appearance, 0):
        cause = "The WiFi differs from the survey's"
    elif evidence.appearance < 0:
        cause = "The images differ from the survey's"
    else:
        cause = "Too little matches the survey"
    if elsewhere > 0.5:
        return Status.LOST, f"{cause}, so the robot may be outside the surveyed area."
    return Status.AMBIGUOUS, f"{cause}, so this may be another place that is similar."


def _rival(best: Hypothesis, other: Hypothesis) -> str:
    if other.pose.floor != best.pose.floor:
        return f"A place on floor {other.pose.floor}"
    return f"A pose {best.pose.distance_to(other.pose):.1f} m away"
