"""Describing a survey's images."""

import math
from dataclasses import asdict, astuple

import numpy as np

from wivi.model.folder import onnx_session
from wivi.model.writer import ModelWriter
from wivi.places.appearance import Look
from wivi.places.backbone import backbone_onnx, describe_frames
from wivi.places.columns import Columns
from wivi.places.gallery import Gallery
from wivi.places.layout import Layout
from wivi.places.ring import Sector, View, ring_of
from wivi.places.sectors import find_sectors
from wivi.survey.sample import Sample

_MAX_IMAGES_FOR_AXES = 1200


class ImageSurvey:
    """Gathers the features of a survey's images, sample by sample."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._views: list[tuple[int, str]] = []
        self._features: dict[int, np.ndarray] = {}
        """By view, of those that are not blank."""
        self._turns_rad: dict[int, float] = {}
        self._calibrated: dict[str, Sector] = {}
        self._by_sample: dict[int, dict[str, int]] = {}

    def add(self, index: int, sample: Sample) -> None:
        frames = sample.observation.frames
        if frames and not self._views:
            self._onnx = backbone_onnx()
            self._network = onnx_session(self._onnx, self._threads)
        for frame in frames:
            view = len(self._views)
            self._views.append((index, frame.camera))
            for _, features in describe_frames(self._network, [frame]):
                self._features[view] = features.astype(np.float16)
                self._turns_rad[view] = frame.offset.yaw_rad
                self._by_sample.setdefault(index, {})[frame.camera] = view
            if frame.calibration:
                self._calibrated[frame.camera] = Sector.of(frame.calibration)

    @property
    def samples(self) -> np.ndarray:
        """(rings,) the samples with an image that shows anything."""
        return np.array(list(self._by_sample), int)

    def fit(self, layout: Layout, model: ModelWriter) -> Gallery | None:
        """Writes what `Appearance` reads. None if the survey has no image that shows anything."""
        if not self._features:
            return None
        shown = list(self._features)
        some = np.random.default_rng(0).permutation(shown)[:_MAX_IMAGES_FOR_AXES]
        columns = Columns.fit(np.array([self._features[view] for view in some], np.float32))
        self._columns = {view: columns.of(self._features.pop(view)) for view in shown}
        self._descriptors = np.zeros((len(self._views), columns.view_axes.shape[1]), np.float32)
        self._descriptors[shown] = [columns.view(own) for own in self._columns.values()]

        poses = layout.poses[self.samples]
        images = [{c: self._columns[v] for c, v in s.items()} for s in self._by_sample.values()]
        self._sectors = find_sectors(images, poses, self._calibrated)
        rings = [
            ring_of(self._laid_out(views), 0.0 if math.isnan(yaw_rad) else yaw_rad)
            for views, yaw_rad in zip(self._by_sample.values(), poses[:, 2], strict=True)
        ]
        samples, cameras = map(np.array, zip(*self._views, strict=True))
        view_rings = np.full(len(samples), -1)
        view_rings[shown] = np.searchsorted(self.samples, samples[shown])
        gallery = Gallery(
            np.array(rings).view(np.float32).astype(np.float16),
            poses,
            layout.point[self.samples],
            view_rings,
        )

        model.network("backbone", self._onnx)
        model.arrays("columns", **asdict(columns))
        model.arrays("gallery", **asdict(gallery))
        descriptors = self._descriptors.astype(np.float16)
        model.arrays("views", samples=samples, cameras=cameras, descriptors=descriptors)
        model.details["sectors"] = {name: astuple(s) for name, s in self._sectors.items()}
        return gallery

    def look(self, sample: int, random: np.random.Generator | None = None) -> Look:
        """After `fit`, a sample as a query; with `random`, through only some of its cameras."""
        views = self._by_sample[sample]
        if random:
            kept = random.permutation(list(views))[: random.integers(1, max(len(views), 2))]
            views = {camera: views[camera] for camera in kept}
        similarities = self._descriptors[list(views.values())] @ self._descriptors.T
        return Look(self._laid_out(views), dict(zip(views, similarities, strict=True)))

    def _laid_out(self, views: dict[str, int]) -> list[View]:
        return [
            (self._sectors[camera].turned(self._turns_rad[view]), self._columns[view])
            for camera, view in views.items()
        ]
