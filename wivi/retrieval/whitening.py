"""Descriptors of an image's columns, tuned to what varies within one building."""

from dataclasses import dataclass

import numpy as np

COLUMN_SIZE, VIEW_SIZE = 128, 128


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scales the last axis to length 1."""
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


@dataclass(frozen=True, eq=False)
class Whitening:
    """A column keeps its rows apart: a robot's turn moves things sideways, never up or down."""

    mean: np.ndarray
    """(rows, channels). It takes out what is everywhere, such as the floor and the ceiling."""
    cell_axes: np.ndarray
    column_axes: np.ndarray
    view_axes: np.ndarray

    def of(self, features: np.ndarray) -> np.ndarray:
        """(..., columns, rows, channels) to (..., columns, COLUMN_SIZE) of length 1."""
        return unit(stacked(features - self.mean, self.cell_axes) @ self.column_axes)

    def view(self, columns: np.ndarray) -> np.ndarray:
        """(..., VIEW_SIZE) of length 1, for finding images that overlap."""
        return unit(halves(columns) @ self.view_axes)


def stacked(centred: np.ndarray, cell_axes: np.ndarray) -> np.ndarray:
    cells = unit(centred.reshape(-1, centred.shape[-1]) @ cell_axes)
    return cells.reshape(*centred.shape[:-2], -1)


def halves(columns: np.ndarray) -> np.ndarray:
    """Pools softly towards the left and towards the right, which tolerates a turn."""
    ramp = np.linspace(0, 1, columns.shape[-2], dtype=np.float32)
    return np.concatenate([ramp @ columns, ramp[::-1] @ columns], axis=-1)
