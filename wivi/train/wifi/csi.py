"""Fitting a CsiMap. CSI memorises a survey with ease, so every choice is made on held-out folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import log_softmax

from wivi.signals.csi import Csi
from wivi.survey.points import spacing_m
from wivi.wifi.csi_features import BROAD_KINDS
from wivi.wifi.csi_map import CsiMap, bump

MAX_EXAMPLES = 1500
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


def standardise(kinds: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Joins (windows, features) of each kind, scaled so that two windows differ by about 1 in each.

    Returns those features, with 0 for the missing, and the mean and the scale of each.
    """
    joined = np.ma.masked_invalid(np.hstack(kinds))
    mean, variance = joined.mean(axis=0).filled(0), joined.var(axis=0).filled(0)
    kind = _kind_of_feature(kinds)
    scale = (variance > 1e-10) / np.sqrt(2 * np.bincount(kind, variance)[kind] + 1e-4)
    return ((joined - mean) * scale).filled(0), mean, scale


def fit_csi_map(
    like: Csi, kinds: Sequence[np.ndarray], point: np.ndarray, fold: np.ndarray, points: np.ndarray
) -> tuple[CsiMap, np.ndarray]:
    """The map, and each window's (windows, points) votes from the folds that it is not in."""
    features, mean, scale = standardise(kinds)
    kind = _kind_of_feature(kinds)
    trial = _tune(features, kind, point, fold, points[:, :2])
    examples = features * np.sqrt(trial.weights[kind])
    distances = _squared_distances(examples)
    votes, held_out = _regress(np.exp(-distances), point, fold, len(points), trial.ridge)
    csi_map = CsiMap(
        link=np.array(like.link),
        antennas=np.array(like.antennas),
        streams=np.array(like.values.shape[2]),
        subcarriers=like.subcarriers,
        mean=mean.astype(np.float32),
        scale=(scale * np.sqrt(trial.weights[kind])).astype(np.float32),
        examples=examples.astype(np.float32),
        votes=votes,
        sharpness=np.array(trial.sharpness),
        example_points=point,
        chance_distance=np.array(_chance_distance(distances, point, fold)),
        reach_m=np.array(trial.reach_m),
    )
    return csi_map, held_out


def _chance_distance(distances: np.ndarray, point: np.ndarray, fold: np.ndarray) -> float:
    """0 if the folds are days, for then the votes already know how well a spot repeats."""
    elsewhere = point[:, None] != point
    if not elsewhere.any() or (~elsewhere & (fold[:, None] != fold)).any():
        return 0.0
    return float(np.quantile(distances.min(axis=1, where=elsewhere, initial=np.inf), 0.02))


def _tune(
    features: np.ndarray, kind: np.ndarray, point: np.ndarray, fold: np.ndarray, xy: np.ndarray
) -> _Trial:
    """Weighs each kind of feature, one at a time, on a patch of the survey."""
    present = np.unique(point)
    from_middle_m = np.linalg.norm(xy[present] - xy[point[len(point) // 2]], axis=1)
    patch = np.sort(present[np.argsort(from_middle_m)[:_TUNING_POINTS]])
    rows = np.random.default_rng(0).permutation(np.flatnonzero(np.isin(point, patch)))
    rows = rows[:_TUNING_EXAMPLES]
    point, fold, apart_m = (
        np.searchsorted(patch, point[rows]),
        fold[rows],
        cdist(xy[patch], xy[patch]),
    )
    by_kind = np.array(
        [_squared_distances(features[rows][:, kind == k]) for k in range(kind.max() + 1)]
    )
    reaches_m = max(spacing_m(xy), 0.01) * np.array(_REACHES)

    def attempt(weights: np.ndarray, ridge: float) -> _Trial:
        kernel = np.exp(-np.tensordot(weights.astype(np.float32), by_kind, 1))
        held_out = _regress(kernel, point, fold, len(patch), ridge)[1]
        trials = []
        for reach_m in reaches_m:
            logits = _SHARPNESSES[:, None, None] * (held_out @ bump(apart_m, reach_m))
            losses = -log_softmax(logits, axis=2)[:, np.arange(len(point)), point].mean(axis=1)
            trials.append(
                _Trial(losses.min(), weights, ridge, reach_m, _SHARPNESSES[losses.argmin()])
            )
        return min(trials, key=lambda trial: trial.loss)

    kinds = np.arange(len(by_kind))
    for_spots = attempt(np.where(kinds < len(kinds) - BROAD_KINDS, 0.3, 0.02), ridge=0.05)
    for_neighbourhoods = attempt(np.full(len(kinds), 0.2), ridge=0.8)
    best = min(for_spots, for_neighbourhoods, key=lambda trial: trial.loss)
    for k in np.unique(kind):
        for factor in (1 / 4, 3):
            trial = attempt(best.weights * np.where(kinds == k, factor, 1), best.ridge)
            if trial.loss < best.loss - _WORTHWHILE_NATS:
                best = trial
                break
    return best


def _regress(
    kernel: np.ndarray, point: np.ndarray, fold: np.ndarray, points: int, ridge: float
) -> tuple[np.ndarray, np.ndarray]:
    """Ridge weights for each point's indicator, and in closed form what each fold would get."""
    targets = (point[:, None] == np.arange(points)).astype(np.float32)
    targets -= targets.mean(axis=0)
    inverse = np.linalg.inv(kernel + ridge * np.eye(len(kernel), dtype=np.float32))
    votes = inverse @ targets
    held_out = targets.copy()
    for rows in (np.flatnonzero(fold == name) for name in np.unique(fold)):
        held_out[rows] -= np.linalg.solve(inverse[np.ix_(rows, rows)], votes[rows])
    return votes, held_out


def _squared_distances(vectors: np.ndarray) -> np.ndarray:
    products = (vectors @ vectors.T).astype(np.float32)
    return (products.diagonal() + products.diagonal()[:, None] - 2 * products).clip(0)


def _kind_of_feature(kinds: Sequence[np.ndarray]) -> np.ndarray:
    return np.repeat(np.arange(len(kinds)), [kind.shape[1] for kind in kinds])
