"""`jvwl_node`: coarse areas from WiFi scans, then the fine pose from cameras."""

from typing import Any

from wivi_localization import msg

from wivi.estimate import Estimate
from wivi_ros.dds import LATCHED
from wivi_ros.localizer.node import LocalizerNode
from wivi_ros.messages.geometry import header, point_message
from wivi_ros.node import run


class JvwlNode(LocalizerNode):
    method = "jvwl"

    def __init__(self, **options: Any) -> None:
        super().__init__("jvwl_node", **options)

    def start(self) -> None:
        self._areas = self.create_publisher(msg.Areas, "wivi/areas", LATCHED)
        super().start()

    def on_fix(self, fix: Estimate) -> None:
        areas = [
            msg.Area(
                center=point_message(area.x, area.y),
                radius_m=float(area.radius_m),
                probability=float(area.probability),
            )
            for area in sorted(fix.areas, key=lambda area: -area.probability)
        ]
        stamp = header(fix.stamp_s, self.settings.map_frame)
        self._areas.publish(msg.Areas(header=stamp, areas=areas))


def main() -> None:
    run(JvwlNode)
