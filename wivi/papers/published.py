"""What the localizers of the two published methods share."""

import math

import numpy as np

from wivi.estimate import UNKNOWN_VARIANCE, Hypothesis
from wivi.geometry.pose import Pose
from wivi.locate.localizer import Localizer
from wivi.model.folder import Model
from wivi.papers.signals import Signals
from wivi.papers.views import rig_frames, view_pixels
from wivi.signals.observation import Observation

_LEAST_SPREAD_M = 0.05


def error_covariance(errors_m: np.ndarray) -> list[list[float]]:
    """(2, 2) about zero, from (samples, 3) errors; never singular, even along a straight route."""
    xy = errors_m[:, :2]
    return (xy.T @ xy / len(xy) + _LEAST_SPREAD_M**2 * np.eye(2)).tolist()


def without_heading(xyz: np.ndarray, covariance_xy: list[list[float]]) -> Hypothesis:
    x, y, z = xyz.tolist()
    covariance = np.diag([0, 0, UNKNOWN_VARIANCE])
    covariance[:2, :2] = covariance_xy
    return Hypothesis(Pose(x, y, math.nan, z), covariance)


class PublishedLocalizer(Localizer):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.signals = Signals.from_dict(self.manifest.details["signals"])
        if self.signals.cameras:
            self._cnn = model.network("cnn")

    def views(self, observation: Observation) -> np.ndarray:
        """(1, cameras, width) features; zero for a camera that sent nothing."""
        came, frames = rig_frames(observation, self.signals.cameras)
        views = np.zeros((1, len(came), self.manifest.details["width"]), np.float32)
        if frames:
            views[0, came] = self._cnn.run(None, {"pixels": view_pixels(frames)})[0]
        return views
