"""Matching the keyframes with their neighbours, and the range of each keypoint.

A track is a keypoint of one keyframe, its anchor, with the keypoints that match it in the anchor's
neighbours. Its position is the anchor's ray and an inverse range.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np

from wivi.features.keypoints import coarseness
from wivi.model.landmarks import DESCRIPTOR_SCALE, KeyframeIndex
from wivi.train.mapping.keyframes import Scene

NEIGHBOURS = 8
MIN_BASELINE_M = 0.15
MIN_INVERSE_RANGE, MAX_INVERSE_RANGE = 1 / 50, 1 / 0.25
_MIN_SIMILARITY, _DISTINCT_SIMILARITY, _RATIO = 0.62, 0.78, 0.6
"""The second and third apply where no geometry helps; the ratio is of squared distances."""
_PAIR_MATCHES, _MIN_PAIR_MATCHES = 20, 6

# Neighbours are sought around these offsets from a keyframe, so that baselines vary in length and
# direction however dense or sparse the survey is.
_PROBE_ANGLES = (np.arange(4) / 2 + np.arange(6)[:, None] / 4) * np.pi
_PROBE_RADII_M = np.array([0.6, 1.1, 0.3, 1.7, 2.5, 4.0])[:, None]


@dataclass(frozen=True, eq=False)
class Tracks:
    """M tracks for each of A anchors, each with K neighbours. Rays are in the optical frames."""

    anchor: np.ndarray
    """(A,) keyframes."""
    others: np.ndarray
    """(A, K) keyframes."""
    rays: np.ndarray
    """(A, M, 3)."""
    other_rays: np.ndarray
    """(A, K, M, 3)."""
    seen: np.ndarray
    """(A, K, M) bool."""
    coarseness: np.ndarray
    """(A, M) the noise of each track, as a multiple of that at the full scale."""

    def __len__(self) -> int:
        return len(self.anchor)

    def __getitem__(self, anchors: slice | np.ndarray) -> Tracks:
        return Tracks(*(getattr(self, field.name)[anchors] for field in fields(self)))


@dataclass(frozen=True, eq=False)
class Matches:
    """The partners of one keyframe's N keypoints in its K neighbours."""

    anchor: int
    others: np.ndarray
    """(K,)."""
    partners: np.ndarray
    """(K, N) indices of keypoints; -1 for none."""
    similarity: np.ndarray
    """(K, N) float16."""


@dataclass(frozen=True, eq=False)
class Triangulation:
    """The keypoints of one keyframe on whose range its neighbours agree."""

    matches: Matches
    keypoints: np.ndarray
    """(M,) indices."""
    seen: np.ndarray
    """(K, M) bool."""
    rays: np.ndarray
    """(M, 3) from the anchor, in the map, averaged over all who saw it."""
    inverse_range: np.ndarray
    parallax_m: np.ndarray
    """(M,) the root of the sum of the squared baselines across the ray."""


def neighbours_of(scene: Scene, same_camera: bool = False) -> list[np.ndarray]:
    """For each keyframe, up to NEIGHBOURS others that see the same things from nearby."""
    xy, azimuths = scene.centres[:, :2], scene.azimuths_rad
    angles = azimuths[:, None] + _PROBE_ANGLES.ravel()
    radii_m = np.repeat(_PROBE_RADII_M, _PROBE_ANGLES.shape[1])
    probes = xy[:, None] + radii_m[:, None] * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    groups = scene.camera if same_camera else np.zeros(len(xy), int)
    found = np.empty((len(xy), 2 * len(radii_m)), int)
    for own in (np.flatnonzero(groups == group) for group in np.unique(groups)):
        index = KeyframeIndex(xy, azimuths, own, float(np.median(scene.widths_rad[own])))
        nearest = index.nearest(probes[own], azimuths[own, None], 2)
        found[own] = nearest.transpose(0, 2, 1).reshape(len(own), -1)
    apart_m = np.linalg.norm(xy[found] - xy[:, None], axis=2)
    alike = np.cos(azimuths[found] - azimuths[:, None]) > np.cos(0.65 * scene.widths_rad[:, None])
    usable = alike & (apart_m >= MIN_BASELINE_M) & (apart_m < 2 * radii_m.max())
    return [
        np.array(list(dict.fromkeys(row[kept].tolist()))[:NEIGHBOURS], int)
        for row, kept in zip(found, usable, strict=True)
    ]


def two_view_tracks(scene: Scene, neighbours: list[np.ndarray], count: int = 4) -> Tracks:
    """Distinct matches with `count` neighbours each. They rely on no pose and no calibration."""
    pairs = {
        tuple(sorted((a, b))) for a, row in enumerate(neighbours) for b in row[:count].tolist()
    }
    rows = []
    for a, b in sorted(pairs):
        first, second = scene.keyframes[a], scene.keyframes[b]
        if min(len(first.rays), len(second.rays)) < _MIN_PAIR_MATCHES:
            continue
        similarity = _unit(first.descriptors) @ _unit(second.descriptors).T
        own, partner = np.arange(len(similarity)), similarity.argmax(axis=1)
        best = similarity[own, partner]
        mutual = best >= similarity.max(axis=0)[partner]
        similarity[own, partner] = -1
        ratio = (1.01 - best) / (1.01 - similarity.max(axis=1))
        kept = np.flatnonzero(mutual & (best > _DISTINCT_SIMILARITY) & (ratio < _RATIO))
        if len(kept) >= _MIN_PAIR_MATCHES:
            seen = np.arange(_PAIR_MATCHES) < len(kept)
            kept = np.resize(kept[np.argsort(ratio[kept])], _PAIR_MATCHES)
            rays = first.rays[kept], second.rays[None, partner[kept]]
            rows.append((a, [b], *rays, seen[None], coarseness(first.pixel_rad[kept])))
    return _stacked(rows)


