"""Whether an input topic is alive, on time and readable, and if not, why."""

import time
from collections import defaultdict, deque
from itertools import pairwise
from statistics import median_low
from typing import cast

from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy

START_GRACE_S = 3.0
"""Time for discovery, before a topic that was never heard counts as silent."""
_MEMORY_S = 2.0
_STEADY_WITHIN_S = 1.0
_FAULT_SHOWN_S = 5.0


class TopicHealth:
    """`tolerance_s` is how far a stamp may be from the node's clock when its message arrives.

    It may be behind that clock by `early_s` more.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        tolerance_s: float,
        silent_after_s: float,
        early_s: float = 0.0,
    ) -> None:
        self._node, self._early_s = node, early_s
        self.topic = node.resolve_topic_name(topic)
        self._tolerance_s, self._silent_after_s = tolerance_s, silent_after_s
        self._created = time.monotonic()
        self._arrivals_s: deque[float] = deque(maxlen=20)
        self._delays: dict[str, deque[tuple[float, float]]] = defaultdict(deque)
        """For each clock that stamps this topic, the latest arrivals and their delays."""
        self._fault, self._fault_until = "", 0.0

    def heard(self, stamp_s: float, now_s: float, clock: str = "") -> None:
        self._arrivals_s.append(now_s)
        delays = self._delays[clock]
        delays.append((now_s, now_s - stamp_s))
        while len(delays) > 2 and abs(now_s - delays[0][0]) > _MEMORY_S:
            delays.popleft()

    def correction_s(self, clock: str = "") -> float | None:
        """What brings the last stamp onto the node's clock; None until its offset proves steady.

        Messages that were held up arrive in a rush, so their delays are not steady.
        """
        arrivals_s, delays_s = zip(*self._delays[clock], strict=True)
        if abs(delays_s[-1]) <= self._tolerance_s:
            return 0.0
        steady = max(delays_s) - min(delays_s) < _STEADY_WITHIN_S < arrivals_s[-1] - arrivals_s[0]
        return min(delays_s) if steady else None

    def fault(self, sentence: str) -> None:
        """Reports a message that could not be used. Any thread may call it."""
        self._fault, self._fault_until = sentence, time.monotonic() + _FAULT_SHOWN_S

    def forget_times(self) -> None:
        self._created = time.monotonic()
        self._arrivals_s.clear()
        self._delays.clear()

    @property
    def skew_s(self) -> float:
        """How far the stamps trail the node's clock even at best; negative if they lead it."""
        clocks = (min((delay for _, delay in each), key=abs) for each in self._delays.values())
        return max(clocks, key=abs, default=0.0)

    @property
    def is_skewed(self) -> bool:
        return not -self._tolerance_s <= self.skew_s <= self._tolerance_s + self._early_s

    def age_s(self, now_s: float) -> float:
        """Since the last message arrived."""
        return now_s - self._arrivals_s[-1] if self._arrivals_s else float("inf")

    def is_alive(self, now_s: float) -> bool:
        return self.age_s(now_s) <= self._silent_after_s

    @property
    def period_s(self) -> float:
        """The usual time between messages; zero until two have come."""
        return median_low([b - a for a, b in pairwise(self._arrivals_s)] or [0.0])

    def rate_hz(self, now_s: float) -> float:
        span_s = self._arrivals_s[-1] - self._arrivals_s[0] if self.is_alive(now_s) else 0.0
        return (len(self._arrivals_s) - 1) / span_s if span_s > 0 else 0.0

    def problem(self, now_s: float) -> str:
        """A sentence that names the topic; empty when all is well."""
        for clock, delays in list(self._delays.items()):
            if now_s - delays[-1][0] > self._silent_after_s:
                del self._delays[clock]
        if not self.is_alive(now_s):
            return self._silence(now_s)
        if self.is_skewed:
            return (
                f"{self.topic} is stamped {abs(self.skew_s):.1f} s "
                f"{'behind' if self.skew_s > 0 else 'ahead of'} this node's clock. Synchronise "
                "the computers' clocks, or for a bag or a simulator set use_sim_time."
            ) + (
                " An overloaded computer or network can also cause this." if self.skew_s > 0 else ""
            )
        return f"{self.topic}: {self._fault}" if time.monotonic() < self._fault_until else ""

    def _silence(self, now_s: float) -> str:
        if self._arrivals_s:
            return f"{self.topic} has been silent for {self.age_s(now_s):.0f} s."
        waited_s = time.monotonic() - self._created
        if waited_s < START_GRACE_S:
            return ""
        offers = self._node.get_publishers_info_by_topic(self.topic)
        if not offers:
            return f"{self.topic} is silent: nothing publishes it."
        for ours in self._node.subscriptions:
            if ours.topic_name != self.topic:
                continue
            kind = cast(type, ours.msg_type).__name__
            if not any(offer.topic_type.endswith(f"/{kind}") for offer in offers):
                return f"{self.topic} is silent: it carries {offers[0].topic_type}, not {kind}."
            if ours.qos_profile.reliability == ReliabilityPolicy.RELIABLE and all(
                offer.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers
            ):
                return (
                    f"{self.topic} is silent: its publisher is best-effort. "
                    "Set the parameter reliability to best_effort."
                )
        if waited_s < self._silent_after_s:
            return ""
        return f"{self.topic} is silent, although {offers[0].node_name} advertises it."
