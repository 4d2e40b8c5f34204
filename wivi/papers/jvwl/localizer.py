"""Serving `jvwl-paper`."""

from collections.abc import Sequence

from wivi.estimate import Estimate, Hypothesis, Status
from wivi.model.folder import Model
from wivi.papers.centroid import weighted_centroid
from wivi.papers.jvwl.coarse import Coarse, fingerprint
from wivi.papers.jvwl.svm import Svm
from wivi.papers.published import PublishedLocalizer, without_heading
from wivi.retrieval.areas import Areas
from wivi.signals.observation import Observation


class JvwlPaper(PublishedLocalizer):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.coarse = Coarse(
            self.building_points, Svm(**model.arrays("svm")), Areas(**model.arrays("areas"))
        )
        if self.signals.cameras:
            self._head = model.network("head")

    def _locate(
        self, observation: Observation, near: Sequence[Hypothesis], search: bool
    ) -> Estimate:
        rssi_dbm = fingerprint(observation.scans, self.signals.access_points)
        if rssi_dbm is None:
            reason = "The model needs an RSSI scan that hears a surveyed access point."
            return Estimate(Status.LOST, reason=reason, stamp_s=observation.stamp_s)
        probabilities = self.coarse.probabilities(rssi_dbm)
        missing = self.signals.missing(observation)
        if len(missing) == len(self.signals.cameras):
            xyz = weighted_centroid(probabilities, self.building_points)
            reason = "JVWL's coarse pose, from RSSI alone, with no heading."
        else:
            candidates = self.coarse.candidates(probabilities)
            inputs = {"views": self.views(observation), "candidates": candidates[None]}
            xyz = self.coarse.confine(self._head.run(None, inputs)[0][0], candidates)
            reason = "JVWL as published, which gives no heading."
        if missing:
            reason += f" The query lacks {', and '.join(missing)}."
        # Without every camera, only the areas can be relied on.
        stage = "fine" if self.signals.cameras and not missing else "coarse"
        best = without_heading(xyz, self.manifest.details[f"{stage}_covariance"])
        areas = self.coarse.areas.circles(probabilities, self.coarse.areas.likeliest(probabilities))
        return Estimate(Status.OK, (best,), reason, observation.stamp_s, probabilities, areas)
