"""The health of the areas, for RViz."""

from collections.abc import Sequence

from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from wivi.geometry.pose import Pose
from wivi.surveyor.health import AREA_M, AreaHealth
from wivi_ros.messages.geometry import point_message, pose_message

STALE = ColorRGBA(r=0.9, g=0.25, b=0.1, a=0.5)
HEALTHY = ColorRGBA(r=0.1, g=0.6, b=0.8, a=0.25)
UNWATCHED = ColorRGBA(r=0.6, g=0.6, b=0.6, a=0.2)
_INK = ColorRGBA(r=0.1, g=0.1, b=0.1, a=1.0)


def health_markers(areas: Sequence[AreaHealth], warning: str, frame: str) -> MarkerArray:
    """A tile for each area, and its error, share of lost answers and age as text."""
    header = Header(frame_id=frame)

    def text(kind: str, number: int, pose: Pose, words: str, height_m: float) -> Marker:
        marker = Marker(header=header, ns=kind, id=number, type=Marker.TEXT_VIEW_FACING, text=words)
        marker.pose, marker.scale.z, marker.color = pose_message(pose), height_m, _INK
        return marker

    tiles = Marker(header=header, ns="areas", type=Marker.CUBE_LIST)
    tiles.scale = Vector3(x=0.96 * AREA_M, y=0.96 * AREA_M, z=0.01)
    tiles.points = [point_message(*area.xy) for area in areas]
    tiles.colors = [STALE if a.stale else HEALTHY if a.fixes else UNWATCHED for a in areas]
    markers = [Marker(header=header, action=Marker.DELETEALL), *([tiles] if areas else [])]
    for number, area in enumerate(areas):
        error, lost, age = area.figures
        words = (
            f"{error}\n{lost} lost\n{age}\n{area.stale}" if area.fixes else f"{age}\n{area.stale}"
        )
        markers.append(
            text("figures", number, Pose(area.xy[0], area.xy[1], z=0.1), words.strip(), 0.18)
        )
    if warning:
        markers.append(text("map warning", 0, Pose(z=1.0), warning, 0.4))
    return MarkerArray(markers=markers)
