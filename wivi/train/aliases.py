"""Finding the survey's look-alike places, by locating each place with its own keyframes hidden."""

from dataclasses import asdict, replace

import numpy as np

from wivi.geometry.pose import Pose
from wivi.locate.aliases import AliasedPlaces
from wivi.locate.pipeline import Effort, StagedLocalizer
from wivi.model.writer import ModelWriter
from wivi.progress import progress
from wivi.signals.observation import Observation
from wivi.survey.sample import Survey

_SPACING_M, _SPACING_RAD = 1.5, 1.2
_OWN_M, _OWN_RAD = 2.5, 1.0
"""Keyframes this near, which face the same way, show the place itself."""
_EFFORT = Effort(cameras=2, keyframes=16)
_MIN_SHARE, _MIN_GEOMETRY = 0.45, 8.0
"""Of a look-alike's landmarks that are confirmed, and of its evidence against chance."""


def find_aliases(
    localizer: StagedLocalizer, survey: Survey, poses: np.ndarray, model: ModelWriter
) -> None:
    """Gives the model and its draft `localizer` the pairs. One of a pair may be unsurveyed."""
    assert localizer.landmarks
    landmark_map, pairs = localizer.landmarks.map, []
    samples, cameras = np.unique(landmark_map.sample[landmark_map.counts > 0], return_counts=True)
    # A rig that sees all round needs no second look from the same spot.
    headings = np.where(cameras < 3, poses[samples, 2] / _SPACING_RAD, 0)
    cells = np.rint(np.column_stack([poses[samples, :2] / _SPACING_M, headings]))
    for index in progress(
        samples[np.unique(cells, axis=0, return_index=True)[1]].tolist(),
        "Seeking look-alike places",
    ):
        here = Pose(*poses[index])
        query = localizer.query(Observation(survey.samples[index].observation.frames))
        if not (solver := localizer.solver(query)):
            continue
        near = np.linalg.norm(landmark_map.centre[:, :2] - here.xy, axis=1) < _OWN_M
        turns_rad = landmark_map.azimuth_rad - here.yaw_rad - solver.features.azimuths_rad[:, None]
        query.hidden_keyframes = near & (np.cos(turns_rad) > np.cos(_OWN_RAD))
        solver.ignored = here
        solver.among(localizer.retrieve(query, solver, _EFFORT, {}))
        for found in solver.hypotheses():
            evidence = found.evidence
            if evidence.geometry > _MIN_GEOMETRY and evidence.details["share"] > _MIN_SHARE:
                pairs += [(here.vector, found.pose.vector), (found.pose.vector, here.vector)]
    aliases = AliasedPlaces(*np.reshape(pairs, (-1, 2, 3)).swapaxes(0, 1))
    localizer.landmarks = replace(localizer.landmarks, aliases=aliases)
    model.arrays("aliases", **asdict(aliases))
