"""The CSI pictures of LRF-WiVi's Table 1. Each is a `Picture` with one branch."""

import numpy as np

from wivi.papers.lrf_wivi.csi_map import as_channels


def confi(values: np.ndarray, subcarriers: np.ndarray) -> np.ndarray:
    """The amplitude of each link."""
    return as_channels(abs(values))[None]


def cifi(values: np.ndarray, subcarriers: np.ndarray) -> np.ndarray:
    """The angle of arrival at each pair of neighbouring antennas, half a wavelength apart."""
    return as_channels(np.arcsin(np.clip(_phase_differences(values) / np.pi, -1, 1)))[None]


def li(values: np.ndarray, subcarriers: np.ndarray) -> np.ndarray:
    """The first antenna's amplitude, and the phase differences between neighbouring antennas."""
    matrices = np.concatenate([abs(values[:, :1]), _phase_differences(values)], axis=1)
    return as_channels(matrices)[None]


def _phase_differences(values: np.ndarray) -> np.ndarray:
    return np.angle(values[:, 1:] * values[:, :-1].conj())
