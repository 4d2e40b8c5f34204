from dataclasses import replace

import pytest

from wivi import Pose
from wivi.benchmark.reliability import (
    Judged,
    calibration_rows,
    judge,
    reliability_diagram,
    reliability_rows,
)
from wivi.sim.scenarios import Scenario, TaggedQuery, Tags

PLAIN = Tags(faults=(), surveyed=True, exact_copy=False)
RIGHT = Judged(PLAIN, (), ok=True, wrong=False, error_m=0.01, probability=0.995)
WRONG = replace(RIGHT, wrong=True, error_m=9.0)


def test_exact_copies_are_counted_apart_from_the_rest():
    judged = [
        *[RIGHT] * 3,
        replace(WRONG, tags=Tags(("dark",), False, False, drive=0)),
        replace(WRONG, ok=False),
        replace(WRONG, tags=Tags((), False, exact_copy=True)),
    ]
    first, *others, last = reliability_rows(judged)
    assert (first.queries, first.ok, first.ok_and_wrong_count, first.ok_and_wrong) == (
        5,
        0.8,
        1,
        0.2,
    )
    assert (last.group, last.ok_and_wrong_count) == ("exact copies with no WiFi", 1)
    wrong_in = {row.group for row in others if row.ok_and_wrong}
    assert wrong_in == {"tracked", "dark", "at unsurveyed places"}


def test_the_diagram_sets_stated_probabilities_against_how_often_they_held():
    even = [replace(one, probability=0.6) for one in (RIGHT, WRONG)]
    bins = list(calibration_rows([*even, RIGHT, replace(WRONG, probability=None)]))
    assert [(row.answers, row.stated, row.right) for row in bins] == [(2, 0.6, 0.5), (1, 0.995, 1)]
    assert reliability_diagram(bins).axes[0].lines[1].get_xydata()[0] == pytest.approx([0.6, 0.5])


def test_a_real_answer_is_judged_against_the_truth(sim_localizer, simulator, sim_survey):
    seen, truth = sim_survey.samples[5].observation, sim_survey.samples[5].pose
    truths = truth, truth @ Pose(2.0), None
    queries = [TaggedQuery(seen, each, PLAIN) for each in truths]
    made = Scenario(simulator.site, simulator.cameras, (), sim_survey, queries)
    right, wrong = judge(sim_localizer, made)
    assert (right.wrong, wrong.wrong) == (False, True)
    assert (right.error_m, wrong.error_m) == pytest.approx((0, 2), abs=0.1)
