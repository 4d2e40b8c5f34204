"""Coarse localization: from RSSI to the candidate areas (equations 1 to 4)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wivi.papers.jvwl.svm import Svm
from wivi.retrieval.areas import Areas
from wivi.signals.scan import Scan

SCANS = 50
"""The paper's Ns."""
UNHEARD_DBM = -100.0


def fingerprint(scans: Sequence[Scan], access_points: Sequence[str]) -> np.ndarray | None:
    """(access points,) mean dBm over the newest scans; None if none of them was heard."""
    newest = sorted(scans, key=lambda scan: scan.stamp_s)[-SCANS:]
    rssi = np.array([[scan.rssi_dbm.get(ap, np.nan) for ap in access_points] for scan in newest])
    heard = np.isfinite(rssi)
    if not heard.any():
        return None
    mean = rssi.sum(axis=0, where=heard) / np.maximum(heard.sum(axis=0), 1)
    return np.where(heard.any(axis=0), mean, UNHEARD_DBM)


@dataclass(frozen=True, eq=False)
class Coarse:
    points: np.ndarray
    """(points, 3)"""
    svm: Svm
    areas: Areas

    def probabilities(self, rssi_dbm: np.ndarray) -> np.ndarray:
        """(points,) from a fingerprint; zero at points where the survey has no scan."""
        probabilities = np.zeros(len(self.points))
        probabilities[self.svm.classes] = self.svm.probabilities(rssi_dbm)
        return probabilities

    def candidates(self, probabilities: np.ndarray) -> np.ndarray:
        """Equations 3 and 4: (areas,) probabilities of the J* likeliest, and zero for the rest."""
        chosen = self.areas.likeliest(probabilities)
        candidates = np.zeros(len(self.areas.centres), np.float32)
        candidates[chosen] = self.areas.probabilities(probabilities)[chosen]
        return candidates

    def confine(self, xyz: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """The position nearest to (3,) `xyz` that lies in a candidate area."""
        centres, radii_m = self.areas.centres[candidates > 0], self.areas.radii_m[candidates > 0]
        distances_m = np.linalg.norm(xyz[:2] - centres, axis=1)
        nearest = np.argmin(distances_m - radii_m)
        if distances_m[nearest] <= radii_m[nearest]:
            return xyz
        inward = radii_m[nearest] / distances_m[nearest]
        return np.array([*(centres[nearest] + inward * (xyz[:2] - centres[nearest])), xyz[2]])
