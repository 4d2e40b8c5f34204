from dataclasses import replace

import numpy as np
import pytest

from wivi import Hypothesis, Observation, Pose, Scan, Status
from wivi.geometry.occupancy import UNKNOWN
from wivi.survey.records import State
from wivi.survey.sample import Sample
from wivi.survey.slam import SlamLimits, SlamReading, SlamTrust
from wivi.surveyor.health import DAY_S, Health, StaleLimits, health_lines
from wivi.surveyor.revisits import start_refresh_if_due
from wivi.surveyor.validation import LabelValidator


@pytest.fixture
def validator(database):
    return LabelValidator(database, SlamTrust(SlamLimits()), Health(database))


def drive(validator, seconds, slam_error_m=0.0, fix_error_m=0.0, sigma_m=0.05, has_fixes=True):
    """Along x at 0.25 m/s, with a fix and a sample each second. An error of None is a lost fix."""
    visit_id = validator.database.begin_visit("test")
    with validator.database.transaction():
        for now_s in seconds:
            reading = SlamReading(Pose(0, slam_error_m), Pose(now_s / 4, 0.5), now_s)
            validator.see_slam(reading, now_s)
            if has_fixes:
                pose = Pose(now_s / 4, 0.5 + (fix_error_m or 0), floor=validator.floor)
                fix = None if fix_error_m is None else Hypothesis(pose, np.eye(3) * sigma_m**2)
                validator.see_fix(fix, replace(reading.pose, floor=validator.floor), now_s, now_s)
            if not validator.trust.doubt(now_s):
                observation = Observation(scans=[Scan({"a": -50.0})], stamp_s=now_s)
                validator.store(visit_id, Sample(observation, reading.pose))


def aside_s(validator):
    return [label.stamp_s for label in validator.database.labels(State.ASIDE)]


def stale_columns(health):
    return [area.square[0] for area in health.areas() if area.stale]


def test_samples_are_set_aside_while_confident_fixes_dispute_slam(validator):
    drive(validator, range(20))
    drive(validator, range(20, 50), slam_error_m=3)
    drive(validator, range(50, 80), slam_error_m=3, fix_error_m=None)
    assert aside_s(validator) == list(range(23, 80))
    drive(validator, range(80, 100))
    assert aside_s(validator) == list(range(23, 80))
    assert stale_columns(validator.health) == []


def test_the_doubt_reaches_back_to_the_last_fix_that_agreed(validator):
    drive(validator, range(10))
    for second in range(10, 50):  # SLAM drifts away with no jump, while the localizer is lost.
        drive(validator, [second], slam_error_m=(second - 9) * 0.05, fix_error_m=None)
    drive(validator, range(50, 55), slam_error_m=2)
    assert aside_s(validator) == list(range(10, 55))


def test_one_wrong_fix_costs_one_sample(validator):
    drive(validator, range(10))
    drive(validator, [10], fix_error_m=5)
    drive(validator, range(11, 20))
    assert aside_s(validator) == [10]


def test_a_vague_fix_does_not_dispute_slam(validator):
    drive(validator, range(20), fix_error_m=3, sigma_m=2)
    assert aside_s(validator) == []


def test_a_jump_and_its_reversal_need_no_localizer(validator):
    drive(validator, range(30), has_fixes=False)
    drive(validator, range(30, 90), slam_error_m=3, has_fixes=False)
    drive(validator, range(90, 100), has_fixes=False)
    assert aside_s(validator) == [*range(21, 30), *range(33, 90)]


def test_a_late_fix_from_before_a_jump_does_not_vouch_for_slam(validator):
    drive(validator, range(30), has_fixes=False)
    drive(validator, range(30, 40), slam_error_m=3, has_fixes=False)
    validator.see_fix(Hypothesis(Pose(7, 0.5), np.eye(3) * 1e-3), Pose(7, 0.5), 28, 39)
    drive(validator, range(40, 60), slam_error_m=3, has_fixes=False)
    drive(validator, range(60, 70), slam_error_m=1, has_fixes=False)  # Back, but for some drift.
    assert aside_s(validator) == [*range(21, 30), *range(33, 60)]


def test_a_model_known_to_fail_in_an_area_cannot_block_its_refresh(validator):
    def lap(start_s):
        for second in range(30):
            now_s, pose = start_s + second, Pose(second / 4, 0.5)
            validator.see_slam(SlamReading(Pose(), pose, now_s), now_s)
            fix = Hypothesis(replace(pose, y=6.0) if 18 <= second < 24 else pose, np.eye(3) * 1e-3)
            validator.see_fix(fix, pose, now_s, now_s)
            validator.store(1, Sample(Observation(scans=[Scan({"a": -50.0})], stamp_s=now_s), pose))

    validator.database.begin_visit("test")
    lap(0)
    assert stale_columns(validator.health) == [3]
    lap(100)
    assert max(aside_s(validator)) < 100


