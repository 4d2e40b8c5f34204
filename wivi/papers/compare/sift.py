"""An approximation of JVWL's second baseline: WiFi's areas, then a linear search with SIFT."""

from collections.abc import Sequence

import cv2
import numpy as np

from wivi.progress import progress
from wivi.retrieval.areas import Areas
from wivi.signals.frame import Frame
from wivi.survey.sample import Survey

_FEATURES_PER_IMAGE = 100
_WIDTH_PX = 320
_RATIO = 0.8


class SiftSearch:
    def __init__(self, survey: Survey, areas: Areas) -> None:
        self._sift = cv2.SIFT.create(_FEATURES_PER_IMAGE)
        self._areas = areas
        self._xyz = survey.poses[:, [0, 1, 3]]
        samples = progress(survey.samples, "Images through SIFT")
        self._descriptors = [self._describe(sample.observation.frames) for sample in samples]

    def locate(self, frames: Sequence[Frame], chosen: np.ndarray) -> np.ndarray | None:
        """The (3,) position of the sample in the chosen areas that matches best, if any does."""
        query = self._describe(frames)
        distances_m = np.linalg.norm(self._xyz[:, None, :2] - self._areas.centres[chosen], axis=2)
        inside = np.flatnonzero((distances_m <= self._areas.radii_m[chosen]).any(axis=1))
        matches = [_matches(query, self._descriptors[sample]) for sample in inside]
        return self._xyz[inside[np.argmax(matches)]] if any(matches) else None

    def _describe(self, frames: Sequence[Frame]) -> np.ndarray:
        """(features, 128) uint8, of all the cameras together."""
        found = [np.empty((0, 128))]
        for frame in frames:
            grey = frame.grey()
            scale = min(1.0, _WIDTH_PX / grey.shape[1])
            grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            if (descriptors := self._sift.detectAndCompute(grey, None)[1]) is not None:
                found.append(descriptors)
        return np.concatenate(found).astype(np.uint8)


def _matches(query: np.ndarray, sample: np.ndarray) -> int:
    """How many of the query's features pass Lowe's ratio test."""
    if not len(query) or len(sample) < 2:
        return 0
    pairs = cv2.BFMatcher().knnMatch(query.astype(np.float32), sample.astype(np.float32), k=2)
    return sum(best.distance < _RATIO * second.distance for best, second in pairs)
