"""Small patches of a query, compared with the survey's pictures of the same spots."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wivi.landmarks.atlas import PICTURE_SCALE, Atlas, picture_of
from wivi.landmarks.bearings import bearing_of, sway_of
from wivi.landmarks.corners import sample
from wivi.landmarks.strip import PIXELS_PER_RAD, pixels_of
from wivi.locate.sight import Sight
from wivi.locate.verify import Fit

SPACING_PX = 8
PICTURES_PER_SPOT = 3
PASS_M = 5.0
"""Views that are further apart along the survey's route belong to different passes."""
MATCHED_RAD = 0.025
NOISE = 0.04
"""The difference in log brightness between two pictures of one plain surface."""
DARK = np.float32(12)
"""Added before the logarithm, so that noise in the dark does not look like contrast."""

_STEPS = (np.arange(4, dtype=np.float32) - 1.5) * 2
_PATCH = (_STEPS + 1j * _STEPS[:, None]).ravel()


@dataclass(frozen=True, eq=False)
class Testimony:
    """What the survey's pictures around one fit say of each spot. All are (spots,)."""

    pictures: np.ndarray
    """How many show it."""
    misfit: np.ndarray
    """How unlike the query the most similar one is; infinite if there is none."""
    contrast: np.ndarray
    """Of the plainest one."""
    parallax_rad: np.ndarray
    """How differently from the query the best placed one saw it."""
    matched: np.ndarray
    """Whether the fit matched a corner there."""


class Spots:
    """The landmarks of several fits, thinned, in the frame of the robot's base."""

    def __init__(self, sight: Sight, atlas: Atlas, fits: Sequence[Fit]) -> None:
        self._sight, self._atlas = sight, atlas
        each = [self._in_strip(index, fits) for index in range(len(sight.strips))]
        self._strip = np.repeat(np.arange(len(each)), [len(part[0]) for part in each])
        parts = map(np.concatenate, zip(*each, strict=True))
        self._across, self.height_m, pixels, self.expected = parts
        self.bearings = bearing_of(self._across, self.height_m - sight.heights_m[self._strip])
        self.xy = sight.centres[self._strip] + self._across
        pictures = [picture_of(strip) for strip in sight.strips]
        self._seen = _patches(pictures, self._strip, pixels * PICTURE_SCALE, np.ones(len(pixels)))
        self.contrast = _spread(self._seen - _means(self._seen))

    def testimony(self, fit: Fit) -> Testimony:
        atlas, views = self._atlas, self._witnesses(fit)
        turn = np.exp(1j * fit.stance[2])
        centres = self._sight.cameras_at(fit.stance)[0][self._strip]
        across = (centres + turn * self._across)[:, None] - atlas.centre[views]
        bearings = bearing_of(across, self.height_m[:, None] - atlas.height_m[views])
        pixels = pixels_of(bearings, atlas.corner[views]) * PICTURE_SCALE
        ratio = across / (turn * self._across)[:, None]
        parallax = np.where(
            _well_inside(pixels, atlas.picture_size[views]), np.abs(ratio - 1), np.inf
        )

        # After the best picture of a spot, those from another pass come first.
        passes = atlas.travelled_m[views]
        again = np.abs(passes - passes[parallax.argmin(axis=1), None]) > PASS_M
        rank = parallax + (~again & (parallax > parallax.min(axis=1, keepdims=True))) * 0.5
        chosen = np.argsort(rank, axis=1)[:, :PICTURES_PER_SPOT]
        spot, slot = np.nonzero(np.isfinite(np.take_along_axis(parallax, chosen, 1)))
        view = chosen[spot, slot]
        sway = sway_of(bearings[spot, view] - atlas.yaw_rad[views[view]]) * atlas.sway[views[view]]
        at = pixels[spot, view] + sway.sum(axis=1) * PIXELS_PER_RAD * PICTURE_SCALE
        pictures = [atlas.picture(each) for each in views]
        patches = _patches(pictures, view, at, 1 / np.abs(ratio[spot, view]))
        misfit, contrast = np.full((2, *chosen.shape), np.inf)
        contrast[spot, slot] = _spread(patches - _means(patches))
        difference = patches - self._seen[spot]
        pair = view * len(self._sight.strips) + self._strip[spot]
        misfit[spot, slot] = _spread(difference - _lighting(difference, pair))

        corners = fit.inliers.bearing.astype(np.complex64)
        to_corner = np.abs(self.bearings.astype(np.complex64)[:, None] - corners)
        return Testimony(
            pictures=np.isfinite(misfit).sum(axis=1),
            misfit=misfit.min(axis=1),
            contrast=contrast.min(axis=1),
            parallax_rad=parallax.min(axis=1),
            matched=(to_corner < MATCHED_RAD).any(axis=1),
        )

    def _witnesses(self, fit: Fit) -> np.ndarray:
        """For each camera, the three nearest views and the nearest from another pass."""
        views = self._atlas.index.nearest(*self._sight.cameras_at(fit.stance), 12)
        passes = self._atlas.travelled_m[views]
        again = (np.abs(passes - passes[:, :1]) > PASS_M)[:, 3:]
        return np.union1d(views[:, :3], views[np.arange(len(views)), 3 + again.argmax(axis=1)])

    def _in_strip(self, index: int, fits: Sequence[Fit]) -> tuple[np.ndarray, ...]:
        """Each spot's offset from the strip's camera, its height, its pixel, and which
        of the fits expect a landmark there."""
        atlas, strip = self._atlas, self._sight.strips[index]
        landmarks = [atlas.landmarks_of(fit.views[index, :2]) for fit in fits]
        on_base = [
            (atlas.landmark_xy[own] - complex(*fit.stance[:2])) * np.exp(-1j * fit.stance[2])
            for own, fit in zip(landmarks, fits, strict=True)
        ]
        across = np.concatenate(on_base) - strip.centre
        height_m = atlas.landmark_height_m[np.concatenate(landmarks)]
        bearings = bearing_of(across, height_m - strip.height_m)
        pixels = pixels_of(bearings - sway_of(bearings) @ fits[0].stance[3:], strip.corner)
        rows = pixels.imag.clip(0, strip.valid.shape[0] - 1).astype(int)
        columns = pixels.real.clip(0, strip.valid.shape[1] - 1).astype(int)
        inside = np.flatnonzero(strip.valid[rows, columns])
        cells = rows // SPACING_PX * strip.valid.shape[1] + columns // SPACING_PX
        kept = inside[np.unique(cells[inside], return_index=True)[1]]
        expected = np.zeros((len(kept), len(fits)), bool)
        fit = np.repeat(np.arange(len(fits)), [len(own) for own in landmarks])
        expected[np.searchsorted(cells[kept], cells[inside]), fit[inside]] = True
        return across[kept], height_m[kept], pixels[kept], expected


