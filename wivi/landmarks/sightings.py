"""Reprojection errors between the survey's views, and their derivatives."""

from functools import partial

import numpy as np

from wivi.landmarks.bearings import bearing_change, bearing_of, in_map, sway_of, wrapped
from wivi.landmarks.triangulate import Tracks
from wivi.landmarks.views import Viewpoints


class Sightings:
    """Each landmark as another view should see it. Arrays are (sightings,)."""

    def __init__(self, viewpoints: Viewpoints, tracks: Tracks, stances: np.ndarray) -> None:
        centres, stances = viewpoints.placed(stances)
        self.landmark = np.nonzero(tracks.seen)[0]
        own = self.own = tracks.view[self.landmark]
        other = self.other = tracks.other_view[tracks.seen]
        self._bearings = tracks.bearing[self.landmark], tracks.other_bearing[tracks.seen]
        self._arms = np.exp(1j * stances[:, 2]) * viewpoints.centre
        self._inverse_range = tracks.inverse_range[self.landmark]
        bearing = in_map(tracks.bearing, stances[tracks.view])[self.landmark]
        self._ray, self._slope = np.exp(1j * bearing.real), np.sinh(bearing.imag)
        self._baseline = centres[own] - centres[other]
        self._rise = viewpoints.height_m[own] - viewpoints.height_m[other]
        self._across = self._ray + self._inverse_range * self._baseline
        self._up = self._slope + self._inverse_range * self._rise
        observed = in_map(self._bearings[1], stances[other])
        self.error = wrapped(bearing_of(self._across, self._up) - observed)

    def by_stances(self) -> np.ndarray:
        """(sightings, 10) derivatives of the error by the own stance, then by the other view's."""
        change = partial(bearing_change, self._across, self._up)
        scale, turned = self._inverse_range, 1j * self._ray
        shifts = [change(scale), change(1j * scale)]
        own_sway, other_sway = (sway_of(bearings).T for bearings in self._bearings)
        return np.column_stack(
            [
                *shifts,
                change(turned + 1j * scale * self._arms[self.own]),
                *change(turned * own_sway.real, np.hypot(1, self._slope) * own_sway.imag),
                *(-shift for shift in shifts),
                change(-1j * scale * self._arms[self.other]) - 1,
                *-other_sway,
            ]
        )

    def by_inverse_range(self) -> np.ndarray:
        return bearing_change(self._across, self._up, self._baseline, self._rise)
