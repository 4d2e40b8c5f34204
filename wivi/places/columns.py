"""Descriptors of an image's columns, tuned to what varies within one building."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

COLUMN_SIZE, VIEW_SIZE = 128, 128


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scales the last axis to length 1."""
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


@dataclass(frozen=True, eq=False)
class Columns:
    """A column keeps its rows apart: a robot's turn moves things sideways, never up or down."""

    mean: np.ndarray
    """(rows, channels). It takes out what is everywhere, such as the floor and the ceiling."""
    cell_axes: np.ndarray
    column_axes: np.ndarray
    view_axes: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray) -> Columns:
        """From the (images, columns, rows, channels) features of part of the survey."""
        mean = features.mean(axis=(0, 1))
        cell_axes = _principal_axes(features - mean, features.shape[-1], whitening=0.5)
        stacked = _stack(features - mean, cell_axes)
        column_axes = _principal_axes(stacked, COLUMN_SIZE, whitening=0.25)
        halves = _halves(unit(stacked @ column_axes))
        return cls(mean, cell_axes, column_axes, _principal_axes(halves, VIEW_SIZE, whitening=0))

    def of(self, features: np.ndarray) -> np.ndarray:
        """(..., columns, rows, channels) to (..., columns, COLUMN_SIZE) of length 1."""
        return unit(_stack(features - self.mean, self.cell_axes) @ self.column_axes)

    def view(self, columns: np.ndarray) -> np.ndarray:
        """(..., VIEW_SIZE) of length 1, for finding images that overlap."""
        return unit(_halves(columns) @ self.view_axes)


def _stack(centred: np.ndarray, cell_axes: np.ndarray) -> np.ndarray:
    cells = unit(centred.reshape(-1, centred.shape[-1]) @ cell_axes)
    return cells.reshape(*centred.shape[:-2], -1)


def _halves(columns: np.ndarray) -> np.ndarray:
    """Pools softly towards the left and towards the right, which tolerates a turn."""
    ramp = np.linspace(0, 1, columns.shape[-2], dtype=np.float32)
    return np.concatenate([ramp @ columns, ramp[::-1] @ columns], axis=-1)


def _principal_axes(vectors: np.ndarray, count: int, whitening: float) -> np.ndarray:
    rows = vectors.reshape(-1, vectors.shape[-1])
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    scales = (variances.clip(0) + 0.01 * variances.mean() + 1e-12) ** -whitening
    return np.ascontiguousarray((axes * scales)[:, -count:], np.float32)