def _well_inside(pixels: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Whether a whole patch fits. A flat image narrows towards the sides of its strip."""
    columns, rows = sizes.real / 2, sizes.imag / 2
    aside, above = np.abs(pixels.real - columns), np.abs(pixels.imag - rows)
    narrowing = np.cos(aside / (PIXELS_PER_RAD * PICTURE_SCALE))
    return (aside < columns - _STEPS[-1] - 1) & (above < rows * narrowing - _STEPS[-1] - 1)


def _patches(
    pictures: list[np.ndarray], which: np.ndarray, pixels: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    """(N, 3, patch) log brightness around pixels of the given pictures."""
    tops = np.cumsum([0, *(len(picture) for picture in pictures)])
    sheet = np.zeros((tops[-1], max(picture.shape[1] for picture in pictures), 3), np.uint8)
    for top, picture in zip(tops, pictures, strict=False):
        sheet[top : top + len(picture), : picture.shape[1]] = picture
    around = (pixels + 1j * tops[which])[:, None] + scale[:, None] * _PATCH
    return np.log(np.ascontiguousarray(sample(sheet, around).transpose(0, 2, 1)) + DARK)


def _lighting(difference: np.ndarray, pair: np.ndarray) -> np.ndarray:
    """The part of each patch's difference that is put down to light.

    That is the mean over the patches that match in its pair of images, and half of what is left
    in the patch's own mean: shadows move, but a plain shirt should not pass for a plain wall.
    """
    means = _means(difference)
    weights = 1 / (_spread(difference - means) + NOISE) ** 4
    sums = np.column_stack([np.bincount(pair, weights * colour)[pair] for colour in means.T[0]])
    overall = sums / np.bincount(pair, weights)[pair, None]
    return (means + overall[..., None].astype(np.float32)) / 2


def _means(patches: np.ndarray) -> np.ndarray:
    return np.einsum("ncp->nc", patches)[..., None] / _PATCH.size


def _spread(patches: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ncp,ncp->n", patches, patches) / (3 * _PATCH.size))
