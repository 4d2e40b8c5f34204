"""Finding the survey's look-alike places, by locating each place with its own keyframes hidden."""

from dataclasses import asdict, replace

import numpy as np

from wivi.estimate import Hypothesis
from wivi.geometry.pose import Pose
from wivi.locate.aliases import AliasedPlaces
from wivi.locate.pipeline import Effort, StagedLocalizer
from wivi.model.writer import ModelWriter
from wivi.progress import progress
from wivi.signals.observation import Observation
from wivi.survey.sample import Survey
from wivi.train.confidence import Example
from wivi.train.images import frames_as_captured

_SPACING_M, _SPACING_RAD = 1.5, 1.2
_OWN_M, _OWN_RAD = 2.5, 1.0
"""Keyframes this near, which face the same way, show the place itself."""
_WIFI_REACH_M = 4.0
_EFFORT = Effort(cameras=2, keyframes=16)
_MIN_SHARE, _MIN_AREA = 0.62, 2.0
"""Of a look-alike's landmarks that are confirmed, and of the log of the area with inliers."""


def find_aliases(
    localizer: StagedLocalizer,
    survey: Survey,
    poses: np.ndarray,
    among: np.ndarray,
    model: ModelWriter,
) -> tuple[list[Example], list[list[Hypothesis]]]:
    """Adds pairs for the samples in `among` to the model and its draft `localizer`.

    Returns what was found, as examples of a robot at a place that the survey left out. Also
    returns, for each place that was tried, the other matches that WiFi could not rule out.
    """
    assert localizer.landmarks
    landmark_map, pairs, examples, look_alikes = localizer.landmarks.map, [], [], []
    samples, cameras = np.unique(landmark_map.sample[landmark_map.counts > 0], return_counts=True)
    cameras, samples = cameras[np.isin(samples, among)], samples[np.isin(samples, among)]
    # A rig that sees all round needs no second look from the same spot.
    headings = np.where(cameras < 3, poses[samples, 2] / _SPACING_RAD, 0)
    cells = np.rint(np.column_stack([poses[samples, :2] / _SPACING_M, headings]))
    for index in progress(
        samples[np.unique(cells, axis=0, return_index=True)[1]].tolist(),
        "Seeking look-alike places",
    ):
        here = Pose(*poses[index])
        query = localizer.query(
            Observation(frames_as_captured(survey.samples[index], model.calibrations))
        )
        if not (solver := localizer.solver(query)):
            continue
        near = np.linalg.norm(landmark_map.centre[:, :2] - here.xy, axis=1) < _OWN_M
        turns_rad = landmark_map.azimuth_rad - here.yaw_rad - solver.features.azimuths_rad[:, None]
        query.hidden_keyframes = near & (np.cos(turns_rad) > np.cos(_OWN_RAD))
        solver.ignored = here
        solver.among(localizer.retrieve(query, solver, _EFFORT, {}))
        examples.append(Example.of(solver, here))
        hypotheses = solver.hypotheses()
        reach_m = _WIFI_REACH_M if localizer.radio else np.inf
        look_alikes.append([h for h in hypotheses if h.pose.distance_to(here) < reach_m])
        for found in hypotheses:
            evidence = found.evidence
            if (
                evidence.details["inlier_area"] > _MIN_AREA
                and evidence.details["confirmed_share"] > _MIN_SHARE
            ):
                pairs += [(here.vector, found.pose.vector), (found.pose.vector, here.vector)]
    known, (heres, theres) = (
        localizer.landmarks.aliases,
        np.reshape(pairs, (-1, 2, 3)).swapaxes(0, 1),
    )
    aliases = AliasedPlaces(np.vstack([known.here, heres]), np.vstack([known.there, theres]))
    localizer.landmarks = replace(localizer.landmarks, aliases=aliases)
    model.arrays("aliases", **asdict(aliases))
    return [example for example in examples if example], look_alikes
