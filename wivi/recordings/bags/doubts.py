"""When a bag's SLAM pose is unfit for a label, by the rules that the surveyor applies live.

Jumps are not among them: the check of the survey finds those, and knows what came afterwards.
"""

from bisect import bisect_right
from operator import itemgetter

from wivi.geometry.transforms import TransformBuffer
from wivi.recordings.bags.motion import Motion
from wivi.recordings.bags.traffic import POSES
from wivi.survey.slam import TWO_PUBLISHERS, PublisherConflict, SlamReading

UNCERTAIN = "SLAM itself reports that its pose is uncertain"

_MARGIN_S = 2.0
"""Two publishers may date their transforms differently, which blurs when they overlap."""


class SlamDoubts:
    def __init__(self, motion: Motion) -> None:
        self._motion = motion
        by_tf = motion.by_tf and motion.odom_frame
        self._conflicts = {buffer: self._spans(buffer) for buffer in motion.tf.buffers if by_tf}
        slam = (s for s in motion.namespace.streams(POSES) if s.name.endswith("/amcl_pose"))
        stream = motion.pose_topic or next(slam, None)
        self._uncertain = stream.uncertain if stream else []

    @property
    def conflict_s(self) -> float:
        """For how long, in all, two programs published map→odom."""
        return sum(
            end - start - 2 * _MARGIN_S
            for spans in self._conflicts.values()
            for start, end in spans
        )

    def at(self, received_s: float, stamp_s: float) -> str | None:
        """Why there can be no label at that stamp, if so."""
        spans = self._conflicts.get(self._motion.tf.at(received_s), [])
        if any(start_s <= stamp_s <= end_s for start_s, end_s in spans):
            return TWO_PUBLISHERS
        count = bisect_right(self._uncertain, received_s, key=itemgetter(0))
        return UNCERTAIN if count and self._uncertain[count - 1][1] else None

    def _spans(self, buffer: TransformBuffer) -> list[tuple[float, float]]:
        """The first and last stamp of each time in which two programs published map→odom."""
        motion, conflict = self._motion, PublisherConflict()
        spans: list[tuple[float, float]] = []
        last = None
        for stamp_s, map_from_odom in buffer.history(motion.odom_frame):
            if map_from_odom == last:
                continue
            last = map_from_odom
            if odometry := buffer.pose(motion.odom_frame, motion.base_frame, stamp_s):
                conflict.update(SlamReading(map_from_odom, odometry, stamp_s), stamp_s)
                if (since_s := conflict.since_s(stamp_s)) is not None:
                    joins = spans and since_s - _MARGIN_S <= spans[-1][1]
                    spans.append(
                        (spans.pop()[0] if joins else since_s - _MARGIN_S, stamp_s + _MARGIN_S)
                    )
        return spans
