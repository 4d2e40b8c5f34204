"""Finding cameras that have frozen, or that cycle through a few stale frames."""

import zlib
from collections import defaultdict

import numpy as np

from wivi.geometry.pose import Pose
from wivi.signals.frame import Frame


class RepeatDetector:
    """A driver that hangs can go on publishing old images under new stamps.

    An image is stale if the same camera gave exactly the same one at another pose.
    """

    def __init__(self, distance_m: float, turn_rad: float, memory: int | None = None) -> None:
        """Poses within `distance_m` and `turn_rad` are the same. `memory` is in frames a camera."""
        self._limits, self._memory = (distance_m, turn_rad), memory
        self._first_poses: dict[str, dict[tuple[int, int], Pose]] = defaultdict(dict)

    def is_repeat(self, frame: Frame, pose: Pose) -> bool:
        """`pose` is the base's at the frame's stamp, in any one fixed frame."""
        poses, key = self._first_poses[frame.camera], image_key(frame)
        poses[key] = first = poses.pop(key, pose)
        if self._memory and len(poses) > self._memory:
            del poses[next(iter(poses))]
        return not first.is_near(pose, *self._limits)


def image_key(frame: Frame) -> tuple[int, int]:
    """A checksum that needs no decoding, and ignores a file's metadata, which may hold the time."""
    if isinstance(frame.image, bytes):
        is_png = frame.image.startswith(b"\x89PNG")
        start = frame.image.find(b"IDAT") if is_png else frame.image.find(b"\xff\xda")
        data = frame.image[max(start, 0) :]
    else:
        data = np.atleast_1d(frame.image)[::4].tobytes()
    return zlib.crc32(data), zlib.adler32(data)
