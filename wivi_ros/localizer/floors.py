"""The floor that the robot is on, and the map of that floor."""

from collections import defaultdict

from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import String

from wivi.estimate import Estimate, Status
from wivi.locate.posterior import SURE
from wivi.model.folder import Model
from wivi_ros.dds import LATCHED
from wivi_ros.messages.geometry import occupancy_message
from wivi_ros.node import WiviNode


class Floors:
    """Publishes `wivi/floor` and `wivi/map`. Both keep their value while the floor is in doubt."""

    def __init__(self, node: WiviNode) -> None:
        self._node = node
        self._names = node.create_publisher(String, "wivi/floor", LATCHED)
        self.map_publisher = node.create_publisher(OccupancyGrid, "wivi/map", LATCHED)
        self.map_messages: dict[str, OccupancyGrid] = {}
        self.known: str | None = None
        """The last floor that the localizer was sure of."""
        self.shown: str | None = None
        """The floor whose map is published. Until one is known, it is the best guess."""

    def use(self, model: Model) -> None:
        now_s, frame = self._node.now_s(), self._node.settings.map_frame
        self.map_messages = {
            floor: occupancy_message(occupancy, now_s, frame)
            for floor, occupancy in model.maps.items()
        }
        names, shown, self.shown = model.manifest.floors.names, self.shown, None
        if self.known not in names:
            self.known = None
        if shown in names or len(names) == 1:
            self._show(shown if shown in names else names[0])

    def follow(self, estimate: Estimate) -> bool:
        """Returns whether the robot has come from another floor."""
        shares: dict[str, float] = defaultdict(float)
        for hypothesis in estimate.hypotheses:
            shares[hypothesis.pose.floor] += hypothesis.probability
        floor, before = estimate.floor, self.known
        is_sure = estimate.status is Status.OK or shares[floor] >= SURE
        if floor == before or not is_sure:
            return False
        self.known = floor
        self._show(floor)
        self._names.publish(String(data=floor))
        if floor:
            self._node.get_logger().info(f"The robot is on floor {floor}.")
        return before is not None

    def guess(self, estimate: Estimate) -> None:
        """Shows a map on which a person can give a start pose."""
        if self.known is None and estimate.hypotheses:
            self._show(estimate.floor)

    def _show(self, floor: str) -> None:
        if floor != self.shown and floor in self.map_messages:
            self.map_publisher.publish(self.map_messages[floor])
        self.shown = floor
