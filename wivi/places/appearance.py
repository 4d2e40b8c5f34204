"""From a query's images to descriptors that the survey's can be compared with."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wivi.model.folder import Model
from wivi.places.backbone import describe_frames
from wivi.places.columns import Columns
from wivi.places.ring import Sector, View
from wivi.signals.frame import Frame


@dataclass(frozen=True, eq=False)
class Look:
    """What the cameras that show anything have seen."""

    views: Sequence[View]
    """Of those cameras whose place on the robot is known."""
    similarities: dict[str, np.ndarray]
    """For each camera, (views,) similarities to the survey's images, from -1 to 1."""


class Appearance:
    def __init__(self, model: Model) -> None:
        self._network = model.network("backbone")
        self._columns = Columns(**model.arrays("columns"))
        views = model.arrays("views")
        self._descriptors = views["descriptors"].astype(np.float32)
        self._sectors = {name: Sector(*s) for name, s in model.manifest.details["sectors"].items()}
        self._uncalibrated = {name for name, c in model.manifest.cameras.items() if c is None}
        self.views = list(zip(views["samples"].tolist(), views["cameras"].tolist(), strict=True))

    def look(self, frames: Sequence[Frame]) -> Look | None:
        """None if every image is blank."""
        described = describe_frames(self._network, frames)
        if not described:
            return None
        columns = self._columns.of(np.array([features for _, features in described]))
        similarities = (self._descriptors @ self._columns.view(columns).T).T
        views = [
            (sector.turned(frame.offset.yaw_rad), own)
            for (frame, _), own in zip(described, columns, strict=True)
            if (sector := self._sector(frame))
        ]
        cameras = [frame.camera for frame, _ in described]
        return Look(views, dict(zip(cameras, similarities, strict=True)))

    def _sector(self, frame: Frame) -> Sector | None:
        if frame.calibration and frame.camera not in self._uncalibrated:
            return Sector.of(frame.calibration)
        return self._sectors.get(frame.camera)
