"""From tracks to landmarks that keyframes share, and the choice of those worth keeping."""

import numpy as np

from wivi.features.keypoints import DESCRIPTOR_SIZE, coarseness
from wivi.model.landmarks import DESCRIPTOR_SCALE, quantised
from wivi.train.mapping.keyframes import Scene
from wivi.train.mapping.tracks import Matches, Triangulation, triangulate

_SAME_LANDMARK = 0.78
"""The similarity above which two keyframes share one descriptor of a landmark."""
_PER_SAMPLE, _PER_KEYFRAME = 300, 180
"""How many landmarks each chooses. It also keeps those that others have chosen."""
_BUCKETS_PER_RAD = 5


def shared_landmarks(
    scene: Scene, matches: list[Matches], tolerance_rad: float
) -> tuple[list[np.ndarray], dict[str, np.ndarray]]:
    """The landmarks that each keyframe sees, and the fields of `LandmarkMap` that describe them."""
    table = _Table(scene, tolerance_rad)
    for found in triangulate(scene, matches, tolerance_rad):
        table.add(found)
    kept = table.worth_keeping()
    number = np.cumsum(kept) - 1
    seen = [np.unique(owner[owner >= 0]) for owner in table.owners]
    fields = {name: values[: len(kept)][kept] for name, values in table.fields.items()}
    return [number[own[kept[own]]].astype(np.int32) for own in seen], fields


class _Table:
    def __init__(self, scene: Scene, tolerance_rad: float) -> None:
        self._scene, self._tolerance_rad, self._count = scene, tolerance_rad, 0
        self.owners = [np.full(len(keyframe.rays), -1, np.int32) for keyframe in scene.keyframes]
        """For each keyframe, the landmark of each keypoint, or -1."""
        room = sum(map(len, self.owners))  # Pages that are never written take no memory.
        self.fields: dict[str, np.ndarray] = {
            "anchor": np.empty(room, np.int32),
            "offset": np.empty((room, 3), np.float32),
            "descriptors": np.empty((room, DESCRIPTOR_SIZE), np.int8),
            **{name: np.empty(room, np.float16) for name in ("size_m", "contrast", "parallax_m")},
        }
        self._support = np.empty(room, np.float32)

    def add(self, found: Triangulation) -> None:
        """A track joins a landmark that one of its keypoints has, or else becomes a new one."""
        scene, matches, owners = self._scene, found.matches, self.owners
        anchor, own = scene.keyframes[matches.anchor], owners[matches.anchor]
        self._join(found)
        new = np.flatnonzero(own[found.keypoints] < 0)
        keypoints, ids = found.keypoints[new], self._count + np.arange(len(new))
        own[keypoints] = ids
        descriptors = anchor.descriptors[keypoints].astype(np.float32)
        alike = found.seen[:, new] & (matches.similarity[:, keypoints] > _SAME_LANDMARK)
        for other, partners, same in zip(matches.others, matches.partners, alike, strict=True):
            partners = partners[keypoints]
            descriptors[same] += scene.keyframes[other].descriptors[partners[same]]
            same &= owners[other][partners] < 0
            owners[other][partners[same]] = ids[same]
        descriptors /= np.linalg.norm(descriptors, axis=1, keepdims=True)
        range_m = 1 / found.inverse_range[new]
        self.fields["anchor"][ids] = matches.anchor
        self.fields["offset"][ids] = found.rays[new] * range_m[:, None]
        self.fields["descriptors"][ids] = quantised(descriptors)
        self.fields["size_m"][ids] = anchor.pixel_rad[keypoints] * range_m
        self.fields["contrast"][ids] = anchor.contrast[keypoints]
        self.fields["parallax_m"][ids] = found.parallax_m[new]
        self._support[ids] = ((matches.similarity[:, keypoints] - 0.5) * found.seen[:, new]).sum(0)
        self._count += len(new)

    def worth_keeping(self) -> np.ndarray:
        """(landmarks,). Each keyframe chooses strong, widely seen ones all over its view."""
        sharers = np.bincount(np.concatenate(self.owners) + 1, minlength=self._count + 1)[1:]
        worth = (
            sharers * self._support[: self._count] * self.fields["contrast"][: self._count] ** 0.5
        )
        cameras = np.bincount(self._scene.sample)[self._scene.sample]
        kept = np.zeros(self._count, bool)
        for keyframe, owner, count in zip(self._scene.keyframes, self.owners, cameras, strict=True):
            landmarks = owner[owner >= 0]
            bucket = np.rint(keyframe.rays[owner >= 0, :2] * _BUCKETS_PER_RAD).astype(int) @ (1, 16)
            order = np.lexsort((-worth[landmarks], bucket))
            rank = np.arange(len(order)) - np.searchsorted(bucket[order], bucket[order])
            best = np.argsort((rank + 1) / worth[landmarks[order]])
            kept[landmarks[order[best[: min(_PER_SAMPLE // count, _PER_KEYFRAME)]]]] = True
        return kept

    def _join(self, found: Triangulation) -> None:
        scene, matches, own = self._scene, found.matches, self.owners[found.matches.anchor]
        partners = zip(matches.others, matches.partners[:, found.keypoints], strict=True)
        theirs = np.array([self.owners[other][partner] for other, partner in partners])
        row, track = np.nonzero(found.seen & (theirs >= 0) & (own[found.keypoints] < 0))
        landmarks, keypoints = theirs[row, track], found.keypoints[track]
        anchor = scene.keyframes[matches.anchor]
        away = scene.centres[self.fields["anchor"][landmarks]] + self.fields["offset"][landmarks]
        away -= scene.centres[matches.anchor]
        away /= np.linalg.norm(away, axis=1, keepdims=True)
        miss_rad = np.linalg.norm(away - found.rays[track], axis=1)
        pairs = (
            self.fields["descriptors"][landmarks].astype(np.float32),
            anchor.descriptors[keypoints],
        )
        similarity = np.einsum("ij,ij->i", *pairs) / DESCRIPTOR_SCALE**2
        near = miss_rad < 0.5 * self._tolerance_rad * coarseness(anchor.pixel_rad[keypoints])
        fits = np.flatnonzero(near & (similarity > _SAME_LANDMARK))
        fits = fits[np.argsort(similarity[fits])]  # The most similar is written last.
        own[keypoints[fits]] = landmarks[fits]
