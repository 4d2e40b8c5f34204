"""Sharing Nav2. The robot crawls, so a goal runs until something ends it."""

import time

import pytest
from action_msgs.msg import GoalStatus
from ros_harness import running_ros

ABORTED, CANCELED = GoalStatus.STATUS_ABORTED, GoalStatus.STATUS_CANCELED
EXECUTING = GoalStatus.STATUS_EXECUTING


@pytest.fixture(scope="module")
def site(make_site, tmp_path_factory):
    with running_ros() as ros:
        site = make_site(ros, tmp_path_factory.mktemp("site"), speed_m_s=0.01, turn_rad_s=0.01)
        site.surveyor = site.start_surveyor()
        yield site


def start_driving(site):
    before = len(site.goals())
    survey = site.ask()
    site.ros.wait_for(lambda: site.goals()[before:] == [EXECUTING], "the surveyor's goal")
    return survey


def test_it_moves_only_when_asked_and_takes_one_goal_at_a_time(site):
    before = site.goals()
    passive = site.ask("PASSIVE")
    passive.until(lambda feedback: feedback.samples >= 1)
    assert not site.ask().handle.accepted
    assert passive.cancel()[0] == CANCELED
    assert site.goals() == before


def test_a_cancel_stops_the_robot(site):
    status, result = start_driving(site).cancel()
    assert (status, result.message) == (CANCELED, "Cancelled.")
    site.ros.wait_for(lambda: site.goals()[-1] == CANCELED, "Nav2's goal to be cancelled")


def test_it_gives_way_to_another_client_and_starts_only_when_nav2_is_idle(site):
    survey = start_driving(site)
    other = site.navigate(2.0, 1.5)
    status, result = survey.end()
    assert status == ABORTED
    assert "Gave way" in result.message
    assert not result.skipped

    count, again = len(site.goals()), site.ask()
    again.until(lambda feedback: "not idle" in feedback.activity)
    assert site.goals()[count - 1 :] == [EXECUTING]
    other.cancel()
    site.ros.wait_for(lambda: site.goals()[count:] == [EXECUTING], "the surveyor's goal")
    again.cancel()


def test_it_stops_when_someone_cancels_its_goal_in_nav2(site):
    from action_msgs.srv import CancelGoal

    survey = start_driving(site)
    site.ros.call(CancelGoal, "navigate_to_pose/_action/cancel_goal")
    status, result = survey.end()
    assert status == ABORTED
    assert "Someone cancelled" in result.message


def test_a_second_surveyor_on_the_database_is_refused(site):
    second = site.start_surveyor()
    assert second.wait(90) == 1
    assert "Another surveyor" in second.output


def test_a_goal_left_by_a_killed_surveyor_is_cancelled_and_ctrl_c_leaves_none(site):
    start_driving(site)
    site.surveyor.kill()
    site.surveyor.wait()
    assert site.goals()[-1] == EXECUTING
    count, successor = len(site.goals()), site.start_surveyor(start="survey")
    site.ros.wait_for(lambda: site.goals()[count - 1 :] == [CANCELED, EXECUTING], "a new goal")
    assert "Resuming" in successor.output
    assert successor.interrupt() == 0
    site.ros.wait_for(lambda: site.goals()[-1] == CANCELED, "the goal to be cancelled")


def test_a_pause_and_a_resume_start_no_second_survey(site):
    from lifecycle_msgs.msg import Transition
    from lifecycle_msgs.srv import ChangeState

    count, surveyor = len(site.goals()), site.start_surveyor(start="survey")
    site.ros.wait_for(lambda: site.goals()[count:] == [EXECUTING], "the surveyor's goal")
    for step in Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_ACTIVATE:
        change = Transition(id=step)
        assert site.ros.call(ChangeState, "surveyor/change_state", transition=change).success
    time.sleep(2)  # Long enough for a goal of its own to come first.
    assert site.ask("PASSIVE").handle.accepted
    site.ros.wait_for(lambda: site.goals()[count:] == [CANCELED], "the one goal's end")
    assert surveyor.interrupt() == 0
