"""The WiFi parts of a format-1 model, in today's form.

This describes two fixed formats, so it shares no constant with the code that reads them.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

Part = dict[str, np.ndarray]

_SILENCE_DBM = -97.0
_STEPS_PER_SIGMA = 24


def migrate_wifi(parts: Mapping[str, Part], details: Mapping[str, Any]) -> dict[str, Part]:
    """The parts that replace those of the same names. `details` are the old manifest's."""
    if "wifi" not in parts:
        return {}
    rssi_weight, csi_weight = parts["wifi"]["weights"].tolist()
    links = parts["wifi"]["csi_maps"]
    scale = np.array(details["place_calibration"]["wifi_scale"])
    own = {
        "csi_maps": links,
        "spread_scale": scale,
        "blur_m": np.array(0.25),
        "unsurveyed": np.zeros((len(parts["points"]["xyz"]), 2, 2), np.float32),
    }
    migrated = {"wifi": own}
    if "rssi" in parts:
        migrated["rssi"] = _rssi(parts["rssi"], rssi_weight)
    for name in (f"csi_{index}" for index in range(int(links))):
        migrated[name] = _csi(parts[name], csi_weight)
        if parts[name]["chance_distance"] == 0 and len(parts["points"]["xyz"]) > 12:
            migrated[name] |= _between_points(parts[name], float(parts["cells"]["step_m"]))
    return migrated


def _rssi(old: Part, weight: float) -> Part:
    """Format 1 had dense (access points, cells) tables, with the chance folded into `heard`."""
    level_db = (old["mean_dbm"] - _SILENCE_DBM).clip(0)
    chance = expit(old["heard"] - 0.5 * np.log(old["precision"]))
    signature = (chance - 0.05).clip(0) * 10 ** (level_db / 30)
    signature /= np.linalg.norm(signature, axis=0) + 1e-9
    tables = level_db, (2.5 * old["precision"]) ** -0.5, chance, signature
    audible = (level_db > 1) | (chance > 0.051)
    usual_heard = max(float(np.median(old["audible"])), 1.0)
    return {
        "names": old["names"],
        "independence": np.ones(len(old["names"]), np.float32),
        "starts": np.r_[0, np.cumsum(audible.sum(axis=1))],
        "entry_nodes": np.nonzero(audible)[1],
        "entries": np.column_stack([table[audible] for table in tables]).astype(np.float16),
        "node_cells": np.arange(audible.shape[1]),
        "density": np.full(100, 1 / 60, np.float32),
        "usual_heard": np.array(usual_heard),
        "gain_db": np.array(0.1),
        "weights": np.array([weight, weight, 0.0]),
        # No scan is at hand to show how well one fits, so only a very poor fit is rejected.
        "allowance": np.array(3.0),
    }


def _csi(old: Part, weight: float) -> Part:
    """Format 1 had weighted features, and the regression solved for the whole survey."""
    varies = old["scale"] > 0
    features = old["mean"] + old["examples"] / np.where(varies, old["scale"], np.inf)
    sizes = _kind_sizes(len(old["antennas"]), int(old["streams"]), len(old["subcarriers"]))
    # The magnitude of the correlation between antennas is new, and takes no part in the kernel.
    real, imaginary = np.split(features[:, sum(sizes[:4]) : sum(sizes[:5])], 2, axis=1)
    features = np.hstack([features, np.hypot(real, imaginary)])
    mean, sigma = features.mean(axis=0), features.std(axis=0)
    step = np.where(sigma > 1e-5, sigma / _STEPS_PER_SIGMA, 0).astype(np.float32)
    examples = ((features - mean) / np.where(step > 0, step, np.inf)).round().clip(-127, 127)

    kinds = np.repeat(np.arange(len(sizes) + 1), [*sizes, real.shape[1]])
    unit = np.sqrt(2 * np.bincount(kinds, sigma**2, len(sizes) + 1) + 1e-4)
    kind_weights = np.zeros(len(unit))
    np.maximum.at(kind_weights, kinds[: len(varies)], old["scale"] ** 2)

    targets = (old["example_points"][:, None] == np.arange(old["votes"].shape[1])).astype(float)
    kernel = np.exp(-cdist(old["examples"], old["examples"], "sqeuclidean"))
    ridge_votes = targets - targets.mean(axis=0) - kernel @ old["votes"]
    ridge = (ridge_votes * old["votes"]).sum() / (np.square(old["votes"]).sum() + 1e-12)
    kept = ("link", "antennas", "streams", "subcarriers", "example_points", "reach_m")
    return {name: old[name] for name in (*kept, "chance_distance")} | {
        "mean": mean.astype(np.float32),
        "step": step,
        "examples": examples.astype(np.int8),
        "kinds": kinds,
        "scale": (step / unit[kinds]).astype(np.float32),
        "kind_weights": kind_weights * unit**2,
        "ridge": np.array(max(ridge, 0.05)),
        "sharpness": weight * old["sharpness"],
        "room_limits": _room_limits(features / unit[kinds], kinds, old["example_points"]),
    }


def _between_points(old: Part, step_m: float) -> Part:
    """Votes that suit positions between the points, for a map that was tuned on other days.

    Such a map is sure of the nearest spot, and would reject correct poses from the cameras.
    """
    elsewhere = old["example_points"][:, None] != old["example_points"]
    distances = cdist(old["examples"], old["examples"], "sqeuclidean")
    nearest = distances.min(axis=1, where=elsewhere, initial=distances.max())
    return {
        "reach_m": np.array(3 * step_m),
        "sharpness": np.array(5.0),
        "chance_distance": np.array(np.quantile(nearest, 0.02)),
    }


def _room_limits(features: np.ndarray, kinds: np.ndarray, points: np.ndarray) -> np.ndarray:
    """How far the last four kinds of a window seldom are from those of all other points."""
    if len(points) < 30 or not (elsewhere := points[:, None] != points).any():
        return np.full(4, np.inf)
    rooms = [features[:, kinds == kind] for kind in range(7, 11)]
    nearest = [cdist(r, r, "sqeuclidean").min(1, where=elsewhere, initial=np.inf) for r in rooms]
    return np.quantile(nearest, 0.98, axis=1).clip(0.05)


def _kind_sizes(antennas: int, streams: int, subcarriers: int) -> list[int]:
    """How many features each of format 1's ten kinds has."""
    bands, pairs = min(subcarriers, 30), antennas * (antennas - 1) // 2
    return [
        antennas * streams * bands,
        antennas * streams * bands,
        antennas * streams,
        4 * antennas * (streams - 1) * bands,
        2 * pairs * streams,
        2 * (antennas - 1) * streams * bands,
        2 * pairs * streams,
        5,
        14,
        antennas,
    ]