def test_areas_go_stale_by_lost_answers_and_by_error_until_they_are_renewed(validator, database):
    drive(validator, range(30), fix_error_m=0.02)
    drive(validator, range(30, 36), fix_error_m=None)
    drive(validator, range(36, 42), fix_error_m=0.4)
    validator.health.save()
    health = Health(database)
    assert [area.stale for area in health.areas()] == [*[""] * 5, "often lost", "large error"]
    assert "2 are stale" in health_lines(database)[0]
    assert health_lines(database)[2].split() == [
        "8.25",
        "0.75",
        "6",
        "-",
        "100%",
        "0",
        "d",
        "often",
        "lost",
    ]

    health.renew([(5, 0)])
    assert stale_columns(health) == [6]
    health.follow_model("another")
    assert [area.fixes for area in health.areas()][5:] == [0, 6]


def test_an_area_without_fixes_goes_by_the_nearest_that_has_some(validator):
    drive(validator, range(12), has_fixes=False)
    drive(validator, range(12, 18), fix_error_m=None)
    drive(validator, range(18, 24))
    drive(validator, range(24, 36), has_fixes=False)
    assert stale_columns(validator.health) == [0, 1, 2]


def test_old_data_is_stale(database):
    observation = Observation(scans=[Scan({"a": -50.0})], stamp_s=1e9 + DAY_S)
    database.append(database.begin_visit("long ago"), Sample(observation, Pose()))
    assert [area.stale for area in Health(database).areas()] == ["old data"]
    assert stale_columns(Health(database, StaleLimits(age_days=1e5))) == []


def test_a_changed_map_is_noticed_and_a_padded_one_is_not(validator, wifi_simulator, caplog):
    occupancy = wifi_simulator.building.occupancy
    sample = Sample(wifi_simulator.observe(Pose(2, 2)), Pose(2, 2))
    validator.database.append(validator.database.begin_visit("test", occupancy), sample)
    origin = occupancy.origin @ Pose(-10 * occupancy.resolution_m, -10 * occupancy.resolution_m)
    validator.see_map(
        replace(
            occupancy, cells=np.pad(occupancy.cells, 10, constant_values=UNKNOWN), origin=origin
        )
    )
    assert not validator.map_warning

    walled = occupancy.cells.copy()
    walled[20:80, 50:54] = 100
    validator.see_map(replace(occupancy, cells=walled))
    assert "no longer the one that was surveyed" in caplog.text
    assert validator.refusal(0.0) is None

    validator.see_map(replace(occupancy, origin=occupancy.origin @ Pose(0.7, 0.6, 0.1)))
    assert "new database" in validator.refusal(0.0)


def test_a_schedule_is_off_at_zero_and_first_due_after_a_period(database):
    assert not any(start_refresh_if_due(database, 0, hour * 3600) for hour in range(50))
    assert [hour for hour in range(50) if start_refresh_if_due(database, 24, hour * 3600)] == [
        24,
        48,
    ]


@pytest.mark.parametrize(
    ("guess_y", "has_rivals", "is_stale"),
    [(0.5, True, False), (9.0, True, True), (0.5, False, True)],
)
def test_an_ambiguous_answer_counts_against_an_area_unless_a_look_alike_explains_it(
    validator, guess_y, has_rivals, is_stale
):
    for now_s in range(30):
        pose = Pose(now_s / 4, 0.5)
        validator.see_slam(SlamReading(Pose(), pose, now_s), now_s)
        guess = Hypothesis(replace(pose, y=guess_y), np.eye(3) * 1e-3)
        validator.see_answer(Status.AMBIGUOUS, guess, has_rivals, pose, now_s, now_s)
    assert bool(stale_columns(validator.health)) == is_stale


def test_each_floor_has_its_own_health(validator, database):
    for floor, fix_error_m, seconds in (("1", None, range(12)), ("2", 0.02, range(12, 30))):
        validator.set_floor(floor)
        drive(validator, seconds, fix_error_m=fix_error_m)
    validator.health.save()
    assert stale_columns(Health(database, floor="1")) == [0, 1]
    assert stale_columns(Health(database, floor="2")) == []
    assert [line for line in health_lines(database) if line.startswith("Areas")] == [
        "Areas of 1.5 x 1.5 m on floor 1: 2, of which 2 are stale",
        "Areas of 1.5 x 1.5 m on floor 2: 3, of which 0 are stale",
    ]


def test_a_confident_fix_on_another_floor_stops_the_sampling(validator):
    validator.set_floor("1")
    drive(validator, range(20), has_fixes=False)
    validator.localizer_floor = "2"
    validator.see_answer(Status.LOST, None, False, Pose(5, 0.5), 19, 19)
    assert validator.reason_to_wait(19) is None
    fix = Hypothesis(Pose(5, 0.5, floor="2"), np.eye(3) * 1e-3)
    validator.see_answer(Status.OK, fix, False, Pose(5, 0.5), 19, 19)
    assert "on floor '2'" in validator.reason_to_wait(19)
    assert aside_s(validator) == list(range(10, 20))
    assert not any(area.fixes for area in validator.health.areas())
