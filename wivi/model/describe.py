"""The manifest that a survey gives, before any method has added to it."""

from collections import Counter, defaultdict

import numpy as np

from wivi.errors import WiviError
from wivi.geometry.camera import Camera
from wivi.model.manifest import CsiLink, Manifest
from wivi.survey.sample import Survey


def describe(survey: Survey, method: str | None = None) -> Manifest:
    """The survey's signals, and the method that suits them unless one is named."""
    if not survey.samples:
        raise WiviError("The survey has no samples to train on. `wivi import` adds some.")
    cameras: dict[str, Camera | None] = {}
    shapes: dict[tuple[str, str], Counter[tuple[int, ...]]] = defaultdict(Counter)
    access_points: set[str] = set()
    has_heading, csi_window_s = False, 0.0
    for sample in survey.samples:
        has_heading |= sample.pose.has_heading
        for frame in sample.observation.frames:
            cameras[frame.camera] = frame.calibration or cameras.get(frame.camera)
        for window in sample.observation.csi:
            shapes[window.link][window.values.shape[1:]] += len(window)
            csi_window_s = max(csi_window_s, float(np.ptp(window.stamps_s)))
        for scan in sample.observation.scans:
            access_points.update(scan.rssi_dbm)
    links = tuple(CsiLink(*link, *seen.most_common(1)[0][0]) for link, seen in shapes.items())
    return Manifest(
        method=method or ("jvwl" if access_points and not links else "lrf-wivi"),
        samples=len(survey.samples),
        cameras=cameras,
        csi_links=links,
        access_points=tuple(sorted(access_points)),
        has_heading=has_heading,
        csi_window_s=csi_window_s,
        surveys=survey.identities,
        fingerprint=survey.fingerprint,
    )
