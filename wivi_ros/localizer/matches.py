"""`wivi/matches`: the images of a fix beside the survey views that they matched."""

import time
from dataclasses import replace

from sensor_msgs.msg import Image

from wivi.estimate import Estimate
from wivi.locate.explanation import draw_matches
from wivi.signals.frame import Frame
from wivi.signals.observation import Observation
from wivi.track.tracker import Tracker
from wivi_ros.messages.image import image_message
from wivi_ros.node import WiviNode

_PERIOD_S = 0.5


class Matches:
    """The picture takes about as long as a fix, so it is drawn only while someone subscribes."""

    def __init__(self, node: WiviNode) -> None:
        self._publisher = node.create_publisher(Image, "wivi/matches", 1)
        self._frame_id = node.settings.base_frame
        self._next = 0.0

    def show(self, tracker: Tracker, observation: Observation, tracked: Estimate) -> None:
        """Call it from the thread that updates the tracker, after the update."""
        fix, is_due = tracker.last_fix, time.monotonic() >= self._next
        if not (fix and is_due and self._publisher.get_subscription_count()):
            return
        self._next = time.monotonic() + _PERIOD_S
        fix = replace(fix, status=tracked.status, reason=tracked.reason)
        picture = draw_matches(tracker.localizer, observation.aligned(tracker.odometry_at), fix)
        if picture is not None:
            frame = Frame("matches", picture, observation.stamp_s)
            self._publisher.publish(image_message(frame, self._frame_id))
