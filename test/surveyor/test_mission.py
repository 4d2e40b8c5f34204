from dataclasses import replace

import numpy as np
import pytest

from wivi import Frame, Pose, WiviError
from wivi.benchmark.dry_run import DryRun
from wivi.sim.rig import four_cameras
from wivi.sim.simulator import Simulator
from wivi.survey.records import State
from wivi.survey.sample import Sample
from wivi.surveyor.driver import GoalState
from wivi.surveyor.mission import MissionSettings, Mode
from wivi.train.update import training_labels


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
    assert training_labels(database) == database.labels()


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


def test_a_refresh_visits_only_stale_areas_and_replaces_only_what_it_renews(robot, database):
    mission = robot.mission(Mode.SURVEY)
    robot.finish(mission.drive())
    stop = Pose(*mission.itinerary.stops[0])
    assert "No area" in robot.finish(robot.mission(Mode.REFRESH).drive())

    seen = replace(
        robot.simulator.observe(stop), frames=[Frame("front", np.zeros((8, 8), np.uint8))]
    )
    only_image = database.append(database.begin_visit("camera"), Sample(seen, stop))
    count = len(database.labels())
    robot.validator.health.clear_renewed()
    for index, place in [*enumerate(mission.itinerary.stops)] * 5:
        robot.validator.health.record(Pose(*place), 0.02 if index else None)
    refresh, start = robot.mission(Mode.REFRESH), robot.body.pose
    assert "older samples" in robot.finish(refresh.drive())
    assert not database.labels(State.RETIRED)  # That waits for a new model.
    kept = {label.id for label in training_labels(database)}
    retired = np.array([label.pose.xy for label in database.labels() if label.id not in kept])
    stops = np.array(refresh.itinerary.stops)
    assert len(stops) <= len(mission.itinerary.stops) / 2
    assert np.linalg.norm(retired[:, None] - stops, axis=2).min(axis=1).max() < 1.2
    assert robot.body.pose.distance_to(start) < 0.15
    assert only_image in kept
    assert len(database.labels()) == count + refresh.progress().samples
    assert not any(area.stale for area in robot.validator.health.areas())


def test_goals_are_sent_again_until_nav2_accepts_them_or_the_patience_ends(robot):
    active_s = robot.body.time_s + 30
    robot.goal_state = lambda: (
        GoalState.REJECTED if robot.body.time_s < active_s else DryRun.goal_state(robot)
    )
    with pytest.raises(WiviError, match="Gave up after 10 s, because Nav2 rejects"):
        robot.finish(robot.mission(Mode.SURVEY, MissionSettings(patience_s=10)).drive())
    assert "; 0 out of reach" in robot.finish(robot.mission(Mode.SURVEY).drive())


def test_only_missing_stops_are_surveyed_and_unreachable_ones_are_not_tried_again(robot, database):
    def go(goal):
        goals.append(goal)
        DryRun.go(robot, Pose(99, 99) if goal.x < 1.5 else goal)

    goals, robot.go = [], go
    first = robot.mission(Mode.MISSING)
    robot.finish(first.drive())
    first.finish()
    assert first.progress().skipped
    goals.clear()
    assert "No stop is missing" in robot.finish(robot.mission(Mode.MISSING).drive())
    assert not goals

    stop = Pose(*max(first.itinerary.stops))
    database.prune([label for label in database.labels() if label.pose.distance_to(stop) < 0.9])
    assert "Sampled 1 of 1" in robot.finish(robot.mission(Mode.MISSING).drive())
    assert [goal.distance_to(stop) for goal in goals] == [0]


def test_floors_are_surveyed_one_by_one(robot, database):
    for floor in ("1", "2"):
        robot.validator.set_floor(floor)
        mission = robot.mission(Mode.MISSING, MissionSettings(floor=floor))
        assert "Sampled" in robot.finish(mission.drive())
        assert mission.progress().samples == sum(
            label.pose.floor == floor for label in training_labels(database)
        )
    assert training_labels(database) == database.labels()
    assert set(database.maps()) == {"1", "2"}
    with pytest.raises(WiviError, match="has the floors 1, 2"):
        robot.finish(robot.mission(Mode.SURVEY).drive())
    with pytest.raises(WiviError, match="The floor changed"):
        robot.finish(robot.mission(Mode.SURVEY, MissionSettings(floor="1")).drive())


@pytest.fixture
def one_camera(wifi_simulator, database):
    cameras = {"front": four_cameras((80, 60))["front"]}
    return DryRun(Simulator(wifi_simulator.site, cameras), database, Pose(2.2, 2.0))


def test_one_camera_looks_all_around_at_each_stop_in_about_the_estimated_time(one_camera, database):
    mission, began_s = one_camera.mission(Mode.SURVEY), one_camera.body.time_s
    steps = mission.drive()
    step_until(one_camera, steps, lambda: mission.progress().remaining_s)
    step_until(one_camera, steps, lambda: one_camera.driven_m)
    estimate_s = mission.progress().remaining_s
    one_camera.finish(steps)
    assert 0.7 < estimate_s / (one_camera.body.time_s - began_s) < 1.4
    poses = database.survey().poses
    for stop in mission.itinerary.stops:
        yaws = np.sort(poses[np.linalg.norm(poses[:, :2] - stop, axis=1) < 0.3, 2])
        assert np.diff(yaws, append=yaws[0] + 2 * np.pi).max() < np.radians(135)
    trajectories = [sample.trajectory for sample in database.survey().samples]
    assert all(trajectory[-1, 0] >= 0.2 for trajectory in trajectories)


def test_the_images_of_a_frozen_camera_are_not_stored(one_camera, database, caplog):
    frame = one_camera.simulator.frame("front", Pose(2.2, 2.0))
    one_camera.simulator.frame = lambda camera, pose, stamp_s: replace(frame, stamp_s=stamp_s)
    mission = one_camera.mission(Mode.SURVEY)
    step_until(one_camera, mission.drive(), lambda: mission.progress().done == 2)
    with_images = [one.pose for one in database.survey().samples if one.observation.frames]
    assert all(pose.is_near(with_images[0], 0.5, 0.5) for pose in with_images)
    assert len(with_images) < mission.progress().samples
    assert "repeats old images" in caplog.text
