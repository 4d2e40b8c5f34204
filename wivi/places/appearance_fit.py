"""Describing a survey's images."""

import math
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass
from functools import cached_property

import numpy as np
from onnxruntime import InferenceSession

from wivi.model.folder import onnx_session
from wivi.model.writer import ModelWriter
from wivi.places.appearance import Look
from wivi.places.backbone import describe_frames
from wivi.places.columns import Columns
from wivi.places.gallery import Gallery
from wivi.places.ring import Sector, View, ring_of
from wivi.places.sectors import find_sectors
from wivi.signals.frame import Frame
from wivi.survey.sample import Sample
from wivi.train.backbone import backbone_onnx
from wivi.train.layout import Layout
from wivi.train.settings import TrainSettings

_IMAGES_FOR_AXES = 1200


@dataclass(frozen=True, eq=False)
class _Image:
    """A survey image that is not blank."""

    view: int
    columns: np.ndarray
    turn_rad: float
    """Of the robot, between its sample's stamp and the image's."""
    calibrated: Sector | None


class ImageSurvey:
    """Gathers the descriptors of a survey's images, sample by sample."""

    def __init__(self, samples: Sequence[Sample], settings: TrainSettings) -> None:
        self._samples, self._settings = samples, settings
        self._views: list[tuple[int, str]] = []
        self._images: dict[int, dict[str, _Image]] = {}
        self._described: dict[int, list[tuple[Frame, np.ndarray]]] = {}
        self._columns: Columns | None = None

    def add(self, index: int, sample: Sample) -> None:
        frames = sample.observation.frames
        views = {frame.camera: view for view, frame in enumerate(frames, len(self._views))}
        self._views += [(index, frame.camera) for frame in frames]
        if not frames or not self._describe(index, sample):
            return
        self._columns = self._columns or self._fit_columns()
        self._images[index] = {
            frame.camera: _Image(
                views[frame.camera],
                self._columns.of(features),
                frame.offset.yaw_rad,
                Sector.of(frame.calibration) if frame.calibration else None,
            )
            for frame, features in self._described.pop(index)
        }

    @property
    def samples(self) -> np.ndarray:
        """(rings,) the samples with an image that shows anything."""
        return np.array(list(self._images), int)

    def fit(self, layout: Layout, model: ModelWriter) -> Gallery | None:
        """Writes what `Appearance` reads. None if the survey has no image that shows anything."""
        if not self._columns:
            return None
        self._descriptors = np.zeros(
            (len(self._views), self._columns.view_axes.shape[1]), np.float32
        )
        view_rings = np.full(len(self._views), -1)
        calibrated: dict[str, Sector] = {}
        for ring, images in enumerate(self._images.values()):
            for camera, image in images.items():
                self._descriptors[image.view] = self._columns.view(image.columns)
                view_rings[image.view] = ring
                calibrated |= {camera: image.calibrated} if image.calibrated else {}

        poses = layout.poses[self.samples]
        columns = [{c: image.columns for c, image in own.items()} for own in self._images.values()]
        self._sectors = find_sectors(columns, poses, calibrated)
        rings = [
            ring_of(self._laid_out(images), 0.0 if math.isnan(yaw_rad) else yaw_rad)
            for images, yaw_rad in zip(self._images.values(), poses[:, 2], strict=True)
        ]
        pairs = np.array(rings).view(np.float32).astype(np.float16)
        gallery = Gallery(pairs, poses, layout.point[self.samples], view_rings)

        model.network("backbone", backbone_onnx(self._settings))
        model.arrays("columns", **asdict(self._columns))
        model.arrays("gallery", **asdict(gallery))
        samples, cameras = zip(*self._views, strict=True)
        descriptors = self._descriptors.astype(np.float16)
        model.arrays("views", samples=samples, cameras=cameras, descriptors=descriptors)
        model.details["sectors"] = {name: astuple(s) for name, s in self._sectors.items()}
        return gallery

    def look(self, sample: int, random: np.random.Generator | None = None) -> Look:
        """After `fit`, a sample as a query; with `random`, through only some of its cameras."""
        images = self._images[sample]
        if random:
            kept = random.permutation(list(images))[: random.integers(1, max(len(images), 2))]
            images = {camera: images[camera] for camera in kept}
        own = self._descriptors[[image.view for image in images.values()]]
        return Look(
            self._laid_out(images), dict(zip(images, own @ self._descriptors.T, strict=True))
        )

    @cached_property
    def _network(self) -> InferenceSession:
        return onnx_session(backbone_onnx(self._settings), self._settings.threads)

    def _describe(self, index: int, sample: Sample) -> list[tuple[Frame, np.ndarray]]:
        if index not in self._described:
            self._described[index] = describe_frames(self._network, sample.observation.frames)
        return self._described[index]

    def _fit_columns(self) -> Columns:
        """From samples all over the survey, whose features are kept until their turn comes."""
        count = 0
        for index in np.random.default_rng(0).permutation(len(self._samples)).tolist():
            count += len(self._describe(index, self._samples[index]))
            if count >= _IMAGES_FOR_AXES:
                break
        return Columns.fit(np.array([f for own in self._described.values() for _, f in own]))

    def _laid_out(self, images: dict[str, _Image]) -> list[View]:
        return [
            ((image.calibrated or self._sectors[camera]).turned(image.turn_rad), image.columns)
            for camera, image in images.items()
        ]
