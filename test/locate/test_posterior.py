import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wivi import Hypothesis, Pose, Status
from wivi.estimate import Evidence
from wivi.locate.aliases import AliasedPlaces
from wivi.locate.posterior import status_of, weigh


def candidate(x=0.0, floor="", **evidence):
    pose, evidence = Pose(x, floor=floor), Evidence(**{"geometry": 10.0} | evidence)
    return Hypothesis(pose, 1e-4 * np.eye(3), evidence=evidence, from_landmarks=True)


@pytest.mark.parametrize(
    ("candidates", "status", "words"),
    [
        ([candidate()], Status.OK, "One pose fits"),
        ([candidate(wifi=-8)], Status.LOST, "WiFi differs"),
        ([candidate(appearance=-2)], Status.AMBIGUOUS, "images differ"),
        ([candidate(geometry=-6)], Status.LOST, "Too little"),
        ([candidate(), candidate(6.0)], Status.AMBIGUOUS, "6.0 m away"),
        ([candidate(floor="1"), candidate(floor="2")], Status.AMBIGUOUS, "floor 2"),
        ([candidate(wifi=-6), candidate(6.0, wifi=2)], Status.OK, "One pose fits"),
        ([], Status.LOST, "no usable signal"),
    ],
)
def test_the_status_follows_the_evidence(candidates, status, words):
    found, reason = status_of(weigh(candidates, unplaced=0.02))
    assert found is status
    assert words in reason


@given(st.lists(st.tuples(*[st.floats(-20, 12)] * 3), min_size=1, max_size=6))
def test_some_probability_is_always_left_for_elsewhere(ratios):
    candidates = [candidate(geometry=g, appearance=min(a, 2), wifi=w) for g, a, w in ratios]
    probabilities = [hypothesis.probability for hypothesis in weigh(candidates)]
    assert probabilities == sorted(probabilities, reverse=True)
    assert 0 < sum(probabilities) < 1 - 1e-5


def test_no_geometry_outweighs_wifi_that_says_elsewhere():
    assert weigh([candidate(geometry=100, wifi=-6)])[0].probability < 0.5


def test_the_look_alikes_of_a_look_alike_are_found_too():
    first, second, third = [0, 0, 0], [10, 0, 0], [10, 20, math.pi]
    aliases = AliasedPlaces(
        np.array([first, second, second, third]), np.array([second, first, third, second])
    )
    found = np.array(aliases.of(np.array([1.0, 0.5, 0.2, 0, 0])))[:, :3]
    assert found == pytest.approx(np.array([[11, 0.5, 0.2], [9, 19.5, math.pi + 0.2]]))
    assert not aliases.of(np.array([5.0, 5.0, 0, 0, 0]))
