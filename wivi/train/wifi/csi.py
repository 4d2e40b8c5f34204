"""Fitting a CsiMap. CSI memorises a survey with ease, so every choice is made on held-out folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import log_softmax

from wivi.signals.csi import Csi
from wivi.survey.points import spacing_m
from wivi.wifi.cells import gaussian
from wivi.wifi.csi_features import ROOM_KINDS
from wivi.wifi.csi_map import CsiMap, CsiMatch

_STEPS_PER_SIGMA = 24
_MIN_HELD_OUT = 30
"""Fewer held-out windows do not show how much a room's CSI varies."""
_MIN_ROOM_LIMIT = 0.05
_TUNING_EXAMPLES, _TUNING_POINTS = 640, 64
_WORTHWHILE_NATS = 0.015
"""A smaller gain per window is the folds' own noise."""
_REACHES = (0.4, 1.0, 2.0)
"""In spacings of the reference points."""
_SHARPNESSES = np.array([0.25, 1, 2, 3, 4, 6, 8, 11, 15])


@dataclass(frozen=True)
class _Trial:
    loss: float
    weights: np.ndarray
    """Of each kind of feature."""
    ridge: float
    reach_m: float
    sharpness: float


def quantise(features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(windows, features) as int8, with 0 for the missing; and each one's mean and step."""
    present = np.isfinite(features)
    counts = present.sum(axis=0).clip(1)
    mean = (features.sum(axis=0, where=present, dtype=float) / counts).astype(np.float32)
    offsets = np.where(present, features - mean, 0)
    sigma = np.sqrt(np.square(offsets).sum(axis=0) / counts)
    step = np.where(sigma > 1e-5, sigma / _STEPS_PER_SIGMA, 0).astype(np.float32)
    offsets /= np.where(step > 0, step, np.inf)
    return offsets.round().clip(-127, 127).astype(np.int8), mean, step


def kind_scale(step: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """`CsiMap.scale`, from each feature's step and kind."""
    variance = np.bincount(kinds, (_STEPS_PER_SIGMA * step) ** 2)
    return (step / np.sqrt(2 * variance[kinds] + 1e-4)).astype(np.float32)


def fit_csi_map(
    like: Csi,
    features: np.ndarray,
    sizes: Sequence[int],
    point: np.ndarray,
    folds: np.ndarray,
    points: np.ndarray,
) -> CsiMap:
    """From (windows, features), which are kinds of these sizes, and each window's point.

    `folds` is (2, windows). The first choose the kernel, and the second how far votes reach.
    """
    examples, mean, step = quantise(features)
    kinds = np.repeat(np.arange(len(sizes), dtype=np.uint8), sizes)
    scale = kind_scale(step, kinds)
    trial = _tune(examples, scale, kinds, len(sizes), point, folds, points[:, :2])
    return CsiMap(
        link=np.array(like.link),
        antennas=np.array(like.antennas),
        streams=np.array(like.values.shape[2]),
        subcarriers=like.subcarriers,
        mean=mean,
        step=step,
        examples=examples,
        example_points=point.astype(np.int32),
        kinds=kinds,
        scale=scale,
        kind_weights=trial.weights,
        ridge=np.array(trial.ridge),
        reach_m=np.array(trial.reach_m),
        sharpness=np.array(trial.sharpness),
        chance_distance=np.array(0.0),
        room_limits=np.full(ROOM_KINDS, np.inf),
    )


def with_limits(csi_map: CsiMap, held_out: Sequence[CsiMatch], fold: np.ndarray) -> CsiMap:
    """Adds what matches of held-out windows show: how near, and how far, they come by chance."""
    # If the folds are days, the votes already know how well a spot repeats.
    spots = np.unique(np.column_stack([csi_map.example_points, fold]), axis=0)[:, 0]
    if held_out and len(spots) == len(np.unique(spots)):
        nearest = np.quantile([match.distances.min() for match in held_out], 0.02)
        csi_map = replace(csi_map, chance_distance=np.array(nearest))
    if len(held_out) >= _MIN_HELD_OUT:
        limits = np.quantile([match.room_distances for match in held_out], 0.98, axis=0)
        csi_map = replace(csi_map, room_limits=limits.clip(_MIN_ROOM_LIMIT))
    return csi_map


def _tune(
    examples: np.ndarray,
    scale: np.ndarray,
    kind: np.ndarray,
    count: int,
    point: np.ndarray,
    folds: np.ndarray,
    xy: np.ndarray,
) -> _Trial:
    """Weighs each kind of feature, one at a time, on a patch of the survey."""
    present = np.unique(point)
    from_middle_m = np.linalg.norm(xy[present] - xy[point[len(point) // 2]], axis=1)
    patch = np.sort(present[np.argsort(from_middle_m)[:_TUNING_POINTS]])
    rows = np.random.default_rng(0).permutation(np.flatnonzero(np.isin(point, patch)))
    rows = rows[:_TUNING_EXAMPLES]
    point, apart_m = np.searchsorted(patch, point[rows]), cdist(xy[patch], xy[patch])
    for_kernel, for_votes = folds[:, rows]
    features = examples[rows] * scale
    by_kind = np.array([_squared_distances(features[:, kind == k]) for k in range(count)])
    reaches_m = max(spacing_m(xy), 0.01) * np.array(_REACHES)

    def attempt(weights: np.ndarray, ridge: float, fold: np.ndarray = for_kernel) -> _Trial:
        kernel = np.exp(-np.tensordot(weights.astype(np.float32), by_kind, 1))
        held_out = _regress(kernel, point, fold, len(patch), ridge)
        trials = []
        for reach_m in reaches_m:
            logits = _SHARPNESSES[:, None, None] * (held_out @ gaussian(apart_m, reach_m))
            losses = -log_softmax(logits, axis=2)[:, np.arange(len(point)), point].mean(axis=1)
            trials.append(
                _Trial(losses.min(), weights, ridge, reach_m, _SHARPNESSES[losses.argmin()])
            )
        return min(trials, key=lambda trial: trial.loss)

    kinds = np.arange(len(by_kind))
    for_spots = attempt(np.where(kinds < len(kinds) - ROOM_KINDS + 1, 0.3, 0.02), ridge=0.05)
    for_neighbourhoods = attempt(np.full(len(kinds), 0.2), ridge=0.8)
    best = min(for_spots, for_neighbourhoods, key=lambda trial: trial.loss)
    for k in np.unique(kind):
        for factor in (1 / 4, 3):
            trial = attempt(best.weights * np.where(kinds == k, factor, 1), best.ridge)
            if trial.loss < best.loss - _WORTHWHILE_NATS:
                best = trial
                break
    return attempt(best.weights, best.ridge, for_votes)


def _regress(
    kernel: np.ndarray, point: np.ndarray, fold: np.ndarray, points: int, ridge: float
) -> np.ndarray:
    """The (windows, points) votes that each fold gets from the others, in closed form."""
    targets = (point[:, None] == np.arange(points)).astype(np.float32)
    targets -= targets.mean(axis=0)
    inverse = np.linalg.inv(kernel + ridge * np.eye(len(kernel), dtype=np.float32))
    votes = inverse @ targets
    held_out = targets.copy()
    for rows in (np.flatnonzero(fold == name) for name in np.unique(fold)):
        held_out[rows] -= np.linalg.solve(inverse[np.ix_(rows, rows)], votes[rows])
    return held_out


def _squared_distances(vectors: np.ndarray) -> np.ndarray:
    products = (vectors @ vectors.T).astype(np.float32)
    return (products.diagonal() + products.diagonal()[:, None] - 2 * products).clip(0)
