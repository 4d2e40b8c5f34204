"""The survey's images, as the network describes them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from onnxruntime import InferenceSession

from wivi.geometry.camera import Camera
from wivi.geometry.pose import Pose
from wivi.model.folder import onnx_session
from wivi.model.manifest import Calibration
from wivi.retrieval.backbone import backbone_features
from wivi.retrieval.whitening import COLUMN_SIZE, VIEW_SIZE, Whitening, halves, stacked, unit
from wivi.signals.frame import Frame
from wivi.survey.sample import Sample, offset_along
from wivi.train.backbone import backbone_onnx
from wivi.train.settings import TrainSettings

_IMAGES_FOR_AXES = 1200

_Features = list[tuple[Frame, tuple[int, int], np.ndarray]]


@dataclass(frozen=True, eq=False)
class SurveyImage:
    """One that is not blank."""

    sample: int
    camera: str
    calibration: Camera | None
    size: tuple[int, int]
    turn_rad: float
    """Of the robot, between its sample's stamp and the image's."""
    columns: np.ndarray
    """(columns, COLUMN_SIZE) descriptors."""


class ImageSurvey:
    """Gathers the descriptors of a survey's images, sample by sample."""

    def __init__(
        self, samples: Sequence[Sample], settings: TrainSettings, whitening: Whitening | None = None
    ) -> None:
        if whitening:
            self.whitening = whitening
        self._samples, self._settings = samples, settings
        self._waiting: dict[int, _Features] = {}
        self.images: list[SurveyImage] = []
        self.by_sample: dict[int, list[int]] = {}
        """Indices into `images`."""

    def add(self, index: int, sample: Sample) -> None:
        if not self._features(index, sample):
            return
        whitening = self.whitening
        for frame, size, features in self._waiting.pop(index):
            self.by_sample.setdefault(index, []).append(len(self.images))
            seen = frame.camera, frame.calibration, size, frame.offset.yaw_rad
            self.images.append(SurveyImage(index, *seen, whitening.of(features)))

    @cached_property
    def onnx(self) -> bytes:
        return backbone_onnx(self._settings)

    @cached_property
    def whitening(self) -> Whitening:
        """From samples all over the survey, whose features are kept until their turn comes."""
        count = 0
        for index in np.random.default_rng(0).permutation(len(self._samples)).tolist():
            count += len(self._features(index, self._samples[index]))
            if count >= _IMAGES_FOR_AXES:
                break
        return fit_whitening(np.array([row[2] for own in self._waiting.values() for row in own]))

    @cached_property
    def _network(self) -> InferenceSession:
        return onnx_session(self.onnx, self._settings.threads)

    def _features(self, index: int, sample: Sample) -> _Features:
        if index not in self._waiting:
            greys = ((frame, frame.grey()) for frame in sample.observation.frames)
            self._waiting[index] = [
                (frame, (grey.shape[1], grey.shape[0]), backbone_features(self._network, grey))
                for frame, grey in greys
                if not Frame(frame.camera, grey).is_blank()
            ]
        return self._waiting[index]


def frames_as_captured(sample: Sample, calibrations: Sequence[Calibration]) -> list[Frame]:
    """The sample's frames, each with the offset at which it was really taken."""
    late_s = {(known.name, known.given): known.late_s for known in calibrations}

    def as_captured(frame: Frame) -> Frame:
        seconds = late_s.get((frame.camera, frame.calibration), 0.0)
        x, y, yaw_rad = offset_along(sample.trajectory_of(frame), seconds)
        return replace(frame, offset=Pose(x, y, yaw_rad))

    return list(map(as_captured, sample.observation.frames))


def fit_whitening(features: np.ndarray) -> Whitening:
    """From the (images, columns, rows, channels) features of part of the survey."""
    mean = features.mean(axis=(0, 1))
    cell_axes = _principal_axes(features - mean, features.shape[-1], whitening=0.5)
    columns = stacked(features - mean, cell_axes)
    column_axes = _principal_axes(columns, COLUMN_SIZE, whitening=0.25)
    views = halves(unit(columns @ column_axes))
    return Whitening(mean, cell_axes, column_axes, _principal_axes(views, VIEW_SIZE, whitening=0))


def _principal_axes(vectors: np.ndarray, count: int, whitening: float) -> np.ndarray:
    rows = vectors.reshape(-1, vectors.shape[-1])
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    scales = (variances.clip(0) + 0.01 * variances.mean() + 1e-12) ** -whitening
    return np.ascontiguousarray((axes * scales)[:, -count:], np.float32)
