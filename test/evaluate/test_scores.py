import csv
import json
import math

import numpy as np
import pytest

from wivi import Estimate, Hypothesis, Pose, Status, WiviError
from wivi.evaluate.formats import CSV_HEADER, csv_header, csv_row, score_rows, tum_trajectory
from wivi.evaluate.outcomes import Outcome
from wivi.evaluate.scores import score

POINTS = np.array([[0.0, 0.0, 0.0], [6.0, 8.0, 0.0]])
COVARIANCE = np.array([[0.04, 0.01, 0], [0.01, 0.09, 0], [0, 0, 0.5]])


def answered(pose, status=Status.OK):
    return Estimate(status, (Hypothesis(pose, COVARIANCE),))


def test_every_status_counts_and_silence_costs_the_most():
    estimates = [
        answered(Pose(0.1)),
        answered(Pose(1.0)),
        answered(Pose(3.0), Status.AMBIGUOUS),
        Estimate(Status.LOST),
    ]
    scores = score([Outcome(estimate, Pose()) for estimate in estimates], POINTS)
    assert scores.errors_m.tolist() == [0.1, 1.0, 3.0, 10.0]
    assert (scores.error_m.mean, scores.error_m.median) == (3.525, 2.0)
    assert (scores.within(0.25), scores.share(Status.OK)) == (0.25, 0.5)
    assert (scores.ok_and_wrong, scores.coverage(), scores.unanswered) == (0.25, 0.5, 1)
    assert scores.heading_errors_deg.tolist() == [0, 0, 0, 180]
    assert score_rows(scores)["Queries"] == "4, of which 1 had no answer"


@pytest.mark.parametrize(
    ("pose", "sigma_m", "sigma_deg", "wrong"),
    [
        (Pose(0.4), 0.01, 0.1, False),
        (Pose(0.6), 0.01, 0.1, True),
        (Pose(3.6), 1.0, 0.1, False),
        (Pose(3.8), 1.0, 0.1, True),
        (Pose(yaw_rad=math.radians(4)), 0.01, 0.1, False),
        (Pose(yaw_rad=math.radians(6)), 0.01, 0.1, True),
        (Pose(yaw_rad=math.radians(32)), 0.01, 10, False),
        (Pose(yaw_rad=math.radians(-34)), 0.01, 10, True),
        (Pose(yaw_rad=math.nan), 0.01, 0.1, False),
    ],
)
def test_wrong_means_far_off_and_outside_the_answers_own_bound(pose, sigma_m, sigma_deg, wrong):
    covariance = np.diag([sigma_m, sigma_m, math.radians(sigma_deg)]) ** 2
    outcome = Outcome(Estimate(Status.OK, (Hypothesis(pose, covariance),)), Pose())
    assert score([outcome], POINTS).ok_and_wrong == wrong


def test_the_wrong_floor_is_wrong_and_its_error_is_finite():
    outcomes = [Outcome(answered(Pose(0.1, floor=name)), Pose(floor="2")) for name in "2223"]
    scores = score(outcomes, POINTS)
    assert (scores.right_floor, scores.ok_and_wrong, scores.coverage()) == (0.75, 0.25, 0.75)
    assert scores.errors_m.tolist() == [0.1, 0.1, 0.1, 15.1]
    assert score_rows(scores)["Floor"] == "75.0% on the right floor"


@pytest.mark.parametrize(("answer", "truth"), [("2", ""), ("", "2")])
def test_floors_are_not_scored_unless_both_sides_name_them(answer, truth):
    scores = score([Outcome(answered(Pose(floor=answer)), Pose(floor=truth))], POINTS)
    assert (scores.right_floor, scores.ok_and_wrong, scores.error_m.max) == (None, 0, 0)


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("01", "01"),
        ("-1", "-1"),
        ('A, "west"', 'A, "west"'),
        ("=1+1", "'=1+1"),
        ("-1+A1", "'-1+A1"),
    ],
)
def test_a_floors_name_stays_text_in_the_last_column(name, cell):
    rows = [csv_row(each, True) for each in (answered(Pose(floor=name)), Estimate(Status.LOST))]
    read = list(csv.DictReader([csv_header(True), *rows]))
    assert [(row["status"], row["floor"]) for row in read] == [("ok", cell), ("lost", "")]


def test_an_honest_covariance_covers_its_share():
    misses = np.random.default_rng(0).multivariate_normal([0, 0], COVARIANCE[:2, :2], 3000)
    scores = score([Outcome(answered(Pose(*miss)), Pose()) for miss in misses], POINTS)
    assert (scores.coverage(0.5), scores.coverage()) == pytest.approx((0.5, 0.95), abs=0.02)


def test_heading_errors_wrap_around():
    scores = score([Outcome(answered(Pose(yaw_rad=3.1)), Pose(yaw_rad=-3.1))], POINTS)
    assert scores.heading_error_deg.median == pytest.approx(math.degrees(math.tau - 6.2))


def test_what_cannot_be_scored_is_null_in_strict_json():
    outcome = Outcome(answered(Pose(yaw_rad=math.nan), Status.LOST), Pose())
    fields = json.loads(json.dumps(score([outcome], POINTS).to_dict(), allow_nan=False))
    assert fields["heading_error_deg"] is fields["coverage_95"] is None


def test_queries_without_a_true_pose_cannot_be_scored():
    with pytest.raises(WiviError, match="columns x and y"):
        score([Outcome(answered(Pose()), None)], POINTS)


def test_csv_rows_leave_the_unknown_empty():
    assert CSV_HEADER == "x,y,z,yaw,var_x,cov_xy,var_y,var_yaw,status"
    assert csv_row(Estimate(Status.LOST)) == ",,,,,,,,lost"
    row = csv_row(answered(Pose(1, -2, math.nan, 3), Status.AMBIGUOUS))
    assert row == "1.000000,-2.000000,3.000000,,0.04,0.01,0.09,0.5,ambiguous"


def test_tum_lines_end_in_a_quaternion_with_w_last():
    text = tum_trajectory([(1.8e9 + 0.25, Pose(1, 2, math.pi / 3, 3)), (2.0, None)])
    expected = [1.8e9 + 0.25, 1, 2, 3, 0, 0, 0.5, math.sqrt(0.75)]
    assert [float(word) for word in text.split()] == pytest.approx(expected, abs=1e-6)
