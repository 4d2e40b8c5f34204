"""Bundle adjustment: the survey's stances, moved until its images agree with each other.

The labels hold the result in the map frame, and their noise averages out.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from wivi.landmarks.bearings import SWAY_SIGMA_RAD
from wivi.landmarks.sightings import Sightings
from wivi.landmarks.triangulate import MIN_INVERSE_RANGE, Tracks
from wivi.landmarks.views import Viewpoints

LABEL_SIGMA = np.array([0.03, 0.03, 0.015, SWAY_SIGMA_RAD, SWAY_SIGMA_RAD])
"""Of a stance that SLAM gave."""
SLIP_SIGMAS = 7
"""A label that the images contradict by more is a slip of SLAM, and loses its hold."""
BEARING_SIGMA_RAD = 0.01
"""Generous, since each corner is counted again by every view that saw it."""


class Step:
    """One reweighted Gauss-Newton step from (samples, 5) stances."""

    def __init__(
        self, viewpoints: Viewpoints, tracks: Tracks, stances: np.ndarray, labels: np.ndarray
    ) -> None:
        sightings = Sightings(viewpoints, tracks, stances)
        size = np.abs(sightings.error)
        weight = 1 / BEARING_SIGMA_RAD / np.hypot(1, size / (np.median(size) + 1e-4))
        error = sightings.error * weight
        samples = viewpoints.sample[np.column_stack([sightings.own, sightings.other])]
        columns = (5 * samples[..., None] + np.arange(5)).reshape(-1, 10)
        by_stance = _rows(sightings.by_stances() * weight[:, None], columns, stances.size)
        by_range = _rows(
            (sightings.by_inverse_range() * weight)[:, None], sightings.landmark, len(tracks)
        )
        moved = stances - labels
        slip = ((moved / LABEL_SIGMA / SLIP_SIGMAS) ** 2).sum(axis=1, keepdims=True)
        self._hold = (1 / LABEL_SIGMA**2 / (1 + slip)).ravel()

        # The ranges are independent of each other, so a Schur complement removes them cheaply.
        stance_t, range_t = by_stance.conj().T.tocsr(), by_range.conj().T.tocsr()
        range_variance = 1 / ((range_t @ by_range).diagonal().real + 1)
        coupling = (stance_t @ by_range).real
        range_step = -range_variance * (range_t @ error).real
        hessian = (stance_t @ by_stance).real + sparse.diags(self._hold)
        hessian -= coupling @ sparse.diags(range_variance) @ coupling.T
        gradient = (stance_t @ error).real + coupling @ range_step + self._hold * moved.ravel()
        self._factors = splu(hessian.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0)
        step = self._factors.solve(-gradient)

        self.stances = stances + step.reshape(-1, 5)
        inverse_range = tracks.inverse_range + range_step - range_variance * (coupling.T @ step)
        self.tracks = replace(tracks, inverse_range=np.maximum(inverse_range, MIN_INVERSE_RANGE))

    def response(self, label_errors: np.ndarray) -> np.ndarray:
        """How (samples, 5, draws) errors in the labels would move the stances."""
        pull = self._hold[:, None] * label_errors.reshape(len(self._hold), -1)
        return self._factors.solve(pull).reshape(label_errors.shape)


def _rows(values: np.ndarray, columns: np.ndarray, width: int) -> sparse.csr_matrix:
    """A sparse matrix with the same number of values in each row."""
    starts = np.arange(len(values) + 1) * values.shape[1]
    return sparse.csr_matrix((values.ravel(), columns.ravel(), starts), (len(values), width))
