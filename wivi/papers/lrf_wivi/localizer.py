"""Serving `lrf-wivi-paper`."""

from collections.abc import Sequence

from scipy.special import softmax

from wivi.estimate import Estimate, Hypothesis, Status
from wivi.model.folder import Model
from wivi.papers.centroid import weighted_centroid
from wivi.papers.lrf_wivi.csi_map import csi_map
from wivi.papers.published import PublishedLocalizer, without_heading
from wivi.signals.observation import Observation


class LrfWiviPaper(PublishedLocalizer):
    """A query that lacks a camera or a link is `lost`: the held-out errors do not describe it."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._head = model.network("head")

    def _locate(
        self, observation: Observation, near: Sequence[Hypothesis], search: bool
    ) -> Estimate:
        status, reason = Status.OK, "LRF-WiVi as published, which gives no heading."
        if missing := self.signals.missing(observation):
            status, reason = Status.LOST, f"The model needs {', and '.join(missing)}."
        if len(missing) == len(self.signals.cameras) + len(self.signals.links):
            return Estimate(status, reason=reason, stamp_s=observation.stamp_s)
        inputs = {}
        if self.signals.links:
            inputs["csi"] = csi_map(self.signals.links, observation.csi)[None]
        if self.signals.cameras:
            inputs["views"] = self.views(observation)
        probabilities = softmax(self._head.run(None, inputs)[0][0])
        xyz = weighted_centroid(probabilities, self.building_points)
        best = without_heading(xyz, self.manifest.details["covariance"])
        return Estimate(status, (best,), reason, observation.stamp_s, probabilities)
