"""The signals that the robot plainly has, and without which a survey does not drive."""

from wivi.survey.database import SurveyDatabase
from wivi.survey.records import State
from wivi_ros.node import WiviNode
from wivi_ros.signals import SignalSubscriptions
from wivi_ros.topic_health import TopicHealth

_IMAGE_TYPES = {"sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"}
_NOT_CAMERAS = ("depth", "disparity", "/wivi/")
_SAMPLES_READ = 5


class RequiredSignals:
    """A signal is required if it has a topic, or if the site's earlier surveys have it."""

    def __init__(self, node: WiviNode, signals: SignalSubscriptions) -> None:
        self._node, self._signals = node, signals
        self._site_has_images = self._site_has_wifi = False

    def read_site(self, database: SurveyDatabase) -> None:
        labels = database.labels(State.ACTIVE)
        some = database.survey(labels[:: 1 + len(labels) // _SAMPLES_READ]).samples
        observations = [sample.observation for sample in some]
        self._site_has_images = any(one.frames for one in observations)
        self._site_has_wifi = any(one.csi or one.scans for one in observations)

    def missing(self) -> str | None:
        """Names a required signal that does not arrive now, and says what to do."""
        for kind, find_missing in (("cameras", self._missing_camera), ("wifi", self._missing_wifi)):
            if kind not in self._node.settings.optional_signals and (reason := find_missing()):
                return f"{reason}. To survey without this signal, set optional_signals to {kind}"
        return None

    def _missing_camera(self) -> str | None:
        if cameras := self._signals.cameras.values():
            return self._fault([camera.health for camera in cameras])
        if topics := self._image_topics():
            return (
                f"the images on {topics[0]} would not be surveyed. "
                f"Set camera_topics to front:={topics[0]}"
            )
        return "the site has images, but no camera is running" if self._site_has_images else None

    def _missing_wifi(self) -> str | None:
        if topics := self._signals.wifi.values():
            return self._fault(list(topics))
        return (
            "the site has WiFi data, but no WiFi driver is running" if self._site_has_wifi else None
        )

    def _fault(self, topics: list[TopicHealth]) -> str | None:
        now_s = self._node.now_s()
        for topic in topics:
            if problem := topic.problem(now_s):
                return problem.rstrip(".")
            if not topic.is_alive(now_s):
                return f"nothing has arrived on {topic.topic} yet"
        return None

    def _image_topics(self) -> list[str]:
        """The topics in the node's namespace that look like a camera's, colour ones first."""
        namespace = self._node.get_namespace().rstrip("/")
        topics = [
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if topic.startswith(f"{namespace}/")
            and _IMAGE_TYPES.intersection(types)
            and not any(word in topic.lower() for word in _NOT_CAMERAS)
            and self._node.count_publishers(topic)
        ]
        return sorted(
            topics, key=lambda topic: ("color" not in topic and "rgb" not in topic, topic)
        )
