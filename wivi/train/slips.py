"""Stretches of labels that the images contradict, as after a slip of SLAM.

A stretch that has slipped agrees with itself, so the bundle adjustment cannot see it. But its
images do not join those before and after it, and another pass places them somewhere else.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from wivi.estimate import Hypothesis
from wivi.features.rig import RigFeatures, View
from wivi.geometry.pose import Pose
from wivi.locate.aliases import AliasedPlaces
from wivi.locate.confidence import prior_model
from wivi.locate.search import SAME_M, SAME_RAD, Landmarks, PoseSearch
from wivi.model.landmarks import LandmarkMap
from wivi.model.manifest import Calibration
from wivi.survey.sample import Sample, Survey
from wivi.train.images import frames_as_captured
from wivi.train.mapping.mapping import Mapped

_WINDOW, _WEAK_LINK = 3, 0.15
"""A stretch ends where so many samples on each side share this part of the usual landmarks."""
_MIN_SAMPLES, _PROBES, _MAX_STRETCHES = 5, 7, 30
_REACH_M, _KEYFRAMES, _COVERED_M = 5.0, 24, 1.0
_MIN_SHARE, _MIN_AREA, _MAX_TURN_RAD = 0.6, 2.5, 0.6
"""A ceiling or a symmetric room fits elsewhere too, but on a small area or after a large turn."""


def mended_labels(survey: Survey, mapped: Mapped) -> np.ndarray | None:
    """(samples, 4) labels with each slipped stretch moved to where its images belong, if any is."""
    labels, stretches = survey.poses.copy(), _stretches(mapped.map, len(survey.poses))
    no_aliases = AliasedPlaces(np.empty((0, 3)), np.empty((0, 3)))
    landmarks, moved = Landmarks(mapped.map, no_aliases, mapped.noise, prior_model()), False
    for stretch in sorted(stretches, key=len)[-_MAX_STRETCHES:]:
        # Two passes that disagree contradict each other. The longer one is believed.
        longer = np.zeros(len(labels), bool)
        for other in (other for other in stretches if len(other) > len(stretch)):
            longer[other] = True
        rest = replace(landmarks, map=mapped.map.without(~longer))
        if not rest.map.counts.any():
            continue
        probes = stretch[np.linspace(0, len(stretch) - 1, _PROBES).astype(int)].tolist()
        pairs = [(Pose(*mapped.poses[i]), survey.samples[i]) for i in dict.fromkeys(probes)]
        if shift := _common_shift(
            [(at, _fits(s, at, rest, mapped.calibrations)) for at, s in pairs]
        ):
            labels[stretch, :3] = [(shift @ Pose(*mapped.poses[i])).vector for i in stretch]
            moved = True
    return labels if moved else None


def _stretches(landmark_map: LandmarkMap, samples: int) -> list[np.ndarray]:
    """Runs of consecutive samples whose images join up."""
    rows = np.repeat(landmark_map.sample, landmark_map.counts), landmark_map.sightings
    sees = csr_array((np.ones(len(rows[0]), np.float32), rows), (samples, len(landmark_map.anchor)))
    links = np.zeros(samples - 1)
    for step in range(1, min(_WINDOW + 1, samples)):
        shared = np.asarray(sees[:-step].multiply(sees[step:]).sum(axis=1)).ravel()
        links += np.convolve(shared, np.ones(step))
    cuts = np.flatnonzero(links <= _WEAK_LINK * np.median(links)) + 1
    runs = (np.arange(*ends) for ends in pairwise([0, *cuts, samples]))
    return [run for run in runs if len(run) >= _MIN_SAMPLES]


def _fits(
    sample: Sample, label: Pose, landmarks: Landmarks, calibrations: tuple[Calibration, ...]
) -> list[Pose] | None:
    """The poses near its label that a sample's images fit. None if nothing is surveyed there."""
    found = {(known.name, known.given): known.found for known in calibrations}
    views = [
        View.of(frame, found[frame.camera, frame.calibration])
        for frame in frames_as_captured(sample, calibrations)
        if (frame.camera, frame.calibration) in found and not frame.is_blank()
    ]
    if not views or not label.has_heading:
        return None
    search = PoseSearch(RigFeatures(views), landmarks, lambda xy: np.zeros(len(xy)))
    azimuths_rad = search.features.azimuths_rad + label.yaw_rad
    near = landmarks.map.index.nearest(np.tile(label.xy, (len(views), 1)), azimuths_rad, _KEYFRAMES)
    if np.linalg.norm(landmarks.map.centre[near[:, 0], :2] - label.xy, axis=1).max() > _COVERED_M:
        return None
    turns_rad = landmarks.map.azimuth_rad[near[:, 0]] - azimuths_rad
    if (np.cos(turns_rad) < np.cos(landmarks.map.width_rad[near[:, 0]] / 3)).all():
        return None
    search.near([Hypothesis(label, 1e-3 * np.eye(3))])
    search.among(list(near))
    return [
        each.pose
        for each in search.hypotheses()
        if each.evidence.details["confirmed_share"] > _MIN_SHARE
        and (each.evidence.details["inlier_area"] > _MIN_AREA or each.pose.is_near(label, SAME_M))
        and each.pose.is_near(label, _REACH_M, _MAX_TURN_RAD)
    ]


def _common_shift(probes: list[tuple[Pose, list[Pose] | None]]) -> Pose | None:
    """A move of the map that explains most probes, and far more than leaving them does."""
    tested = [(label, fits) for label, fits in probes if fits is not None]

    def support(shift: Pose) -> int:
        return sum(
            any((shift @ label).is_near(fit, SAME_M, SAME_RAD) for fit in fits)
            for label, fits in tested
        )

    shifts = [fit @ label.inverse() for label, fits in tested for fit in fits]
    best = max(shifts, key=support, default=Pose())
    return best if support(best) >= max(3, len(tested) / 2, 3 * support(Pose())) else None
