"""The interface behind the nodes, the command line and the Python API."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wivi.estimate import Estimate, Hypothesis
from wivi.geometry.camera import Camera
from wivi.model.folder import Model
from wivi.signals.frame import Frame
from wivi.signals.observation import Observation


class Localizer(ABC):
    """A trained method. It keeps no state between queries.

    A method works in the building frame of `layout`. This class converts to and from the floors.
    """

    unsolved_share = 1.0
    """How often no landmarks fit a query from within the survey."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.manifest = model.manifest
        self.layout = model.manifest.floors
        self.building_points: np.ndarray = model.arrays("points")["xyz"]
        """(points, 3) reference points in the building frame."""
        floors = self.layout.index_at(self.building_points[:, 0])
        self.point_floors = np.array(self.layout.names)[floors]
        """(points,) the name of each reference point's floor."""
        shifts_m = np.outer(np.array(self.layout.shifts_m)[floors], (1, 0, 0))
        self.points: np.ndarray = self.building_points - shifts_m
        """(points, 3) reference points, each in the map frame of its floor."""

    def locate(
        self, observation: Observation, near: Sequence[Hypothesis] = (), search: bool = False
    ) -> Estimate:
        """Where the observation was made.

        `near` holds poses that a tracker expects. Each is examined, but counts as no evidence.
        The whole survey is searched too if none of them fits, or if `search` asks for it.
        """
        layout = self.layout
        near = [
            replace(h, pose=layout.to_building(h.pose))
            for h in near
            if h.pose.floor in layout.names
        ]
        estimate = self._locate(observation, near, search)
        found = (replace(h, pose=layout.to_floor(h.pose)) for h in estimate.hypotheses)
        areas = (replace(a, x=a.x - layout.shifts_m[layout.index_at(a.x)]) for a in estimate.areas)
        cameras = {
            name: replace(check, pose=check.pose and layout.to_floor(check.pose))
            for name, check in estimate.cameras.items()
        }
        estimate = replace(estimate, hypotheses=tuple(found), areas=tuple(areas), cameras=cameras)
        return replace(estimate, stamp_s=observation.stamp_s)

    def calibration_of(self, frame: Frame) -> Camera | None:
        """The calibration through which a frame is seen.

        A camera that still says what it said in the survey, or says nothing, gets what training
        found. Any other calibration is believed.
        """
        if frame.calibration is None:
            return self.manifest.corrected_cameras.get(frame.camera)
        for known in self.manifest.calibrations:
            if known.given and known.given.is_close(frame.calibration):
                return known.found
        return frame.calibration

    def wifi_log_likelihood(self, observation: Observation, xy: np.ndarray) -> np.ndarray | None:
        """(N,) values of `Evidence.wifi` at (N, 2) positions in the building frame.

        None when the method or the observation has nothing to say.
        """
        return None

    @abstractmethod
    def _locate(
        self, observation: Observation, near: Sequence[Hypothesis], search: bool
    ) -> Estimate:
        """`locate`, in the building frame."""