def match_along_epipolar_lines(
    scene: Scene, neighbours: list[np.ndarray], tolerance_rad: float
) -> list[Matches]:
    """For each keypoint, the most similar one near its epipolar line in each neighbour."""
    rays = [scene.rays_in_map(np.array(k), each.rays) for k, each in enumerate(scene.keyframes)]
    found = []
    for anchor, others in enumerate(neighbours):
        others = np.array([other for other in others if len(rays[other])], int)
        if not len(others) or not len(rays[anchor]):
            continue
        own, rows = _unit(scene.keyframes[anchor].descriptors), np.arange(len(rays[anchor]))
        baselines = (scene.centres[anchor] - scene.centres[others]).astype(np.float32)
        normals = np.cross(baselines[:, None], rays[anchor])
        normals /= np.linalg.norm(normals, axis=-1, keepdims=True) * tolerance_rad + 1e-9
        partners, best = np.empty((2, len(others), len(own)), np.float32)
        for row, other in enumerate(others):
            similarity = own @ _unit(scene.keyframes[other].descriptors).T
            similarity *= np.abs(normals[row] @ rays[other].T) < 1
            partners[row] = partner = similarity.argmax(axis=1)
            best[row] = similarity[rows, partner]
        partners[best < _MIN_SIMILARITY] = -1
        found.append(Matches(anchor, others, partners.astype(np.int16), best.astype(np.float16)))
    return found


def triangulate(
    scene: Scene, matches: list[Matches], tolerance_rad: float
) -> Iterator[Triangulation]:
    """Each match proposes an inverse range, and the one that most others agree with wins."""
    for each in matches:
        anchor = scene.keyframes[each.anchor]
        needed = min(max(len(each.others) - 1, 1), 2)
        kept = np.flatnonzero((each.partners >= 0).sum(axis=0) >= needed)
        rays = scene.rays_in_map(np.array(each.anchor), anchor.rays[kept])
        theirs = scene.rays_in_map(each.others, _partner_rays(scene, each, kept))
        baselines = (scene.centres[each.anchor] - scene.centres[each.others]).astype(np.float32)
        # A partner's ray is parallel to ray + inverse_range * baseline. These are the two terms'
        # parts across the partner's ray, as products with each other.
        along, ahead = _dot(theirs, rays), _dot(theirs, baselines[:, None])
        ray_ray, ray_base = 1 - along * along, baselines @ rays.T - along * ahead
        base_base = _dot(baselines, baselines)[:, None] - ahead * ahead + 1e-9
        proposed = -ray_base / base_base
        matched = each.partners[:, kept] >= 0
        plausible = matched & (proposed > -tolerance_rad) & (proposed < MAX_INVERSE_RANGE)
        tried = proposed[:, None].clip(0)
        miss = ray_ray + tried * (2 * ray_base + tried * base_base)
        limit = tolerance_rad * coarseness(anchor.pixel_rad[kept]) * (along + tried * ahead).clip(0)
        miss /= limit * limit + 1e-12
        agree = (miss < 1) & matched & plausible[:, None]
        winner = (agree * (2 - miss)).sum(axis=1).argmax(axis=0)
        seen = agree[winner, :, np.arange(len(kept))].T
        total = (base_base * seen).sum(axis=0) + 1e-9
        inverse_range = (-(ray_base * seen).sum(axis=0) / total).clip(MIN_INVERSE_RANGE)
        # Keypoints that lie along every baseline, such as those dead ahead, have no range.
        good = (seen.sum(axis=0) >= needed) & (total > MIN_BASELINE_M**2)
        implied = (along + inverse_range * ahead)[..., None] * theirs
        implied -= inverse_range[:, None] * baselines[:, None]
        mean = (rays + (implied * seen[..., None]).sum(axis=0))[good]
        mean /= np.linalg.norm(mean, axis=1, keepdims=True)
        yield Triangulation(
            each, kept[good], seen[:, good], mean, inverse_range[good], np.sqrt(total[good])
        )


def best_tracks(scene: Scene, triangulations: Iterator[Triangulation], count: int) -> Tracks:
    """For each keyframe, `count` tracks that many neighbours see and that match well."""
    rows = []
    for each in triangulations:
        if not len(each.keypoints):
            continue
        matches, anchor = each.matches, scene.keyframes[each.matches.anchor]
        noise = coarseness(anchor.pixel_rad[each.keypoints])
        quality = ((matches.similarity[:, each.keypoints] - 0.5) * each.seen).sum(axis=0) / noise
        chosen = np.resize(np.argsort(-quality), count)
        others = np.resize(np.arange(len(matches.others)), NEIGHBOURS)
        seen = each.seen[others][:, chosen] & (np.arange(count) < len(quality))
        seen[len(matches.others) :] = False
        keypoints = each.keypoints[chosen]
        rays = anchor.rays[keypoints], _partner_rays(scene, matches, keypoints)[others]
        rows.append((matches.anchor, matches.others[others], *rays, seen, noise[chosen]))
    return _stacked(rows)


def _stacked(rows: list[tuple]) -> Tracks:
    columns = zip(*rows, strict=True) if rows else [[]] * len(fields(Tracks))
    return Tracks(*map(np.array, columns))


def _partner_rays(scene: Scene, matches: Matches, keypoints: np.ndarray) -> np.ndarray:
    """(K, keypoints, 3); arbitrary where there is no partner."""
    pairs = zip(matches.others, matches.partners[:, keypoints], strict=True)
    return np.array([scene.keyframes[other].rays[partners] for other, partners in pairs])


def _unit(descriptors: np.ndarray) -> np.ndarray:
    return descriptors * np.float32(1 / DESCRIPTOR_SCALE)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", first, second)
