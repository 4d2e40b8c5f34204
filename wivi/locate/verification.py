"""Comparing a query with what a place should show.

Each landmark that should be in view is looked for at the very point where it should appear, so no
keypoint need have been found there. The results are pooled in patches of the query's images, on
which candidates can be compared with each other.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wivi.features.keypoints import normalised
from wivi.features.mercator import MAX_BEARING, bearings_of
from wivi.features.rig import RigFeatures, View
from wivi.locate.projection import Projection
from wivi.model.landmarks import LandmarkMap

PATCH_RAD = 0.14
SHAPE = tuple(int(2 * limit / PATCH_RAD) + 1 for limit in MAX_BEARING[::-1])
"""Rows and columns of patches in one view. Row 0 is the top."""
_UNLIKE, _ALIKE = 0.55, 0.8
"""Similarities between which a landmark goes from missing to confirmed."""
_PARALLAX_RAD = 0.4
"""A landmark that was surveyed from this far round it looks different for that reason alone."""
_NOISE_TIMES = 2.0
_STRONG_CONTRAST = 0.012
_FURNITURE_M = 1.1


@dataclass(frozen=True, eq=False)
class Verification:
    """The grids are (views, *SHAPE), and most run from 0 to 1."""

    expected: np.ndarray
    """How surely a patch would show a landmark, if nothing hid it."""
    confirmed: np.ndarray
    """Whether it shows a fair part of its landmarks. One of many may match by chance."""
    strong_missing: np.ndarray
    """How many landmarks of high contrast it lacks."""
    strong_plain: np.ndarray
    """How many of those it lacks because it is plain."""
    strong_confirmed: np.ndarray
    strong_expected: np.ndarray
    """How many it should have, however they were surveyed."""
    raised: np.ndarray
    """Whether its landmarks lie above the furniture."""
    counts: np.ndarray
    """(views, 2) landmarks expected, and confirmed."""

    @cached_property
    def shares(self) -> np.ndarray:
        """(views,) of the expected landmarks that are confirmed."""
        return self.counts[:, 1] / (self.counts[:, 0] + 1)


def verify(features: RigFeatures, landmark_map: LandmarkMap, expected: Projection) -> Verification:
    bearings, shape = bearings_of(expected.directions), (len(features.views), *SHAPE)
    scales = expected.range_m / landmark_map.size_m[expected.landmarks]
    parts = [
        (own.start + visible, patches + index * SHAPE[0] * SHAPE[1], cells, noise)
        for index, (view, own) in enumerate(zip(features.views, expected.spans, strict=True))
        for visible, patches, cells, noise in _look(view, bearings[own], scales[own])
    ]
    rows, patches, cells, noise = map(np.concatenate, zip(*parts, strict=True))
    descriptors, contrast = normalised(cells)
    similarity = np.einsum("ij,ij->i", descriptors, expected.descriptors.take(rows, 0))
    wanted = landmark_map.contrast[expected.landmarks[rows]].astype(np.float32)
    parallax_rad, height_m = expected.parallax_rad[rows], expected.points[rows, 2]

    def summed(values: np.ndarray) -> np.ndarray:
        return np.bincount(patches, values, math.prod(shape)).reshape(shape)

    # Noise that drowns a landmark is missing evidence, not evidence against.
    clear = (1 - _NOISE_TIMES * noise / np.maximum(contrast, wanted)).clip(0)
    weight = clear * np.exp(-((parallax_rad / _PARALLAX_RAD) ** 2))
    confirmed = ((similarity - _UNLIKE) / (_ALIKE - _UNLIKE)).clip(0, 1)
    strong = wanted**2 / (wanted**2 + _STRONG_CONTRAST**2)
    missing = weight * strong * (1 - confirmed) ** 2
    total, found = summed(weight), summed(weight * confirmed)
    return Verification(
        expected=1 - np.exp(-total),
        confirmed=_mostly(summed((weight + 0.05) * confirmed**2), summed(weight + 0.05)),
        strong_missing=summed(missing),
        strong_plain=summed(missing * (1 - 2 * contrast / wanted).clip(0)),
        strong_confirmed=summed(strong * confirmed**2),
        strong_expected=summed(strong),
        raised=summed(weight * (height_m > _FURNITURE_M)) / (total + 1e-6),
        counts=np.column_stack([total.sum(axis=(1, 2)), found.sum(axis=(1, 2))]),
    )


def _mostly(found: np.ndarray, total: np.ndarray) -> np.ndarray:
    return (2 * found / (total + 1e-6) - 0.2).clip(0, 1)


def _look(
    view: View, bearings: np.ndarray, pixels_per_rad: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
    """For each level: which of (N, 2) bearings it shows, and their patches, cells and noise.

    `pixels_per_rad` (N,) is the scale at which each landmark would look as it did in the survey.
    """
    scales = np.array([level.image.pixels_per_rad for level in view.levels], np.float32)
    zooms = scales[:, None] / pixels_per_rad
    nearest = np.abs(np.log(zooms)).argmin(axis=0)
    in_rad = view.levels[0].image.pixels_at(bearings) / scales[0]
    column, row = (in_rad / PATCH_RAD).astype(int).T
    patches = row.clip(0, SHAPE[0] - 1) * SHAPE[1] + column.clip(0, SHAPE[1] - 1)
    for index, (level, zoom) in enumerate(zip(view.levels, zooms, strict=True)):
        own = np.flatnonzero((nearest == index) & (zoom > 0.55) & (zoom < 1.8))
        pixels = in_rad.take(own, 0) * scales[index]
        inside = np.flatnonzero(level.is_inside(pixels))
        own = own[inside]
        cells = level.cells_at(pixels.take(inside, 0), zoom[own])
        yield own, patches[own], cells, np.full(len(own), level.noise, np.float32)
