"""The paper's WiFi database, and the coarse stage that is fitted to it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from wivi.errors import WiviError
from wivi.papers.jvwl.coarse import Coarse, fingerprint
from wivi.papers.jvwl.svm import Svm
from wivi.papers.networks import survey_folds
from wivi.progress import progress
from wivi.retrieval.areas import Areas
from wivi.survey.points import reference_points
from wivi.survey.sample import Survey

MOST_POINTS = 1000
_TAKES = 16
_REACH = 1.15
"""In radii. A circle ends at its outermost reference point, whose samples lie all around it."""


@dataclass(frozen=True, eq=False)
class RadioMap:
    coarse: Coarse
    xyz: np.ndarray
    """(fingerprints, 3) where each was taken."""
    held_out: np.ndarray
    """(fingerprints, points) probabilities, each from an SVM that did not see its place or day."""

    @classmethod
    def fit(cls, survey: Survey, access_points: Sequence[str], grid_m: float | None) -> RadioMap:
        points, point = reference_points(survey.poses, grid_m)
        if len(points) > MOST_POINTS:
            raise WiviError(
                f"The survey has {len(points)} reference points, and an SVM for each pair suits "
                f"at most {MOST_POINTS}. Choose a wider --grid, or the method jvwl."
            )
        found = [fingerprint(sample.observation.scans, access_points) for sample in survey.samples]
        heard = np.flatnonzero([rssi_dbm is not None for rssi_dbm in found])
        rssi_dbm, point = np.array([found[sample] for sample in heard]), point[heard]
        folds = survey_folds(survey, heard, "scans")
        coarse = Coarse(points, Svm.fit(rssi_dbm, point), Areas.around(points))
        held_out = np.zeros((len(heard), len(points)), np.float32)
        for fold in progress(np.unique(folds), "Fitting the SVM"):
            held = folds == fold
            trial = replace(coarse, svm=Svm.fit(rssi_dbm[~held], point[~held]))
            held_out[held] = [trial.probabilities(row) for row in rssi_dbm[held]]
        return cls(coarse, survey.poses[heard][:, [0, 1, 3]], held_out)

    def candidates_at(self, xyz: np.ndarray) -> np.ndarray:
        """(N, 1, areas) as queries at (N, 3) positions would get them: from the nearest scan."""
        nearest = KDTree(self.xyz).query(xyz)[1]
        return np.array([[self.coarse.candidates(self.held_out[scan])] for scan in nearest])

    def training_candidates(self, xyz: np.ndarray) -> np.ndarray:
        """(N, takes, areas) from several scans near each position, as WiFi and images vary apart.

        Only sets that hold the position are taken: the others break the constraint of equation 9,
        and would teach the regressor to point out of its area.
        """
        areas, points = self.coarse.areas, self.coarse.points
        by_scan = np.array([self.coarse.candidates(row) for row in self.held_out], np.float16)
        nearby = KDTree(self.xyz).query(xyz, k=range(1, min(_TAKES, len(self.xyz)) + 1))[1]
        takes = np.empty((len(xyz), _TAKES, len(areas.centres)), np.float16)
        for take, position, scans in zip(takes, xyz, nearby, strict=True):
            holds = np.linalg.norm(areas.centres - position[:2], axis=1) <= _REACH * areas.radii_m
            sets = by_scan[scans][by_scan[scans][:, holds].any(axis=1)]
            if not len(sets):
                distances_m = np.linalg.norm(points - position, axis=1)
                sets = self.coarse.candidates(1.0 * (distances_m == distances_m.min()))
            take[:] = np.resize(sets, take.shape)
        return takes
