"""What is known of the pose without a fix: a person's start pose, and the pose before a restart."""

import json
import os
import time
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped

from wivi.errors import WiviError
from wivi.estimate import Estimate, Hypothesis, Status
from wivi.geometry.pose import Pose
from wivi.model.folder import Model
from wivi_ros.localizer.amcl import is_seed
from wivi_ros.localizer.floors import Floors
from wivi_ros.localizer.inputs import Inputs
from wivi_ros.messages.geometry import hypothesis_from_message
from wivi_ros.node import WiviNode

_SAVE_EVERY_S = 5.0
_MOVED_M, _MOVED_RAD = 0.1, 0.1


class StartPoseListener:
    """Passes RViz's "2D Pose Estimate" to the tracker, which treats it as evidence."""

    def __init__(self, node: WiviNode, inputs: Inputs, floors: Floors) -> None:
        self._node, self._inputs, self._floors = node, inputs, floors
        node.create_subscription(PoseWithCovarianceStamped, "initialpose", self._on_pose, 1)

    def _on_pose(self, message: PoseWithCovarianceStamped) -> None:
        if is_seed(message):
            return
        log, map_frame = self._node.get_logger(), self._node.settings.map_frame
        given, frame = hypothesis_from_message(message.pose), message.header.frame_id.lstrip("/")
        tracker, floor = self._inputs.tracker, self._floors.shown
        if tracker is None or floor is None:
            log.warning("The start pose is ignored, because there is no model or no floor yet.")
        elif frame != map_frame:
            log.warning(f"The start pose is ignored: its frame is '{frame}', not '{map_frame}'.")
        else:
            try:
                tracker.suggest(replace(given, pose=replace(given.pose, floor=floor)))
            except WiviError as error:
                log.warning(str(error))
            else:
                log.info(
                    f"Received the start pose {given.pose.x:.2f}, {given.pose.y:.2f}. "
                    "It is used if the signals fit there."
                )


class LastPoseFile:
    """Keeps the last `ok` pose under ROS_HOME, in one file for each node and ROS domain."""

    def __init__(self, node: WiviNode) -> None:
        self._log = node.get_logger()
        home = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser()
        domain = os.environ.get("ROS_DOMAIN_ID") or "0"
        name = node.get_fully_qualified_name().strip("/")
        self._path = home / "wivi" / f"domain_{domain}" / f"{name}.json"
        self._model = ""
        self._newest: Hypothesis | None = None
        self._saved: Pose | None = None
        self._next_save = 0.0

    def use(self, model: Model) -> Hypothesis | None:
        """Returns the pose that was saved with this model, if there is one."""
        self._model, self._newest = str(model.folder.resolve()), None
        try:
            saved = json.loads(self._path.read_bytes())
            pose, covariance = Pose(**saved["pose"]), np.reshape(saved["covariance"], (3, 3))
            is_finite = np.isfinite([*pose.vector, *covariance.flat]).all()
            fits = saved["model"] == self._model and pose.floor in model.manifest.floors.names
            return Hypothesis(pose, covariance) if fits and is_finite else None
        except FileNotFoundError:
            return None
        except (OSError, ValueError, TypeError, KeyError) as error:
            self._log.warning(f"The last pose in {self._path} cannot be read: {error}")
            return None

    def note(self, estimate: Estimate) -> None:
        """Saves now and then, so that the pose survives a power cut too."""
        if estimate.status is Status.OK:
            self._newest = estimate.hypotheses[0]
        if time.monotonic() >= self._next_save:
            self.save()

    def save(self) -> None:
        if self._newest is None:
            return
        if self._saved and self._saved.is_near(self._newest.pose, _MOVED_M, _MOVED_RAD):
            return
        pose, self._next_save = self._newest.pose, time.monotonic() + _SAVE_EVERY_S
        content = {
            "model": self._model,
            "pose": asdict(pose),
            "covariance": self._newest.covariance.tolist(),
        }
        unfinished = self._path.with_suffix(".tmp")
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            unfinished.write_text(json.dumps(content, default=float))
            unfinished.replace(self._path)
        except OSError as error:
            self._log.warning(f"The last pose cannot be saved: {error}", once=True)
        self._saved = pose
