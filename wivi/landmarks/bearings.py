"""The geometry of a ground robot that looks at points.

A position on the floor is a complex number, x + iy, so that a turn is a product. A bearing is a
complex number too: azimuth + i asinh(tan elevation), which is the Mercator projection of the
sphere around a camera. There a turn of the robot is a shift, and small shapes are not distorted.

A stance is x, y and yaw, then the slight roll and pitch of a base that sways as it drives.
"""

import math

import numpy as np

SWAY_SIGMA_RAD = 0.01


def bearing_of(across: np.ndarray, up: np.ndarray) -> np.ndarray:
    """The bearings of points that lie `across` the floor and `up` from a camera."""
    return np.angle(across) + 1j * np.arcsinh(up / (np.abs(across) + 1e-9))


def direction_of(bearings: np.ndarray) -> np.ndarray:
    """(..., 3) directions, scaled to advance one metre across the floor."""
    azimuth = bearings.real
    return np.stack([np.cos(azimuth), np.sin(azimuth), np.sinh(bearings.imag)], axis=-1)


def wrapped(bearings: np.ndarray) -> np.ndarray:
    """With azimuths brought within half a turn of zero."""
    return bearings - math.tau * np.rint(bearings.real / math.tau)


def bearing_change(
    across: np.ndarray, up: np.ndarray, moved: np.ndarray, raised: np.ndarray | float = 0.0
) -> np.ndarray:
    """The derivative of `bearing_of`, as `across` changes by `moved` and `up` by `raised`."""
    relative = moved / across
    distance = np.sqrt(across.real**2 + across.imag**2 + up**2)
    return relative.imag + 1j * ((raised - relative.real * up) / distance)


def sway_of(bearings: np.ndarray) -> np.ndarray:
    """(..., 2) derivatives of bearings in the base's frame by its roll and pitch."""
    return 1j * np.stack([np.sin(bearings), -np.cos(bearings)], axis=-1)


def in_map(bearings: np.ndarray, stances: np.ndarray) -> np.ndarray:
    """Bearings in the frame of a base with (..., 5) stances, as the map frame has them."""
    return bearings + stances[..., 2] + (sway_of(bearings) * stances[..., 3:]).sum(axis=-1)
