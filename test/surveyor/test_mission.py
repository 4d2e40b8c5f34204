from dataclasses import replace

import numpy as np
import pytest

from wivi import Frame, Pose, WiviError
from wivi.benchmark.dry_run import DryRun
from wivi.survey.records import State
from wivi.survey.sample import Sample
from wivi.surveyor.driver import GoalState
from wivi.surveyor.mission import MissionSettings, Mode


def step_until(robot, steps, condition):
    while not condition():
        robot.step()
        next(steps)


def positions(database, state):
    return np.reshape([label.pose.xy for label in database.labels(state)], (-1, 2))


def test_a_survey_samples_at_each_stop_and_on_the_way(robot, database):
    mission = robot.mission(Mode.SURVEY)
    robot.finish(mission.drive())
    progress, stops = mission.progress(), np.array(mission.itinerary.stops)
    gaps_m = np.linalg.norm(positions(database, State.ACTIVE)[:, None] - stops, axis=2)
    assert progress.done == progress.total == len(stops) > 3
    assert progress.samples == len(gaps_m) > 3 * len(stops)
    assert 0.02 < gaps_m.min(axis=0).max() < 0.15  # Labels are where the robot stood, not goals.
    scans = [scan.stamp_s for one in database.survey().samples for scan in one.observation.scans]
    assert len(scans) == len(set(scans))


def test_an_interrupted_survey_resumes_in_another_process(robot, database):
    mission = robot.mission(Mode.SURVEY)
    step_until(robot, mission.drive(), lambda: mission.progress().done == 3)
    left = mission.itinerary.remainder.stops

    successor, goals = DryRun(robot.simulator, database, robot.body.pose), []
    successor.go = lambda goal: goals.append(goal.xy) or DryRun.go(successor, goal)
    resumed = successor.mission(Mode.SURVEY)
    successor.finish(resumed.drive())
    assert np.array_equal(goals, left)
    assert resumed.progress().done == resumed.progress().total
    assert not database.labels(State.RETIRED)


def test_stops_that_were_passed_with_a_wrong_slam_pose_get_a_second_visit(robot, database):
    mission = robot.mission(Mode.SURVEY)
    steps = mission.drive()
    step_until(robot, steps, lambda: mission.progress().done == 1)
    robot.slam_error = Pose(20, 0)
    step_until(robot, steps, lambda: mission.progress().done == 4)
    robot.slam_error = Pose()
    robot.finish(steps)
    assert (
        positions(database, State.ACTIVE)[:, 0].max() < 5 < positions(database, State.ASIDE).max()
    )
    assert mission.progress().done == mission.progress().total


def test_a_robot_that_gets_nowhere_is_reported(robot):
    robot.goal_state = lambda: GoalState.ABORTED
    with pytest.raises(WiviError, match="Sampled 0 of"):
        robot.finish(robot.mission(Mode.SURVEY).drive())


def test_a_survey_gives_up_when_slam_stays_uncertain(robot):
    mission = robot.mission(Mode.SURVEY, MissionSettings(patience_s=2))
    steps = mission.drive()
    step_until(robot, steps, lambda: mission.progress().done == 1)
    robot.validator.trust.update_covariance(np.eye(3) * 9)
    samples = mission.progress().samples
    with pytest.raises(WiviError, match="uncertain"):
        robot.finish(steps)
    assert mission.progress().samples == samples


def test_a_refresh_visits_only_stale_areas_and_retires_only_what_it_replaces(robot, database):
    mission = robot.mission(Mode.SURVEY)
    robot.finish(mission.drive())
    stop = Pose(*mission.itinerary.stops[0])
    assert "No area" in robot.finish(robot.mission(Mode.REFRESH).drive())

    seen = replace(
        robot.simulator.observe(stop), frames=[Frame("front", np.zeros((8, 8), np.uint8))]
    )
    only_image = database.append(database.begin_visit("camera"), Sample(seen, stop))
    count = len(database.labels())
    robot.validator.health.start_afresh()
    for index, place in [*enumerate(mission.itinerary.stops)] * 5:
        robot.validator.health.record(Pose(*place), 0.02 if index else None)
    refresh, start = robot.mission(Mode.REFRESH), robot.body.pose
    assert "Retired" in robot.finish(refresh.drive())
    stops, retired = np.array(refresh.itinerary.stops), positions(database, State.RETIRED)
    assert len(stops) <= len(mission.itinerary.stops) / 2
    assert np.linalg.norm(retired[:, None] - stops, axis=2).min(axis=1).max() < 1.2
    assert robot.body.pose.distance_to(start) < 0.15
    assert only_image in [label.id for label in database.labels(State.ACTIVE)]
    assert len(database.labels()) == count + refresh.progress().samples
    assert not any(area.stale for area in robot.validator.health.areas())
