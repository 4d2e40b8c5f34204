"""The survey's keyframes and the landmarks that they share, as a model stores them."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

DESCRIPTOR_SCALE = 255.0
"""No part of a unit descriptor exceeds a half in practice, so this fits it in a signed byte."""
_METRES_PER_VIEW = 2.4
"""How far a camera must move for its image to change as much as in a turn by its field of view."""
_BY_KEYFRAME = (
    "sample",
    "image",
    "centre",
    "base_z",
    "azimuth_rad",
    "width_rad",
    "corner",
    "label_variance",
)
_BY_LANDMARK = ("descriptors", "size_m", "contrast", "parallax_m")


def quantised(descriptors: np.ndarray) -> np.ndarray:
    return np.rint(descriptors * DESCRIPTOR_SCALE).clip(-127, 127).astype(np.int8)


@dataclass(frozen=True, eq=False)
class LandmarkMap:
    """Positions are in the building frame, with z the height above the robot's base."""

    sample: np.ndarray
    """(keyframes,) the index of each one's sample; the next fields are by keyframe too."""
    image: np.ndarray
    """Its index among the survey's images."""
    centre: np.ndarray
    """(3,) each."""
    base_z: np.ndarray
    azimuth_rad: np.ndarray
    width_rad: np.ndarray
    corner: np.ndarray
    """(2,) each: the bearing, in the map, of the thumbnail's top left corner."""
    label_variance: np.ndarray
    """(3,) each: of the base's x, y and yaw against the true map frame."""
    first_byte: np.ndarray
    """(keyframes + 1,) where each one's image starts in `thumbnails`."""
    thumbnails: np.ndarray
    thumbnail_scale: np.ndarray
    """() pixels per radian."""
    first_sighting: np.ndarray
    """(keyframes + 1,) where each one's landmarks start in `sightings`."""
    sightings: np.ndarray
    anchor: np.ndarray
    """(landmarks,) the keyframe that each was first seen from; the rest are by landmark too."""
    offset: np.ndarray
    """(3,) each, float32: from the anchor's centre to the landmark."""
    descriptors: np.ndarray
    """(DESCRIPTOR_SIZE,) each, int8."""
    size_m: np.ndarray
    """The width, at the landmark, of a pixel of the level at which it was found."""
    contrast: np.ndarray
    parallax_m: np.ndarray
    """The baseline that measured its range."""

    @cached_property
    def counts(self) -> np.ndarray:
        """(keyframes,) how many landmarks each sees."""
        return np.diff(self.first_sighting)

    @cached_property
    def index(self) -> KeyframeIndex:
        """Of the keyframes that have landmarks."""
        useful, width_rad = np.flatnonzero(self.counts), float(np.median(self.width_rad))
        return KeyframeIndex(self.centre[:, :2], self.azimuth_rad, useful, width_rad)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.centre[:, :2])

    def distance_m(self, xy: np.ndarray) -> float:
        """From a (2,) position to the nearest keyframe."""
        return float(self._tree.query(xy)[0])

    def without(self, samples: np.ndarray) -> LandmarkMap:
        """As if the samples in a (samples,) mask had not been surveyed."""
        hidden = samples[self.sample]
        kept = ~np.repeat(hidden, self.counts)
        seen, left = (np.bincount(self.sightings, weights) for weights in (None, kept))
        kept &= (left >= np.minimum(seen, 2))[self.sightings]
        first = np.r_[0, np.cumsum(kept)][self.first_sighting]
        return replace(self, first_sighting=first, sightings=self.sightings[kept])

    def only(self, keyframes: np.ndarray) -> LandmarkMap:
        """Some keyframes, in the given order, and the landmarks that they see."""
        seen = self.seen_from(keyframes)
        landmarks, first, sightings = np.unique(seen, return_index=True, return_inverse=True)
        anchor = np.full(len(self.sample), -1)
        anchor[keyframes] = np.arange(len(keyframes))
        anchor = anchor[self.anchor[landmarks]]
        # A landmark whose anchor is gone takes the first keyframe that sees it.
        orphans = np.flatnonzero(anchor < 0)
        anchor[orphans] = np.repeat(np.arange(len(keyframes)), self.counts[keyframes])[
            first[orphans]
        ]
        offset = self.positions(landmarks) - self.centre[keyframes][anchor]
        pictures = [self.thumbnails[slice(*self.first_byte[k : k + 2])] for k in keyframes.tolist()]
        return replace(
            self,
            **{name: getattr(self, name)[keyframes] for name in _BY_KEYFRAME},
            **{name: getattr(self, name)[landmarks] for name in _BY_LANDMARK},
            first_byte=np.cumsum([0, *map(len, pictures)]),
            thumbnails=np.concatenate([self.thumbnails[:0], *pictures]),
            first_sighting=np.r_[0, self.counts[keyframes].cumsum()],
            sightings=sightings.astype(np.int32),
            anchor=anchor.astype(np.int32),
            offset=offset.astype(np.float32),
        )

    def joined(self, other: LandmarkMap) -> LandmarkMap:
        """The keyframes and landmarks of both."""
        names = *_BY_KEYFRAME, *_BY_LANDMARK, "thumbnails", "offset"
        return replace(
            self,
            **{name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in names},
            first_byte=np.r_[self.first_byte[:-1], other.first_byte + len(self.thumbnails)],
            first_sighting=np.r_[
                self.first_sighting[:-1], other.first_sighting + len(self.sightings)
            ],
            sightings=np.r_[self.sightings, other.sightings + len(self.anchor)],
            anchor=np.r_[self.anchor, other.anchor + len(self.sample)],
        )

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def seen_from(self, keyframes: np.ndarray) -> np.ndarray:
        """The landmarks of each keyframe in turn."""
        first, counts = self.first_sighting[keyframes], self.counts[keyframes]
        rows = np.arange(counts.sum()) + np.repeat(first - counts.cumsum() + counts, counts)
        return self.sightings[rows]

    def positions(self, landmarks: np.ndarray) -> np.ndarray:
        """(N, 3)."""
        return self.centre.take(self.anchor[landmarks], 0) + self.offset.take(landmarks, 0)

    def unit_descriptors(self, landmarks: np.ndarray) -> np.ndarray:
        return self.descriptors.take(landmarks, 0) * np.float32(1 / DESCRIPTOR_SCALE)


class KeyframeIndex:
    """Finds, `among` some keyframes, those taken nearest to a given camera and facing its way."""

    def __init__(
        self, xy: np.ndarray, azimuths_rad: np.ndarray, among: np.ndarray, width_rad: float
    ) -> None:
        self._among, self._metres_per_rad = among, _METRES_PER_VIEW / width_rad
        self._tree = KDTree(self._key(xy[among], azimuths_rad[among]))

    def nearest(self, xy: np.ndarray, azimuths_rad: np.ndarray, count: int) -> np.ndarray:
        """(..., count) keyframes, for (..., 2) positions. The last repeats if there are too few."""
        ranks = np.minimum(np.arange(count) + 1, len(self._among))
        return self._among[self._tree.query(self._key(xy, azimuths_rad), ranks)[1]]

    def _key(self, xy: np.ndarray, azimuths_rad: np.ndarray) -> np.ndarray:
        key = np.empty((*xy.shape[:-1], 4))
        key[..., :2] = xy
        key[..., 2] = self._metres_per_rad * np.cos(azimuths_rad)
        key[..., 3] = self._metres_per_rad * np.sin(azimuths_rad)
        return key
