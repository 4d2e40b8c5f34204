"""Finding the survey's look-alike places, by locating each place with its own views hidden."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from wivi.geometry.camera import Camera
from wivi.landmarks.atlas import Atlas
from wivi.landmarks.reconstruction import Reconstruction
from wivi.locate.propose import propose
from wivi.locate.search import MOST_PROPOSALS, likely_views, same_place, verified
from wivi.locate.sight import Sight
from wivi.locate.twins import Twins
from wivi.places.stage import Places
from wivi.progress import progress
from wivi.signals.observation import Observation
from wivi.survey.sample import Survey

SPACING_M = 1.0
VIEWS_PER_CAMERA = 12
OWN_M, OWN_RAD = 3.0, 1.0
"""Views this near, which face the same way, show the place itself."""


def find_twins(
    survey: Survey,
    reconstruction: Reconstruction,
    atlas: Atlas,
    places: Places,
    rig: Mapping[str, Camera],
    enough: float,
) -> Twins:
    """Pairs of places, in both directions, with `enough` merit. One may be beyond the survey."""
    samples = np.unique(reconstruction.each("sample"))
    cells = np.rint(reconstruction.stances[samples, :2] / SPACING_M)
    chosen = samples[np.unique(cells, axis=0, return_index=True)[1]]
    found = []
    for index in progress(chosen.tolist(), "Seeking look-alike places"):
        stance, frames = reconstruction.stances[index], survey.samples[index].observation.frames
        frames = [replace(frame, image=frame.rgb()) for frame in frames if frame.camera in rig]
        if not (belief := places.rank(Observation(frames))):
            continue
        frames = [frame for frame in frames if frame.camera in belief.similarities]
        sight = Sight.through(frames, rig)
        views = []
        for frame, centre, azimuth_rad in zip(frames, *sight.cameras_at(stance), strict=True):
            facing = np.cos(atlas.azimuth_rad - azimuth_rad) > np.cos(OWN_RAD)
            own = facing & (np.abs(atlas.centre - centre) < OWN_M)
            similarity = belief.similarities[frame.camera].copy()
            similarity[atlas.image[own]] = similarity.min()
            views.append(likely_views(atlas, similarity, np.ones(len(own)))[:VIEWS_PER_CAMERA])
        others = (
            s for s in propose(sight, atlas, views, MOST_PROPOSALS) if not same_place(s, stance)
        )
        for fit in verified(sight, atlas, others):
            if fit.merit >= enough and not same_place(fit.stance, stance):
                here, there = complex(*stance[:2]), complex(*fit.stance[:2])
                turn = np.exp(1j * (fit.stance[2] - stance[2]))
                found.append((here, turn, there - turn * here, fit.merit))
                found.append((there, 1 / turn, here - there / turn, fit.merit))
    xy, turn, shift, likeness = np.array(found, complex).reshape(-1, 4).T
    return Twins(xy, turn, shift, likeness.real)
