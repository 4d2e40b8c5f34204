"""The interface behind the nodes, the command line and the Python API."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from wivi.locate.estimate import Estimate, Hypothesis
from wivi.model.folder import Model
from wivi.signals.observation import Observation


class Localizer(ABC):
    """A trained method. It keeps no state between queries."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.manifest = model.manifest
        self.points: np.ndarray = model.arrays("points")["xyz"]
        """(points, 3) reference points in the map frame."""

    @abstractmethod
    def locate(self, observation: Observation, near: Sequence[Hypothesis] = ()) -> Estimate:
        """Where the observation was made.

        `near` holds poses that a tracker expects. They narrow the search, which is quicker, but
        count as no evidence. When none of them fits, the whole survey is searched.
        """

    def wifi_log_likelihood(self, observation: Observation, xy: np.ndarray) -> np.ndarray | None:
        """(N,) log-likelihoods, up to a constant, of the WiFi signals at (N, 2) positions.

        None when the method or the observation has nothing to say.
        """
        return None
