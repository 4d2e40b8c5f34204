"""/diagnostics: an entry for the localizer, and one for each input."""

from collections import deque
from statistics import median

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from wivi_localization import msg

from wivi_ros.messages.geometry import header
from wivi_ros.node import WiviNode
from wivi_ros.topic_health import TopicHealth

_WINDOW_S = 5.0


class Diagnostics:
    def __init__(self, node: WiviNode) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._fixes: deque[tuple[float, float]] = deque(maxlen=500)

    def count_fix(self, latency_s: float) -> None:
        self._fixes.append((self._node.now_s(), latency_s))

    def publish(self, status: msg.Status, topics: list[TopicHealth]) -> None:
        now_s = self._node.now_s()
        latencies_s = [latency for at_s, latency in self._fixes if 0 <= now_s - at_s < _WINDOW_S]
        if status.status == msg.Status.LOST:
            level = DiagnosticStatus.ERROR
        elif status.status == msg.Status.AMBIGUOUS or status.problems:
            level = DiagnosticStatus.WARN
        else:
            level = DiagnosticStatus.OK
        own = self._entry(
            "localization",
            level,
            " ".join([status.reason, *status.problems]),
            fixes_per_s=len(latencies_s) / _WINDOW_S,
            median_latency_s=median(latencies_s or [float("nan")]),
            max_latency_s=max(latencies_s, default=float("nan")),
        )
        entries = [own, *(self._input(topic, now_s) for topic in topics)]
        self._publisher.publish(DiagnosticArray(header=header(now_s, ""), status=entries))

    def _input(self, topic: TopicHealth, now_s: float) -> DiagnosticStatus:
        problem, alive = topic.problem(now_s), topic.is_alive(now_s)
        level = DiagnosticStatus.WARN if problem else DiagnosticStatus.OK
        return self._entry(
            topic.topic,
            level if alive else DiagnosticStatus.STALE,
            problem or ("Arriving." if alive else "Waiting."),
            rate_hz=topic.rate_hz(now_s),
            age_s=topic.age_s(now_s),
            clock_skew_s=topic.skew_s,
        )

    def _entry(self, name: str, level: bytes, message: str, **values: float) -> DiagnosticStatus:
        node = self._node.get_fully_qualified_name()
        return DiagnosticStatus(
            level=level,
            name=f"{node}: {name}",
            message=message,
            hardware_id=node,
            values=[KeyValue(key=key, value=f"{value:.3f}") for key, value in values.items()],
        )
