"""What RViz shows of the localizer."""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from wivi.estimate import Estimate, Hypothesis, Status
from wivi.geometry.pose import Pose
from wivi.locate.localizer import Localizer
from wivi_ros.messages.geometry import header, point_message, pose_message
from wivi_ros.node import WiviNode

_COLOURS = {
    Status.OK: (0.1, 0.7, 0.2),
    Status.AMBIGUOUS: (1.0, 0.6, 0.0),
    Status.LOST: (0.9, 0.1, 0.1),
}
_HEAT = [ColorRGBA(r=0.2 + 0.8 * t, g=0.3, b=0.9 - 0.8 * t, a=1.0) for t in np.linspace(0, 1, 16)]
_SIGMAS_95 = 2.448
_PATH_STEP_M, _PATH_JUMP_M = 0.1, 1.0


class Markers:
    """They are built only while someone subscribes, and show one floor."""

    def __init__(self, node: WiviNode) -> None:
        self._node, self._frame = node, node.settings.map_frame
        self._markers = node.create_publisher(MarkerArray, "wivi/markers", 1)
        self._points, self._point_floors = np.empty((0, 3)), np.empty(0, str)
        self._point_messages: list[Point] = []
        self._path: deque[Pose] = deque(maxlen=500)

    def use(self, localizer: Localizer) -> None:
        self._points, self._point_floors = localizer.points, localizer.point_floors
        self._point_messages = []

    def extend_path(self, pose: Pose) -> None:
        if self._path and self._path[-1].distance_to(pose) > _PATH_JUMP_M:
            self._path.clear()
        if not self._path or self._path[-1].distance_to(pose) > _PATH_STEP_M:
            self._path.append(pose)

    def publish(self, estimate: Estimate, floor: str) -> None:
        if self._markers.get_subscription_count():
            cleared = Marker(header=header(0.0, self._frame), action=Marker.DELETEALL)
            markers = list(self._draw(estimate, floor))
            for number, marker in enumerate(markers):
                marker.id = number
            self._markers.publish(MarkerArray(markers=[cleared, *markers]))

    def _draw(self, estimate: Estimate, floor: str) -> Iterator[Marker]:
        colour = _COLOURS[estimate.status]
        if len(shown := np.flatnonzero(self._point_floors == floor)):
            dots = self._marker("points", Marker.SPHERE_LIST, Pose(), (0.12,) * 3, (1, 1, 1, 1))
            self._point_messages = self._point_messages or [
                point_message(*xyz) for xyz in self._points.tolist()
            ]
            dots.points = [self._point_messages[index] for index in shown]
            dots.colors = [
                _HEAT[level] for level in self._heat(estimate.point_probabilities)[shown]
            ]
            yield dots
        for area in estimate.areas if estimate.floor == floor else ():
            size, rgba = (2 * area.radius_m,) * 2, (0.1, 0.5, 1.0, 0.1 + 0.4 * area.probability)
            yield self._marker("areas", Marker.CYLINDER, Pose(area.x, area.y), (*size, 0.01), rgba)
        for each in (each for each in estimate.hypotheses if each.pose.floor == floor):
            rgba = (*colour, 0.25 + 0.75 * each.probability)
            yield self._ellipse(each, (*colour, 0.4))
            if each.pose.has_heading:
                yield self._marker("hypotheses", Marker.ARROW, each.pose, (0.5, 0.08, 0.08), rgba)
            else:
                yield self._marker("hypotheses", Marker.SPHERE, each.pose, (0.25,) * 3, rgba)
        if len(self._path) > 1 and self._path[-1].floor == floor:
            line = self._marker("path", Marker.LINE_STRIP, Pose(), (0.03, 0, 0), (0, 0.5, 0.2, 1))
            line.points = [point_message(pose.x, pose.y, pose.z) for pose in self._path]
            yield line
        at = estimate.pose or (self._path[-1] if self._path else Pose())
        above = Pose(at.x, at.y + 0.6, 0.0, at.z + 0.6)
        label = self._marker("status", Marker.TEXT_VIEW_FACING, above, (0, 0, 0.3), (*colour, 1))
        label.text = estimate.status.value + (f", floor {estimate.floor}" if estimate.floor else "")
        yield label

    def _heat(self, probabilities: np.ndarray | None) -> np.ndarray:
        """Each point's index into _HEAT, which spans three decades below the likeliest point."""
        if probabilities is None or len(probabilities) != len(self._points):
            return np.zeros(len(self._points), int)
        decades = np.log10(np.maximum(probabilities / max(probabilities.max(), 1e-300), 1e-3))
        return np.rint((1 + decades / 3) * (len(_HEAT) - 1)).astype(int)

    def _ellipse(self, hypothesis: Hypothesis, rgba: tuple[float, ...]) -> Marker:
        variances, axes = np.linalg.eigh(hypothesis.covariance[:2, :2])
        at = hypothesis.pose
        pose = Pose(at.x, at.y, math.atan2(axes[1, 0], axes[0, 0]), at.z)
        size = (*(2 * _SIGMAS_95 * np.sqrt(variances.clip(1e-8))), 0.02)
        return self._marker("covariance", Marker.CYLINDER, pose, size, rgba)

    def _marker(
        self, group: str, shape: int, pose: Pose, size: tuple[float, ...], rgba: tuple[float, ...]
    ) -> Marker:
        return Marker(
            header=header(0.0, self._frame),
            ns=group,
            type=shape,
            pose=pose_message(pose),
            scale=Vector3(**dict(zip("xyz", map(float, size), strict=True))),
            color=ColorRGBA(**dict(zip("rgba", map(float, rgba), strict=True))),
        )
