"""The pose stage for calibrated cameras."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from wivi.estimate import Estimate, Hypothesis
from wivi.geometry.camera import Camera
from wivi.landmarks.atlas import Atlas
from wivi.landmarks.strip import unwarp
from wivi.locate.search import RIVAL_MERIT, find_fits, likely_views, verified, views_near
from wivi.locate.sight import Sight
from wivi.locate.twins import Twins
from wivi.locate.verdict import GeometryErrors, Verdict, WifiLikelihood
from wivi.locate.verify import Fit
from wivi.model.folder import Model
from wivi.places.backbone import BLANK_CONTRAST
from wivi.places.belief import Belief
from wivi.signals.frame import Frame

BATCHES = (slice(6), slice(6, 18), slice(18, 36))
"""Of each camera's likeliest views. Most queries are settled by the first."""


class Geometry:
    def __init__(self, model: Model, images: Sequence[tuple[int, str]]) -> None:
        """`images` gives each survey image's sample and camera."""
        details = model.manifest.details["geometry"]
        self._images = images
        self._atlas = Atlas(**model.arrays("atlas"))
        self._twins = Twins(**model.arrays("twins"))
        self._verdict = Verdict(self._atlas, GeometryErrors(**details["calibration"]))
        self._rig = model.manifest.cameras
        self._misfits = [
            c for name, c in self._rig.items() if c and name in details["misfit_cameras"]
        ]
        points = KDTree(model.arrays("points")["xyz"][:, :2])
        self._point_of_view = points.query(self._atlas.centre[:, None].view(float))[1]

    def look(self, frames: Sequence[Frame]) -> Sight | None:
        """Through each frame's own calibration, or else the survey's. None if none is usable."""
        strips = [
            unwarp(frame, calibration)
            for frame in frames
            if (calibration := frame.calibration or self._rig.get(frame.camera))
            and not self._is_misfit(calibration)
            # A covered lens would testify against every place, the true one too.
            and frame.grey()[::8, ::8].std() >= BLANK_CONTRAST
        ]
        return Sight(strips) if strips else None

    def solve(
        self, sight: Sight, belief: Belief, wifi: WifiLikelihood, glance: bool = False
    ) -> Estimate | None:
        """The pose among the likely places; None if the images fit none of them.

        A `glance` tries the likeliest views only, and gives None unless they settle the search.
        """
        probabilities = belief.point_probabilities[self._point_of_view]
        ranked = [
            likely_views(self._atlas, belief.similarities[strip.camera], probabilities)
            if strip.camera in belief.similarities
            else np.empty(0, int)
            for strip in sight.strips
        ]
        fits: list[Fit] = []
        for batch in BATCHES:
            fits = find_fits(sight, self._atlas, [views[batch] for views in ranked], fits)
            if fits:
                twins = self._twins.of(fits[0].stance, RIVAL_MERIT * fits[0].merit)
                fits = verified(sight, self._atlas, twins, fits)
                if self._verdict.settled(sight, fits, wifi):
                    break
            if glance:
                return None
        return self._with_matches(sight, self._verdict.decide(sight, fits, wifi))

    def solve_near(
        self, sight: Sight, near: Sequence[Hypothesis], wifi: WifiLikelihood
    ) -> Estimate | None:
        """The pose near an expected one; None if the images fit none of them."""
        poses = [hypothesis.pose for hypothesis in near if hypothesis.pose.has_heading]
        if not poses:
            return None
        fits = find_fits(sight, self._atlas, views_near(self._atlas, sight, poses))
        return self._with_matches(sight, self._verdict.decide(sight, fits, wifi, expected=True))

    def _is_misfit(self, camera: Camera) -> bool:
        """The survey keeps each calibration at the size of its images, which a query need not."""
        return any(bad in (camera, camera.resized(bad.size)) for bad in self._misfits)

    def _with_matches(self, sight: Sight, estimate: Estimate | None) -> Estimate | None:
        if estimate is None:
            return None
        cameras = sight.cameras_at(estimate.hypotheses[0].pose.vector)
        images = self._atlas.image[self._atlas.index.nearest(*cameras, 1)[:, 0]]
        pairs = zip(sight.strips, images, strict=True)
        return replace(estimate, matches={s.camera: self._images[image] for s, image in pairs})
