"""Comparing a query with what a place should show.

Each landmark that should be in view is looked for at the very point where it should appear, so no
keypoint need have been found there. The results are pooled in patches of the query's images, on
which candidates can be compared with each other.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wivi.features.keypoints import describe
from wivi.features.mercator import MAX_BEARING, bearings_of
from wivi.features.rig import RigFeatures, View
from wivi.locate.candidates import Projection
from wivi.model.landmarks import LandmarkMap

PATCH_RAD = 0.14
SHAPE = tuple(int(2 * limit / PATCH_RAD) + 1 for limit in MAX_BEARING[::-1])
"""Rows and columns of patches in one view. Row 0 is the top."""
_UNLIKE, _ALIKE = 0.55, 0.8
"""Similarities between which a landmark goes from missing to confirmed."""
_PARALLAX_RAD = 0.4
"""A landmark that was surveyed from this far round it looks different for that reason alone."""
_NOISE_TIMES = 2.0


@dataclass(frozen=True, eq=False)
class Verification:
    """All are (views, *SHAPE), from 0 to 1."""

    expected: np.ndarray
    """How surely a patch would show a landmark, if nothing hid it."""
    confirmed: np.ndarray
    plain: np.ndarray
    """How much of the contrast that its landmarks should have is absent."""
    raised: np.ndarray
    """Whether its landmarks lie above the furniture."""
    counts: np.ndarray
    """(views, 2) landmarks expected, and confirmed."""


def verify(
    features: RigFeatures, landmark_map: LandmarkMap, projections: list[Projection]
) -> Verification:
    size = SHAPE[0] * SHAPE[1]
    grids, counts = np.zeros((4, len(projections), size), np.float32), []
    for index, (view, expected) in enumerate(zip(features.views, projections, strict=True)):
        bearings = bearings_of(expected.directions)
        wanted = landmark_map.contrast[expected.landmarks].astype(np.float32)
        scale = expected.range_m / landmark_map.size_m[expected.landmarks]
        similarity, contrast, noise = _look(view, bearings, scale, expected.descriptors)
        shown = np.flatnonzero(contrast >= 0)
        # Noise that drowns a landmark is missing evidence, not evidence against.
        clear = (1 - _NOISE_TIMES * noise / np.maximum(contrast, wanted)).clip(0)
        weight = (clear * np.exp(-((expected.parallax_rad / _PARALLAX_RAD) ** 2)))[shown]
        confirmed = ((similarity[shown] - _UNLIKE) / (_ALIKE - _UNLIKE)).clip(0, 1)
        patch = patch_of(view, bearings[shown])
        total = np.bincount(patch, weight, size)
        height_m = features.centres[index, 2] + expected.directions[:, 2] * expected.range_m
        grids[0, index] = 1 - np.exp(-total)
        np.maximum.at(grids[1, index], patch, confirmed.astype(np.float32))
        for row, values in ((2, (1 - contrast / wanted).clip(0)), (3, height_m > 1.1)):
            grids[row, index] = np.bincount(patch, weight * values[shown], size) / (total + 1e-6)
        counts.append((weight.sum(), weight @ confirmed))
    shaped = grids.reshape(4, len(projections), *SHAPE)
    return Verification(shaped[0], shaped[1], shaped[2], shaped[3], np.array(counts))


def patch_of(view: View, bearings: np.ndarray) -> np.ndarray:
    """(N,) flat indices of patches, for (N, 2) bearings that lie in the view."""
    image = view.levels[0].image
    column, row = (image.pixels_at(bearings) / (PATCH_RAD * image.pixels_per_rad)).astype(int).T
    return row.clip(0, SHAPE[0] - 1) * SHAPE[1] + column.clip(0, SHAPE[1] - 1)


def _look(
    view: View, bearings: np.ndarray, pixels_per_rad: np.ndarray, descriptors: np.ndarray
) -> np.ndarray:
    """(3, N) each landmark's similarity, the contrast there or -1 if out of view, and the noise.

    `pixels_per_rad` (N,) is the scale at which each would look as it did in the survey.
    """
    scales = np.array([level.image.pixels_per_rad for level in view.levels])
    zooms = scales[:, None] / pixels_per_rad
    nearest = np.abs(np.log(zooms)).argmin(axis=0)
    found = np.full((3, len(bearings)), -1, np.float32)
    in_rad = view.levels[0].image.pixels_at(bearings) / scales[0]
    for index, level in enumerate(view.levels):
        own = np.flatnonzero((nearest == index) & (zooms[index] > 0.55) & (zooms[index] < 1.8))
        pixels = in_rad[own] * scales[index]
        column, row = pixels.clip(0, np.array(level.inside.shape[::-1]) - 1).astype(int).T
        inside = level.inside[row, column] > 0
        own = own[inside]
        seen, found[1, own] = describe(level.gradients, pixels[inside], zooms[index, own])
        found[0, own], found[2, own] = np.einsum("ij,ij->i", seen, descriptors[own]), level.noise
    return found
