"""The range of each corner, from the neighbouring views that agree on it.

Every view keeps its own landmarks, each a bearing and an inverse range. What a landmark is least
sure of, its range, then matters least to the queries that use it: those made near that view.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np

from wivi.landmarks.bearings import bearing_of, direction_of, in_map, wrapped
from wivi.landmarks.corners import DESCRIPTOR_SIZE, Corners
from wivi.landmarks.views import NEIGHBOURS, Viewpoints

MIN_SIMILARITY = 0.6
MIN_INVERSE_RANGE, MAX_INVERSE_RANGE = 1 / 50, 1 / 0.25
MIN_PARALLAX_M = 0.15
"""Corners that lie along every baseline, such as those dead ahead, have no measurable range."""


@dataclass(frozen=True, eq=False)
class Tracks:
    """Landmarks with their sightings. Bearings are in the frame of the base that saw them."""

    view: np.ndarray
    """(landmarks,), as are the next three."""
    corner: np.ndarray
    bearing: np.ndarray
    inverse_range: np.ndarray
    other_view: np.ndarray
    """(landmarks, NEIGHBOURS), as are the next two."""
    other_bearing: np.ndarray
    seen: np.ndarray

    def __len__(self) -> int:
        return len(self.view)

    @classmethod
    def join(cls, parts: list[Tracks]) -> Tracks:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


def triangulate(
    viewpoints: Viewpoints,
    corners: Sequence[Corners],
    neighbours: Mapping[int, np.ndarray],
    stances: np.ndarray,
    tolerance_rad: float,
    most: int,
) -> Tracks:
    """Tracks for the `most` strongest corners of each view, given (samples, 5) stances."""
    centres, stances = viewpoints.placed(stances)
    heights = viewpoints.height_m
    parts = []
    for view, found in neighbours.items():
        others = np.resize(found if len(found) else [view], NEIGHBOURS)
        own = corners[view]
        bearings = in_map(own.bearings[:most], stances[view])
        their_bearings, their_descriptors = _padded([corners[other] for other in found], 2 * most)
        across, up = centres[view] - centres[others], heights[view] - heights[others]
        baselines = np.column_stack([across.real, across.imag, up])

        similarity = own.descriptors[:most] @ their_descriptors.transpose(0, 2, 1)
        theirs = in_map(their_bearings, stances[others, None])
        similarity *= _coplanar(bearings, theirs, baselines, tolerance_rad)
        partner = similarity.argmax(axis=2)
        matched = np.take_along_axis(similarity, partner[..., None], 2)[..., 0] > MIN_SIMILARITY
        partners = np.take_along_axis(their_bearings, partner, 1).T
        inverse_range, seen = _vote(
            bearings, in_map(partners, stances[others]), matched.T, baselines, tolerance_rad
        )
        kept = np.flatnonzero(seen.sum(axis=1) >= np.clip(len(found) - 1, 1, 2))
        parts.append(
            Tracks(
                view=np.full(len(kept), view),
                corner=kept,
                bearing=own.bearings[kept],
                inverse_range=inverse_range[kept],
                other_view=np.tile(others, (len(kept), 1)),
                other_bearing=partners[kept],
                seen=seen[kept],
            )
        )
    return Tracks.join(parts)


def _padded(corners: list[Corners], most: int) -> tuple[np.ndarray, np.ndarray]:
    """(NEIGHBOURS, N) bearings and their descriptors; the padding matches nothing."""
    size = min(most, max([1, *(len(each.bearings) for each in corners)]))
    bearings = np.zeros((NEIGHBOURS, size), complex)
    descriptors = np.zeros((NEIGHBOURS, size, DESCRIPTOR_SIZE), np.float32)
    for row, each in enumerate(corners):
        bearings[row, : len(each.bearings)] = each.bearings[:size]
        descriptors[row, : len(each.bearings)] = each.descriptors[:size]
    return bearings, descriptors


def _coplanar(
    bearings: np.ndarray, others: np.ndarray, baselines: np.ndarray, tolerance_rad: float
) -> np.ndarray:
    """(NEIGHBOURS, N, M) whether each pair of corners meets the epipolar constraint."""
    normals = np.cross(baselines[:, None], direction_of(bearings))
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-9
    rays = direction_of(others).transpose(0, 2, 1)
    return np.abs(normals.astype(np.float32) @ rays.astype(np.float32)) < 1.5 * tolerance_rad


def _vote(
    bearings: np.ndarray,
    partners: np.ndarray,
    matched: np.ndarray,
    baselines: np.ndarray,
    tolerance_rad: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Each match proposes an inverse range, and the one that most others agree with wins."""
    rays, theirs = direction_of(bearings), direction_of(partners)
    # A partner's ray is parallel to ray + inverse_range * baseline.
    lever = np.cross(baselines, theirs)
    weight = (lever**2).sum(axis=-1) + 1e-9
    proposed = -(np.cross(rays[:, None], theirs) * lever).sum(axis=-1) / weight
    matched = matched & (proposed > -tolerance_rad) & (proposed < MAX_INVERSE_RANGE)

    x, y, z = (
        rays[:, axis, None, None] + proposed[..., None] * baselines[:, axis] for axis in range(3)
    )
    error = np.abs(wrapped(bearing_of(x + 1j * y, z) - partners[:, None]))
    agree = (error < tolerance_rad) & matched[:, None] & matched[..., None]
    winner = (agree * (2 - error / tolerance_rad)).sum(axis=2).argmax(axis=1)
    seen = agree[np.arange(len(rays)), winner]
    total = (weight * seen).sum(axis=1) + 1e-9
    inverse_range = np.maximum((weight * seen * proposed).sum(axis=1) / total, MIN_INVERSE_RANGE)
    return inverse_range, seen & (total > MIN_PARALLAX_M**2)[:, None]
