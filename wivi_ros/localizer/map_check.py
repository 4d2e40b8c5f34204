"""Whether the map that the robot navigates in is the one that was surveyed."""

import time

from nav_msgs.msg import OccupancyGrid

from wivi.errors import WiviError
from wivi.geometry.occupancy import OccupancyMap
from wivi.messages.geometry import occupancy_from_message
from wivi.model.folder import Model
from wivi.survey.map_change import map_difference
from wivi_ros.dds import LATCHED
from wivi_ros.localizer.floors import Floors
from wivi_ros.node import WiviNode
from wivi_ros.topic_health import START_GRACE_S


class MapCheck:
    """Compares `map` with the model's maps. A pose in another map's frame would be wrong."""

    def __init__(self, node: WiviNode, floors: Floors) -> None:
        self._node, self._floors = node, floors
        self._topic = node.create_subscription(
            OccupancyGrid, "map", self._on_map, LATCHED
        ).topic_name
        self._is_own_topic = floors.map_publisher.topic_name == self._topic
        self._awaited_until = time.monotonic() + START_GRACE_S
        self._model: Model | None = None
        self._map: OccupancyMap | None = None
        self._differing: dict[str, str] = {}
        """For each floor whose surveyed map is not the published one, a sentence that says so."""

    def use(self, model: Model) -> None:
        self._model = model
        self._compare()

    def obstacle(self) -> str:
        """A sentence on why no pose can be given on any floor; empty if one can."""
        if self._map is None:
            is_awaited = time.monotonic() < self._awaited_until and self._has_other_publisher()
            return (
                f"Waiting for {self._topic}, to compare it with the survey." if is_awaited else ""
            )
        floors, differing = (
            self._model.manifest.floors.names if self._model else (),
            self._differing,
        )
        if not floors or any(floor not in differing for floor in floors):
            return ""
        return f"{self._topic}: {differing.get(self._floors.shown or '', differing[floors[0]])}"

    def differs_on(self, floor: str) -> bool:
        return floor in self._differing

    def problems(self) -> list[str]:
        if self._map and self._is_own_topic and not self._has_other_publisher():
            self._map = None  # The other map server has been stopped.
            self._compare()
        floor = self._floors.known
        if self._map and (obstacle := self.obstacle()):
            return [obstacle]
        if floor is None or not self.differs_on(floor):
            return []
        return [
            f"The robot is on floor {floor}, but {self._topic} is the map of another floor. "
            "Load the map of this floor, or let Nav2 use wivi/map."
        ]

    def _has_other_publisher(self) -> bool:
        return self._node.count_publishers(self._topic) > self._is_own_topic

    def _on_map(self, message: OccupancyGrid) -> None:
        if message in self._floors.map_messages.values():
            return
        try:
            self._map = occupancy_from_message(message)
        except WiviError as error:
            self._node.get_logger().warning(f"{self._topic} cannot be read. {error}")
            return
        self._compare()

    def _compare(self) -> None:
        current, maps = self._map, self._model.maps if self._model else {}
        self._differing = {
            floor: difference
            for floor, surveyed in maps.items()
            if current and (difference := map_difference(surveyed, current))
        }
