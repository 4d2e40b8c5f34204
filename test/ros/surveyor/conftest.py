"""A simulated robot and a surveyor, each in a process of its own, and a client of both."""

import pytest

from wivi.survey.database import SurveyDatabase
from wivi.survey.records import State


class Asked:
    """A goal of some action."""

    def __init__(self, ros, client, goal):
        self._ros, self.feedback = ros, []
        ros.wait_for(client.server_is_ready, "the action server")
        answer = client.send_goal_async(goal, lambda one: self.feedback.append(one.feedback))
        ros.wait_for(answer.done, "the goal's acceptance")
        self.handle = answer.result()
        self._end = self.handle.get_result_async() if self.handle.accepted else None

    def until(self, condition):
        """Waits for feedback that meets the condition, and returns it."""

        def met():
            assert not self._end.done(), self._end.result().result
            return self.feedback and condition(self.feedback[-1]) and self.feedback[-1]

        return self._ros.wait_for(met, "feedback")

    def end(self):
        """The status and the result."""
        self._ros.wait_for(self._end.done, "the result", timeout_s=300)
        return self._end.result().status, self._end.result().result

    def cancel(self):
        self.handle.cancel_goal_async()
        return self.end()


class Site:
    def __init__(self, ros, folder, **robot):
        from action_msgs.msg import GoalStatusArray
        from nav2_msgs.action import NavigateToPose
        from rclpy.action import ActionClient
        from wivi_localization.action import Survey

        from wivi_ros.dds import LATCHED

        self.ros, self.path = ros, folder / "site.db"
        self._use_sim_time = robot.get("publish_clock", False)
        quiet = {"camera_hz": 0.0, "csi_packets_hz": 0.0, "scan_hz": 2.0, "odometry_hz": 10.0}
        ros.start("sim_robot", **{"rooms": 1, "pose": "2.2 2.0 0", **quiet, **robot})
        self._survey = ActionClient(ros.node, Survey, "wivi/survey")
        self._navigate = ActionClient(ros.node, NavigateToPose, "navigate_to_pose")
        self._statuses = ros.listen(GoalStatusArray, "navigate_to_pose/_action/status", LATCHED)

    def start_surveyor(self, **parameters):
        patient = {"patience_s": 86_400.0, "dwell_s": 0.5, "use_sim_time": self._use_sim_time}
        return self.ros.start("surveyor", database=self.path, **{**patient, **parameters})

    def ask(self, mode="SURVEY", restart=False):
        from wivi_localization.action import Survey

        goal = Survey.Goal(mode=getattr(Survey.Goal, mode), restart=restart)
        return Asked(self.ros, self._survey, goal)

    def navigate(self, x, y):
        """As another client of Nav2."""
        from nav2_msgs.action import NavigateToPose

        goal = NavigateToPose.Goal()
        goal.pose.header.frame_id = "map"
        goal.pose.pose.position.x, goal.pose.pose.position.y = x, y
        return Asked(self.ros, self._navigate, goal)

    def goals(self):
        """The statuses of all Nav2's goals, oldest first."""
        return [goal.status for goal in self._statuses[-1].status_list] if self._statuses else []

    def labels(self, state=State.ACTIVE):
        with SurveyDatabase.open(self.path) as database:
            return database.labels(state)


@pytest.fixture(scope="session")
def make_site():
    return Site
