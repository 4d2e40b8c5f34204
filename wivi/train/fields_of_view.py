"""Finds where uncalibrated cameras look, from how the survey's images shift as the robot turns."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.spatial import KDTree

from wivi.geometry.pose import wrap_angle
from wivi.retrieval.panorama import FieldOfView, best_turn_rad, correlate, panorama_of

USUAL_WIDTH_RAD = math.pi / 2
_WIDTHS_RAD = np.radians(np.arange(40, 190, 5))
_SAMPLES, _NEIGHBOURS, _ENOUGH_PAIRS = 150, 6, 10

Images = Mapping[str, np.ndarray]
"""One sample's (columns, size) descriptors, by camera."""


def find_fields_of_view(
    images: Sequence[Images], poses: np.ndarray, calibrated: Mapping[str, FieldOfView]
) -> dict[str, FieldOfView]:
    """Every camera's field of view, given (samples, 3) x, y and yaw.

    Only the angles between cameras matter. Where the survey does not show them, the cameras are
    spread evenly, which serves any robot that keeps to the survey's headings.
    """
    names = list(dict.fromkeys(name for sample in images for name in sample))
    pairs = _neighbours(poses)
    fields = dict(calibrated)
    ahead = FieldOfView(0.0, _width_rad(set(names) - set(calibrated), images, poses[:, 2], pairs))
    for index, name in enumerate(names):
        if name not in fields:
            yaw_rad = _yaw_rad(name, ahead, fields, images, poses[:, 2], pairs)
            fields[name] = ahead.turned(
                math.tau * index / len(names) if yaw_rad is None else yaw_rad
            )
    return fields


def _neighbours(poses: np.ndarray) -> list[tuple[int, int]]:
    known = np.flatnonzero(np.isfinite(poses[:, 2]))
    if len(known) <= _NEIGHBOURS:
        return []
    some = known[:: math.ceil(len(known) / _SAMPLES)]
    near = known[KDTree(poses[known, :2]).query(poses[some, :2], _NEIGHBOURS + 1)[1]]
    return [(a, b) for a, row in zip(some, near, strict=True) for b in row if a != b]


def _width_rad(
    names: set[str], images: Sequence[Images], yaws_rad: np.ndarray, pairs: list[tuple[int, int]]
) -> float:
    """The width at which a small turn of the robot moves each column onto its like.

    The cameras share it, because one that looks sideways sees driving as a turn too.
    """
    fits = []
    for a, b in pairs:
        turn_rad = wrap_angle(yaws_rad[b] - yaws_rad[a])
        if not 0.15 < abs(turn_rad) < 0.6:
            continue
        for name in sorted(names.intersection(images[a], images[b])):
            alike = images[a][name] @ images[b][name].T
            shifts = np.arange(1 - len(alike), len(alike))
            by_shift = [alike.diagonal(shift).mean() for shift in shifts]
            fits.append(np.interp(turn_rad / _WIDTHS_RAD * len(alike), shifts, by_shift))
    if len(fits) < _ENOUGH_PAIRS:
        return USUAL_WIDTH_RAD
    return float(_WIDTHS_RAD[np.mean(fits, axis=0).argmax()])


def _yaw_rad(
    name: str,
    ahead: FieldOfView,
    placed: Mapping[str, FieldOfView],
    images: Sequence[Images],
    yaws_rad: np.ndarray,
    pairs: list[tuple[int, int]],
) -> float | None:
    """The yaw at which the camera sees what the placed ones saw from beside it."""
    fits = []
    for a, b in pairs:
        others = [(placed[other], images[b][other]) for other in placed if other in images[b]]
        if others and name in images[a]:
            panorama = panorama_of([(ahead, images[a][name])], yaws_rad[a])
            fits.append(correlate(panorama, panorama_of(others, yaws_rad[b])[None])[0])
    if len(fits) < _ENOUGH_PAIRS:
        return None
    fit = np.mean(fits, axis=0)
    stands_out = fit.max() - np.median(fit) > 6 * np.std(fits) / math.sqrt(len(fits))
    return best_turn_rad(fit) if stands_out else None
