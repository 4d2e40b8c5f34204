"""`sim_robot` and a localizer, each in a process of its own, and what the test hears of them."""

from itertools import pairwise

import numpy as np
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from wivi_localization.msg import Status

from wivi.messages.geometry import pose_from_message, stamp_of
from wivi_ros.dds import LATCHED
from wivi_ros.messages.geometry import hypothesis_from_message

ROOM = {"rooms": 1, "day": 1, "odometry_hz": 10, "camera_hz": 2.5, "csi_packets_hz": 30}
CHI_SQUARED_99 = 9.21


class LocalizedRobot:
    def __init__(self, ros, model, robot, node, executable="lrf_wivi_node", namespace=""):
        self.ros, self.prefix = ros, f"{namespace}/" if namespace else ""
        self._truth = {}
        ros.node.create_subscription(PoseStamped, f"{self.prefix}ground_truth", self._note, 1000)
        self.poses = self.listen(PoseWithCovarianceStamped, "wivi/pose_with_covariance", 1000)
        self.statuses = self.listen(Status, "wivi/status", LATCHED)
        self.node = ros.start(executable, namespace=namespace, model=model, **node)
        self.robot = ros.start("sim_robot", namespace=namespace, **(ROOM | robot))

    def _note(self, truth):
        self._truth[round(stamp_of(truth), 3)] = pose_from_message(truth)
        self.now_s = stamp_of(truth)

    def logged(self, words):
        self.ros.wait_for(lambda: words in self.node.output, f"'{words}' in the log")

    def listen(self, message_type, topic, qos=100):
        return self.ros.listen(message_type, self.prefix + topic, qos)

    def set(self, **parameters):
        self.ros.set(f"{self.prefix}sim_robot", **parameters)

    def status(self, condition, what):
        """The first status from now on that meets the condition."""
        seen = len(self.statuses)
        return self.ros.wait_for(lambda: next(filter(condition, self.statuses[seen:]), None), what)

    def problem(self, *words):
        def says_so(status):
            return any(all(word in problem for word in words) for problem in status.problems)

        return self.status(says_so, f"a problem with {words}")

    def healthy(self):
        return self.status(lambda s: s.status == Status.OK and not s.problems, "a healthy status")

    def more_poses(self, count=10):
        seen = len(self.poses)
        self.ros.wait_for(lambda: len(self.poses) >= seen + count, f"{count} more poses")
        return self.poses[seen:]

    def let_pass(self, seconds):
        """On the robot's clock."""
        until_s = self.now_s + seconds
        self.ros.wait_for(lambda: self.now_s >= until_s, f"{seconds} s to pass")

    def truth_at(self, stamp_s):
        """The true pose at the robot's nearest step."""
        truth = dict(self._truth)
        nearest_s = min(truth, key=lambda at_s: abs(at_s - stamp_s))
        return truth[nearest_s]

    def driven_m(self):
        return sum(a.distance_to(b) for a, b in pairwise(list(self._truth.values())))

    def moved_s(self):
        """When the true pose last changed."""
        steps = pairwise(sorted(dict(self._truth).items(), key=lambda item: item[0]))
        return max(at_s for (_, before), (at_s, after) in steps if before != after)

    def error_m(self, message):
        return pose_from_message(message).distance_to(self.truth_at(stamp_of(message)))

    def assert_never_sure_and_wrong(self):
        assert self.poses
        for message in list(self.poses):
            guess = hypothesis_from_message(message.pose)
            miss = guess.pose.xy - self.truth_at(stamp_of(message)).xy
            inside = miss @ np.linalg.solve(guess.covariance[:2, :2], miss) <= CHI_SQUARED_99
            assert inside or np.linalg.norm(miss) <= 0.5, f"{miss} m at {stamp_of(message)} s"
